/* What the parts of gompd-run.so share.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_CRASH_PRELOAD_H
#define AGENT_CRASH_PRELOAD_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

#define EXPORT __attribute__((visibility("default")))

enum { KERNEL_MASK_SIZE = NSIG / 8 }; /* less than a sigset_t */

/* The functions that this library overrides, as the C library has them. */
struct overridden {
    __typeof__(&sigaction) sigaction;
    __typeof__(&signal) signal;
    __typeof__(&signal) sysv_signal;
    __typeof__(&signal) sigset;
    __typeof__(&sigaltstack) sigaltstack;
    __typeof__(&kill) kill;
    __typeof__(&killpg) killpg;
    void (*exit)(int);
    void (*exit_at_once)(int);
    __typeof__(&pthread_create) pthread_create;
};

/* Safe in a signal handler. */
const struct overridden *overridden(void);

/* False before this library has started, without ompstack, and in a child of vfork, which must not
   write to the memory that it shares with its parent. */
bool preload_is_active(void);

/* Blocks all signals, the C library's own too, and gives the mask as it was. */
sigset_t block_signals(void);
void restore_signals(const sigset_t *mask);

#endif
