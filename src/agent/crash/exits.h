/* Failing exits from inside a parallel region, and libgomp's own.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_CRASH_EXITS_H
#define AGENT_CRASH_EXITS_H

void exits_start(void);
void exits_after_fork(void);

/* Has a call of MPI_Abort reported.  Nothing is frozen: the library still needs its threads. */
void exits_note_abort(int status);

#endif
