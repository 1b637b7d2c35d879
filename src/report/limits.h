/* The limits that are set around a process.  report.h says how "not known" is spelled.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_LIMITS_H
#define REPORT_LIMITS_H

#include <stdint.h>

/* Each is REPORT_NONE if it is not known, and `limit` also if there is none. */
struct report_resource {
    int64_t limit;
    int64_t used;
};

enum seccomp { SECCOMP_UNKNOWN, SECCOMP_OFF, SECCOMP_STRICT, SECCOMP_FILTER };

struct report_limits {
    /* Soft resource limits.  Sizes are in bytes. */
    struct report_resource address_space;
    struct report_resource data;
    struct report_resource user_threads; /* `limit` is none for root, to whom it does not apply */
    int64_t cpu_seconds;
    int64_t file_size;
    struct report_resource mappings; /* vm.max_map_count; read only after a crash */
    enum seccomp seccomp;

    /* Of its cgroup, or of the one above it that has the least to spare. */
    struct report_resource cgroup_threads;
    struct report_resource cgroup_memory;
    int64_t oom_kills;    /* processes of its own cgroup that were killed for want of memory */
    int64_t cpu_quota_us; /* in each period */
    int64_t cpu_period_us;
    int64_t cpu_periods; /* in which the group has run, and was throttled */
    int64_t cpu_throttled_periods;
    int64_t cpu_throttled_ms;
};

#endif
