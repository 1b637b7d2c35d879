/* Looks at one process through a host, and says what it finds.  Not for concurrent use.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_INSPECT_H
#define INSPECT_INSPECT_H

#include "host/host.h"
#include "report/report.h"

#pragma GCC visibility push(default)

typedef struct inspect_session inspect_session_t;

typedef enum inspect_status {
    inspect_ok = 0,
    inspect_no_memory = 1,
    inspect_host_failed = 2,   /* get_process or stop failed, and the host knows why */
    inspect_no_runtime = 3,    /* no OpenMP runtime is loaded */
    inspect_other_runtime = 4, /* only LLVM's or Intel's is */
    inspect_incompatible = 5   /* no libgomp here can be read */
} inspect_status_t;

/* The table is copied.  NULL if there is no memory. */
inspect_session_t *inspect_open(const inspect_host_t *host);
void inspect_close(inspect_session_t *session);

#define INSPECT_NO_STOP 1u     /* look with inspect_stop_none, and mark the report as torn */
#define INSPECT_ANY_PROCESS 2u /* report threads and stacks even if no libgomp can be read */
#define INSPECT_SAMPLE 4u      /* say what has moved since the session's earlier samples */

/* Finds the runtimes, stops the target, copies, resumes and makes the report, which the caller
   frees and which outlives the session.  Where the host can stop the target, a deadlock is
   confirmed by a second, shorter look.  The host must bring its modules up to date beforehand. */
inspect_status_t inspect_look(inspect_session_t *session, uint64_t flags,
                              report_process_t **process);

/* A cheap look for a watcher: no stop, frames or names.  Sets `*suspect` if some threads have
   seemed deadlocked, in the same waits, at this glance and the last; inspect_look then decides. */
inspect_status_t inspect_glance(inspect_session_t *session, uint64_t *suspect);

/* The cause of the last failure and its remedy, in sentences; lasts until the next call. */
const char *inspect_error(const inspect_session_t *session);

#pragma GCC visibility pop

#endif
