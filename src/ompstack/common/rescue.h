/* The program must not die of a fault of ompstack's.  If ompstack crashes or runs out of memory, it
   executes itself anew, which lets go of whatever it had stopped or kept waiting, and keeps its
   children.  The new one only passes signals on, keeps the time-out, and waits.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_RESCUE_H
#define OMPSTACK_COMMON_RESCUE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "relay.h"

/* What the new one needs to know. */
struct rescue_state {
    pid_t program;
    uint64_t deadline; /* 0 once the program is to be ended */
    int status;        /* to exit with; -1 while the program lives */
    int owed_signal;   /* received, and not yet passed on; or 0 */
};

/* `argv` is ompstack's whole command line. */
void rescue_prepare(char **argv, struct rescue_state state);
/* After signals have been read. */
void rescue_unblock_faults(void);
/* After each change. */
void rescue_save(struct rescue_state state);

/* Whether this ompstack has taken over from one that failed.  If so, gives what that one saved. */
bool rescue_has_happened(struct rescue_state *state);
/* Gives `relay`, which is open, that program and a new witness.  `argv` is the program's. */
void rescue_take_over(struct relay *relay, const struct rescue_state *state, char **argv);

#endif
