/* SPDX-License-Identifier: MIT */
#include "returns.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int returns_watch(pid_t lwp, uint64_t address)
{
    enum { ANY_CPU = -1, NO_GROUP = -1 };
    /* Pinned, so that it is never left off a CPU: a count of 0 must mean that none came. */
    struct perf_event_attr event = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof event,
        .bp_type = HW_BREAKPOINT_X,
        .bp_addr = address,
#if defined __x86_64__ || defined __i386__
        .bp_len = sizeof(long),
#else
        .bp_len = HW_BREAKPOINT_LEN_4,
#endif
        .pinned = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1
    };
    return (int)syscall(SYS_perf_event_open, &event, lwp, ANY_CPU, NO_GROUP, PERF_FLAG_FD_CLOEXEC);
}

bool returns_count(int descriptor, uint64_t *count)
{
    return read(descriptor, count, sizeof *count) == sizeof *count;
}
