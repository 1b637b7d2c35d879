/* The program must not die of a fault of ompstack's.  If ompstack crashes or runs out of memory, it
   executes itself anew, which lets go of whatever it had stopped or kept waiting, and keeps its
   children.  The new one only passes signals on, keeps the time-out, and waits.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_RESCUE_H
#define OMPSTACK_RUN_RESCUE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* `argv` is ompstack's whole command line. */
void rescue_prepare(char **argv, pid_t program, uint64_t deadline);

/* Whether this ompstack has taken over from one that failed.  If so, gives what that one had. */
bool rescue_has_happened(pid_t *program, uint64_t *deadline);

#endif
