/* Stops a few threads of a process for a moment, each for no longer than it takes to read it.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_INTERRUPTER_H
#define TARGET_LIVE_INTERRUPTER_H

#include "target/process/target.h"

struct interrupter;

/* Both steps of a round run in the interrupter's own thread, while the caller waits. */
struct interruption {
    /* Seizes the threads that it wants, and then stops them. */
    void (*choose)(void *data);
    /* These threads are stopped and have their registers, and go on when it returns.  The others
       that were chosen have stopped earlier, or will before they run another instruction. */
    void (*copy)(void *data, struct thread *const *stopped, size_t count);
    void *data;
};

struct interrupter *interrupter_new(struct target *target, struct interruption steps);
void interrupter_free(struct interrupter *interrupter);

/* Runs a round at `time`.  No thread is traced once this returns.  One that was too slow to stop
   has no registers. */
bool interrupter_run(struct interrupter *interrupter, uint64_t time, struct failure *failure);

/* Only for `choose`.  `thread` must stay where it is during the round.  Gives 0 or an errno. */
int interrupter_seize(struct interrupter *interrupter, struct thread *thread);
/* All at once: a thread that stops gives its CPU to another, which must not move on meanwhile.
   Gives whether the round has seized any. */
bool interrupter_stop_seized(struct interrupter *interrupter);

#endif
