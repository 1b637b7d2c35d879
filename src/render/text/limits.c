/* SPDX-License-Identifier: MIT */
#include "limits.h"

#include <inttypes.h>

void text_limits(struct writer *out, const struct report *report)
{
    const struct report_limits *limits = report->limits;
    if (!limits || limits->cpu_quota_us < 0 || limits->cpu_period_us <= 0)
        return;
    writer_end(out);
    writer_wrap(out, 2);
    writer_add(out, "CPU quota: %.4g CPU%s",
               (double)limits->cpu_quota_us / (double)limits->cpu_period_us,
               limits->cpu_quota_us == limits->cpu_period_us ? "" : "s");
    if (limits->cpu_periods > 0 && limits->cpu_throttled_periods >= 0)
        writer_add(out, "; the cgroup was throttled in %" PRId64 " of %" PRId64 " periods",
                   limits->cpu_throttled_periods, limits->cpu_periods);
    writer_end(out);
}
