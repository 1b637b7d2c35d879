/* Asks the host and the library about threads and their waits.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_THREADS_H
#define INSPECT_CAPTURE_THREADS_H

#include "inspect/snapshot/snapshot.h"

/* Lists the host's threads. */
void threads_list(struct snapshot *snapshot);
/* Reads waits, and what each runtime knows of each thread.  Run again with frames, it adds what
   they prove. */
void threads_capture(struct snapshot *snapshot);
/* For a host that lists only some of the threads: it costs nothing for the others. */
void threads_capture_listed(struct snapshot *snapshot);

void threads_read_registers(const struct snapshot *snapshot, struct seen_thread *thread);
/* Asks each libgomp, and takes the answer of the one that `thread` waits in.  Where none is loaded,
   `runtime` is REPORT_NONE and any wait is a foreign one.  False if there is no answer. */
bool threads_read_wait(const struct snapshot *snapshot, const struct seen_thread *thread,
                       gompd_wait_info_t *wait, report_index_t *runtime);

#endif
