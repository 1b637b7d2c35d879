/* SPDX-License-Identifier: MIT */
#include "oom.h"

#include <inttypes.h>

#include "inspect/limits/cgroups.h"
#include "ompstack/common/complain.h"
#include "util/text.h"

static struct report_limits own_limits(void)
{
    struct report_limits limits;
    cgroups_read("/proc/self", "/proc/self", &limits);
    return limits;
}

int64_t oom_count_kills(void)
{
    return own_limits().oom_kills;
}

void oom_explain(const char *program, int64_t kills_before)
{
    struct report_limits limits = own_limits();
    if (kills_before < 0 || limits.oom_kills <= kills_before)
        return;
    char *limit = limits.cgroup_memory.limit < 0 ? text_copy("")
                                                 : text_format(", whose limit is %" PRId64 " MiB",
                                                               limits.cgroup_memory.limit >> 20);
    complain(
        "%s was killed, probably for want of memory: while it ran, the kernel killed a process "
        "for that in its cgroup%s. Ask for more memory, or use less.",
        program, limit);
    free(limit);
}
