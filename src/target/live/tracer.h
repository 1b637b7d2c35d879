/* Stops every thread of a process, and lets them go again.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_TRACER_H
#define TARGET_LIVE_TRACER_H

#include <pthread.h>
#include <signal.h>

#include "target/process/target.h"

/* Fills target->threads, which must be empty.  After a failure nothing is stopped. */
struct tracer *tracer_stop(struct target *target, struct failure *failure);

/* Gives the time, in nanoseconds, from the first thread stopped to the last released. */
uint64_t tracer_release(struct tracer *tracer);

/* ---- Shared with interrupter.c ---- */

struct tracing_thread {
    pthread_t handle;
    pid_t lwp; /* which it sets itself */
};

/* It starts with all signals blocked. */
bool tracer_start_thread(struct tracing_thread *thread, void *(*routine)(void *), void *data,
                         struct failure *failure);
/* Joining it returns a little before the kernel has let the traced threads go. */
void tracer_await_release(const struct tracing_thread *thread);

/* Ctrl-Z must not leave the target stopped along with ompstack.  Gives the mask to restore. */
sigset_t tracer_hold_job_control(void);
/* As sem_timedwait takes it. */
struct timespec tracer_deadline(uint64_t delay);
void tracer_reap_ended_threads(pid_t pid);

/* These two are for the tracing thread.  The first fails until `thread` has stopped. */
bool tracer_read_registers(const struct target *target, struct thread *thread);
void tracer_read_signature_bits(struct target *target, const struct thread *stopped);

#endif
