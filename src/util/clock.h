/* Clocks.  clock_ns is monotonic.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_CLOCK_H
#define UTIL_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)
/* Deadlines are times of clock_ns. */
#define NEVER UINT64_MAX

static inline double seconds_of(uint64_t ns)
{
    return (double)ns / (double)NS_PER_SECOND;
}

uint64_t clock_ns(void);
/* The time of day, which may jump. */
int64_t clock_epoch_ms(void);
/* The CPU time of all threads of this process. */
uint64_t clock_cpu_ns(void);
struct timespec timespec_of(uint64_t ns);
struct timespec time_until(uint64_t deadline);
void sleep_ns(uint64_t duration);

#endif
