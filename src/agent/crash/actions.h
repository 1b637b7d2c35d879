/* Two sets of signal actions: those that the program has asked for and is shown, and those that the
   kernel has.  They differ in two cases.

   - Where the program leaves a fatal signal to its default, handle_fatal stands in.
   - A handler that the kernel might start on a spare stack is reached through handle_for_program.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_CRASH_ACTIONS_H
#define AGENT_CRASH_ACTIONS_H

#include <signal.h>

struct program_handler {
    void (*function)(int, siginfo_t *, void *);
    int flags;
};

void actions_start(void);
void actions_after_fork(void);

/* For handle_for_program: the handler of a signal that has just been delivered. */
struct program_handler actions_deliver(int number);

/* Gives the kernel the real default, for good. */
void actions_restore_default(int number);

#endif
