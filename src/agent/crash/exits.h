/* Failing exits from inside a parallel region, and libgomp's own.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_CRASH_EXITS_H
#define AGENT_CRASH_EXITS_H

void exits_start(void);
void exits_after_fork(void);

/* For gompd-mpi.so: has a call of MPI_Abort reported.  Nothing is frozen, since the library still
   needs its threads. */
__attribute__((visibility("default"))) void gompd_run_note_abort(int status);

#endif
