/* How many threads of a process on this machine want a CPU.  It reads /proc, and stops nothing.

   A thread that is ready counts whether or not it runs, so other people's load changes little.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_WATCH_LOAD_H
#define INSPECT_WATCH_LOAD_H

#include "report/report.h"

enum { LOAD_INTERVAL_MS = 6 };

struct load_meter;

/* `started_ms` is the time since the epoch. */
struct load_meter *load_open(uint64_t pid, int64_t started_ms);
void load_close(struct load_meter *meter);

/* Gives how many threads run or are ready to. */
size_t load_check(struct load_meter *meter);
/* Counts the periods of its cgroup's quota from now on. */
void load_count_periods(struct load_meter *meter);
/* The checks so far; it lives as long as `report`. */
struct report_load *load_describe(const struct load_meter *meter, struct report *report);

#endif
