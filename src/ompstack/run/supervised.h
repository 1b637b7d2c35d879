/* The program and its descendants: listing them, and looking at them.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_SUPERVISED_H
#define OMPSTACK_RUN_SUPERVISED_H

#include "agent/crash/notice.h"
#include "ompstack/common/look.h"
#include "pulse.h"
#include "suspicion.h"
#include "util/vector.h"

enum process_activity {
    PROCESS_RUNNING, /* it used a CPU between the last two rounds of probes */
    PROCESS_RESTING,
    PROCESS_WAITING /* resting, with its main thread waiting for another: as in most hangs */
};

struct supervised {
    uint64_t pid;
    struct watch *watch; /* NULL until it can be opened */
    struct suspicion suspicion;

    /* Its CPU time in the last round, and when it was last probed.  While that stands still, so do
       its waits and its children. */
    uint64_t cpu_time;
    uint64_t probed_cpu_time;
    enum process_activity activity;

    struct pulse pulse;
    pid_t launcher; /* of a rank; its own id if it is the only one */
    /* While the environment calls it a rank and no probe has found its MPI. */
    uint64_t next_search;
    unsigned searches;

    unsigned failures; /* probes in a row */
    bool has_been_called_unreadable;
    bool is_under_other_tool; /* such as valgrind, under which it is expected to be unreadable */
    bool is_dying;            /* and has been reported as such */
    bool is_departing;        /* a rank that has given notice of its exit */
    bool is_reported;         /* for the last time */
    bool was_sent;            /* its last report, or that of its death, has gone to a colleague */
    bool handles_sigterm;     /* as far as is known when it is sent one */
};

/* CPU time that may be spent, in nanoseconds.  It grows with the time that passes. */
struct allowance {
    int64_t left;
    uint64_t updated;
};

struct supervisor {
    const struct options *options;
    pid_t program;
    VECTOR(struct supervised) all; /* by id */
    /* Descendants of ompstack that are no part of the job: the witness, and those that a shell had
       started before it became ompstack, such as the `tee` in `ompstack run ... > >(tee log)`. */
    numbers_t outsiders;

    bool list_is_stale;
    size_t next_turn;
    struct allowance for_listing;
    struct allowance for_running;
    struct allowance for_resting;
};

void supervisor_release(struct supervisor *supervisor);

/* Lists the processes of the job anew, which moves the members of `all`. */
void supervisor_list(struct supervisor *supervisor);
/* NULL for one that is not listed. */
struct supervised *supervisor_find(const struct supervisor *supervisor, pid_t pid);

/* Opens `process->watch`, unless it is open. */
bool supervised_open(const struct supervisor *supervisor, struct supervised *process,
                     struct failure *failure);
/* Whether to tell the user that it cannot be read: only if it has libgomp, or seems to hang. */
bool supervised_is_worth_a_complaint(const struct supervised *process,
                                     const struct failure *failure);

/* Each gives NULL for a process that has gone or does not use OpenMP, and complains of any other
   failure.  `flags` are inspect_look's. */
struct report *supervised_look(const struct supervisor *supervisor, struct supervised *process,
                               unsigned flags);
struct report *supervised_look_at_death(const struct supervisor *supervisor,
                                        struct supervised *process, const struct notice *notice);

/* Reads the debug information that a report will need, and stops nothing. */
void supervisor_rehearse(struct supervisor *supervisor);

#endif
