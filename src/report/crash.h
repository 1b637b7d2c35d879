/* How a process came to die, and the limits that are set around it.  report.h says how "not known"
   is spelled.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_CRASH_H
#define REPORT_CRASH_H

#include <stdbool.h>
#include <stdint.h>

/* Why libgomp gave up. */
enum runtime_failure { RUNTIME_FAILURE_OTHER, RUNTIME_FAILURE_THREAD, RUNTIME_FAILURE_MEMORY };

/* libgomp has printed a message and called exit. */
struct report_runtime_error {
    uint32_t thread;
    enum runtime_failure failure;
    const char *message;
    int32_t error;        /* the errno with which a thread could not be made; 0 if not known */
    int64_t bytes;        /* that could not be allocated */
    int32_t threads_made; /* of the team that was forming, the thread that starts it included */
    int64_t worker_stack; /* the size that each worker's has, in bytes */
};

struct report_crash {
    /* In the frames of the thread that took the signal: where it first struck.  Those before it are
       a handler's, which has raised the signal again or aborted. */
    int32_t frame;
    const char *abort_message; /* glibc's */
    /* The clauses of that thread's region that give it private copies: "reduction(+:grad)". */
    const char *private_clauses;
    const struct report_runtime_error *runtime_error;
};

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
