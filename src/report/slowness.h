/* What was measured of a running process over a short time, or over its samples.  report.h says how
   "not known" is spelled.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_SLOWNESS_H
#define REPORT_SLOWNESS_H

#include <stdint.h>

#include "kinds.h"
#include "util/arena.h"

/* What a thread does while its team waits for it at a barrier. */
enum lateness {
    LATE_WORK, /* it computes, in no construct that is known */
    LATE_STATIC_LOOP,
    LATE_DYNAMIC_LOOP,
    LATE_SINGLE, /* or master, or masked */
    LATE_SECTION,
    LATE_TASK,
    LATE_ASLEEP,
    LATE_IO,
    LATE_MPI,
    LATE_GIL,
    LATE_WAIT /* for a lock or another thread */
};

struct report_lateness {
    enum lateness activity;
    int64_t lasted_ms; /* for which the team was seen to stay at the barrier */
    int64_t queued_ms; /* of those, how long this thread was ready to run and had no CPU */
    int32_t samples;   /* in how many it held up the team of the construct below */
    const char *function;
    const char *file;
    uint32_t line;
};

/* Of an idle worker. */
struct report_spinning {
    int64_t lasted_ms; /* for which it was seen to spin, with no region started */
    int64_t cpu_ms;    /* used in that time */
    int32_t samples;   /* in how many it was spinning */
};

struct report_thread_load {
    uint32_t lwp;
    int32_t ready; /* in how many checks it ran or was ready to */
    int64_t cpu_ms;
};

/* What the scheduler said of the threads, at several checks that stopped nothing. */
struct report_load {
    int64_t started_ms; /* since the epoch; the same for processes that were checked together */
    int64_t lasted_ms;
    int32_t checks;
    int64_t cpu_periods; /* of its cgroup's quota, in that time */
    int64_t cpu_throttled_periods;
    LIST(struct report_thread_load) threads; /* those that were ever ready, by ascending LWP */
};

/* A lock at which members of teams were found, in some of several stops. */
struct report_contention {
    enum wait_kind kind;
    const char *description; /* as of a wait for it */
    const char *call;        /* the C library's function that takes it: "rand" */
    const char *function;    /* and the program's call that waits */
    const char *file;
    uint32_t line;
    int32_t checks;
    int32_t checks_waiting; /* in how many some thread waited */
    int32_t handovers;      /* and in how many it was seen to have changed hands */
    int64_t waiters;        /* summed over the checks */
    int64_t members;        /* of teams, summed over the checks in which some thread waited */
    LIST(uint32_t) threads; /* all that were found at it */
};

struct report;
struct report_thread;

/* `construct` is what the source shows of where it is: LATE_WORK, a loop, or LATE_SINGLE. */
enum lateness thread_lateness(const struct report *report, const struct report_thread *thread,
                              bool computes, enum lateness construct);

bool lateness_has_same_place(const struct report_lateness *a, const struct report_lateness *b);

/* Whether it is one of the C library's functions that share the state of rand.  It may be NULL. */
bool call_draws_random_numbers(const char *call);

/* The CPUs that the process's threads may use between them; REPORT_NONE if that is not known. */
int64_t report_count_cpus(const struct report *report);
/* Its cgroup's quota in CPUs; 0 if it has none. */
double report_cpu_quota(const struct report *report);

#endif
