/* Keeps the other threads of a dying process from doing anything more.  All of it is safe in a
   handler, and expects the caller to have blocked every signal.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_CRASH_FREEZE_H
#define AGENT_CRASH_FREEZE_H

#include <stdbool.h>
#include <ucontext.h>

/* Parks all other threads and gives true, once in the life of a process.  A thread that comes
   second is parked itself, as if at `context`, and gets false if it is ever let go. */
bool freeze_process(const ucontext_t *context);

bool freeze_has_begun(void);
/* Parks the caller if another thread has begun to freeze the process. */
void freeze_join(const ucontext_t *context);

/* The same, after waiting a second for that to begin. */
void freeze_expect(const ucontext_t *context);

/* For a process that goes on to exit.  The parked threads stay so for another second, and then run
   on, in case the rest of the exit needs a lock that one of them holds. */
void freeze_release(void);

void freeze_after_fork(void);

#endif
