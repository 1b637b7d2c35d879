/* SPDX-License-Identifier: MIT */
#include "clock.h"

#include <errno.h>

#include "numbers.h"

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t clock_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t clock_cpu_ns(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){(time_t)MIN(ns / NS_PER_SECOND, INT32_MAX),
                             (long)(ns % NS_PER_SECOND)};
}

struct timespec time_until(uint64_t deadline)
{
    uint64_t now = clock_ns();
    return timespec_of(deadline > now ? deadline - now : 0);
}

void sleep_ns(uint64_t duration)
{
    struct timespec left = timespec_of(duration);
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

int64_t clock_epoch_ms(void)
{
    return (int64_t)(read_clock(CLOCK_REALTIME) / NS_PER_MS);
}
