/* When to take the next sample of a process.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_PROFILE_PACE_H
#define OMPSTACK_PROFILE_PACE_H

#include <stddef.h>
#include <stdint.h>

/* Times are in nanoseconds. */
struct pace {
    uint64_t wanted;   /* between two ticks of one process, by --rate */
    uint64_t interval; /* the same, or more if the ticks would take too much of a CPU */
    uint64_t draws;
    /* What the ticks have cost since the interval was last set. */
    uint64_t since;
    uint64_t cost;
    uint64_t ticks;
};

struct pace pace_at(double rate);

/* The time of the tick that follows the one that was `due`. */
uint64_t pace_next(struct pace *pace, uint64_t due);

/* Counts the CPU time of one tick, while `processes` are being sampled. */
void pace_charge(struct pace *pace, uint64_t cost, size_t processes);

#endif
