/* What a stop does to the system call that a thread is in.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_SYSCALLS_H
#define TARGET_LIVE_SYSCALLS_H

#include "live.h"

/* Whether the kernel is sure to resume it after a stop, with what is left of its time. */
bool syscalls_sleep_through_stop(const struct live *live, const struct thread *thread);
/* Whether a stop could make it return with only a part of its data moved. */
bool syscalls_may_be_cut_short(const struct live *live, const struct thread *thread);
/* Of a thread that was stopped: whether that seems to have happened. */
bool syscalls_seem_cut_short(const struct live *live, const struct thread *thread);

/* For the tracer of a stopped thread: has a call that the stop has failed made again. */
void syscalls_undo_interruption(const struct target *target, const struct thread *thread);

/* Changes our copy of the registers of a thread that was stopped on its way out of the kernel, so
   that they show what it has been doing. */
void syscalls_tidy_registers(struct target *target, gompd_registers_t *registers);

#endif
