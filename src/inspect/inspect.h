/* Looks at one process through a host, and says what it finds.  Not for concurrent use.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_INSPECT_H
#define INSPECT_INSPECT_H

#include "host/host.h"
#include "inspect/mpi/records.h"
#include "report/report.h"
#include "util/failure.h"

/* What lasts from one look to the next. */
struct session;

/* The table is copied. */
struct session *inspect_open(const inspect_host_t *host);
void inspect_close(struct session *session);

/* All that can be done while the target runs: a look does this itself.  With `reuse`, what was
   found stands until the modules change. */
bool inspect_prepare(struct session *session, bool reuse, struct failure *failure);

#define INSPECT_NO_STOP 1u     /* look with inspect_stop_none, and mark the report as torn */
#define INSPECT_ANY_PROCESS 2u /* report threads and stacks even if no libgomp can be read */
#define INSPECT_SAMPLE 4u      /* say what has moved since the session's earlier samples */
/* For a debugger's listings, to which every read is dear: no pending tasks, no thread's own ICVs
   and no diagnosis.  The next two put pending tasks back, with their dependences. */
#define INSPECT_BRIEF 8u
#define INSPECT_SOME_TASKS 16u /* up to INSPECT_TASK_LIMIT of each region */
#define INSPECT_ALL_TASKS 32u
/* Take no time to confirm slowness, and so do without the findings that need it. */
#define INSPECT_NO_WATCH 64u

#define INSPECT_TASK_LIMIT 2001

/* Finds the runtimes, stops the target, copies, resumes and makes the report, which the caller
   frees and which outlives the session.  Where the host can stop the target, a hang is confirmed
   by a second, shorter look, and slowness by watching.  The host must bring its modules up to date
   beforehand. */
struct report *inspect_look(struct session *session, unsigned flags, struct failure *failure);

/* What a process seems to be doing.  Only inspect_look can tell for sure. */
struct probe {
    enum report_release release; /* RELEASE_NOT_NEEDED unless it seems to hang */
    uint64_t waits;              /* a hash: the same for as long as the same waits last */
    /* How often the threads that sleep in them have been given a CPU.  A loop may come back to the
       same wait again and again, and only this shows it. */
    uint64_t wakeups;
    struct rank_probe rank;
    bool has_openmp; /* else it has only MPI */
};

/* A cheap look for a watcher: no stop, frames or names. */
bool inspect_probe(struct session *session, struct probe *probe, struct failure *failure);

#endif
