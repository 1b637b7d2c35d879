/* The two signal handlers of this library.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_CRASH_HANDLERS_H
#define AGENT_CRASH_HANDLERS_H

#include <signal.h>

/* Freezes the process, lets ompstack report, and then dies of the signal whatever has happened. */
void handle_fatal(int number, siginfo_t *info, void *context);

/* Runs the program's handler, on the stack that it would have had without this library. */
void handle_for_program(int number, siginfo_t *info, void *context);

#endif
