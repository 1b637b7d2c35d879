/* SPDX-License-Identifier: MIT */
#include "pace.h"

#include "util/clock.h"
#include "util/hash.h"
#include "util/numbers.h"

/* The interval follows the cost of many ticks.  If it followed the last one's, a sample's weight
   would depend on what the program had just been doing. */
#define REVIEW_TIME (250 * NS_PER_MS)
enum {
    REVIEW_TICKS = 16,
    CPU_PARTS = 4, /* ticks take at most one part in this many of a CPU */
    /* More processes share the ticks of so many.  Where ranks run in step, each tick delays all. */
    PROCESSES_AT_FULL_RATE = 5
};

struct pace pace_every(uint64_t interval, uint64_t now)
{
    return (struct pace){.wanted = interval, .interval = interval, .since = now};
}

struct turn pace_next(struct pace *pace, uint64_t due, uint64_t standstill, uint64_t now)
{
    /* Evenly spaced ticks could keep step with a loop of the program's. */
    uint64_t step = pace->interval / 2 + hash_number(due, pace->draws++) % pace->interval;
    /* Ticks that were missed are not made up for: they would all see the same. */
    uint64_t earliest = now + pace->interval / 4;
    if (due + step > earliest)
        return (struct turn){due + step, 0};
    uint64_t resumed = due + standstill;
    return (struct turn){now + step, resumed + step > earliest ? 0 : now - resumed};
}

uint64_t pace_plan(const struct pace *pace, uint64_t due, size_t processes)
{
    return MAX(due, pace->last_time + pace->interval / 2 / processes);
}

void pace_charge(struct pace *pace, uint64_t cost, size_t processes, uint64_t now)
{
    pace->cost += cost;
    if (++pace->ticks < REVIEW_TICKS || now - pace->since < REVIEW_TIME)
        return;
    uint64_t apart =
        MAX(pace->wanted / PROCESSES_AT_FULL_RATE, pace->cost / pace->ticks * CPU_PARTS);
    pace->interval = MAX(pace->wanted, apart * processes);
    pace->since = now;
    pace->cost = pace->ticks = 0;
}
