/* When to take the next sample of a process.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_PROFILE_PACE_H
#define OMPSTACK_PROFILE_PACE_H

#include <stddef.h>
#include <stdint.h>

/* Times are in nanoseconds. */
struct pace {
    uint64_t wanted;   /* between two ticks of one process, by --rate */
    uint64_t interval; /* the same, or more if the ticks would cost the programs too much */
    uint64_t draws;
    uint64_t last_time; /* that was planned for a tick, of whichever process */
    /* What the ticks have cost since the interval was last set. */
    uint64_t since;
    uint64_t cost;
    uint64_t ticks;
};

struct pace pace_every(uint64_t interval, uint64_t now);

/* When a process is to be sampled. */
struct turn {
    uint64_t due;
    uint64_t postponement; /* since ompstack was not ready in time */
};

/* The turn that follows the one that was `due`, whose threads then stood still for `standstill`. */
struct turn pace_next(struct pace *pace, uint64_t due, uint64_t standstill, uint64_t now);

/* The time for the tick that is `due` next.  It keeps its distance from the last, since ompstack
   may have to wait for a CPU after each. */
uint64_t pace_plan(const struct pace *pace, uint64_t due, size_t processes);

/* Counts the CPU time of one tick, while `processes` are being sampled. */
void pace_charge(struct pace *pace, uint64_t cost, size_t processes, uint64_t now);

#endif
