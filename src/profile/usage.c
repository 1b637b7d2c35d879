/* SPDX-License-Identifier: MIT */
#include "usage.h"

#include <math.h>

#include "crowding.h"
#include "sums.h"
#include "util/clock.h"

/* `counted` has the threads of `usage`. */
static void add_thread_usage(struct process_sums *process, const struct usage *usage,
                             const thread_counts_t *counted)
{
    static const struct thread_count none;
    struct usage_sums *sums = &process->usage;
    double elapsed = seconds_of(usage->time_ns - sums->end_ns), wanted = 0;
    struct map earlier = {0};
    FOR_EACH (thread, sums->last)
        map_put(&earlier, thread->usage.lwp, thread);
    FOR_EACH (count, *counted) {
        const struct thread_usage *now = &count->usage;
        /* A thread that is new, or has an earlier one's id, has started since the last reading. */
        const struct thread_count *before = map_get(&earlier, now->lwp);
        if (!before || before->usage.running_ns > now->running_ns
            || before->usage.queued_ns > now->queued_ns)
            before = &none;
        double running = seconds_of(now->running_ns - before->usage.running_ns);
        double queued = seconds_of(now->queued_ns - before->usage.queued_ns);
        /* A wait for a CPU is counted when it ends, and may have begun before the last reading. */
        wanted += fmin(running + queued, elapsed);
        sums->running += running;
        sums->queued += queued;
        struct thread_sums *thread = map_get(&process->thread_map, now->lwp);
        if (thread) {
            thread->running += running;
            thread->queued += queued;
        }
        /* A worker looks like another library's thread until it has run and been examined.  Its
           time is then taken back. */
        if (!thread && now->user != USER_OPENMP)
            count->as_other = before->as_other + (now->user == USER_OTHER ? running + queued : 0);
        sums->others += count->as_other - before->as_other;
    }
    map_clear(&earlier, NULL);
    if (wanted >= MIN_CROWDING * (double)usage->cpus.count * elapsed)
        sums->crowded += elapsed;
}

static void add_throttling(struct usage_sums *sums, const struct report_limits *now)
{
    const struct report_limits *before = &sums->limits;
    /* The process may have been moved to another group. */
    if (now->cpu_quota_us != before->cpu_quota_us || before->cpu_periods < 0
        || now->cpu_periods < before->cpu_periods
        || now->cpu_throttled_periods < before->cpu_throttled_periods)
        return;
    sums->periods += now->cpu_periods - before->cpu_periods;
    sums->throttled_periods += now->cpu_throttled_periods - before->cpu_throttled_periods;
}

void usage_add(struct process_sums *process, const struct usage *usage)
{
    struct usage_sums *sums = &process->usage;
    if (usage->threads.count == 0)
        return;
    thread_counts_t counted = {0};
    FOR_EACH (thread, usage->threads)
        VECTOR_ADD(counted, (struct thread_count){.usage = *thread});
    if (sums->last.count) {
        add_thread_usage(process, usage, &counted);
        add_throttling(sums, &usage->limits);
    } else {
        sums->start_ns = usage->time_ns;
    }
    sums->end_ns = usage->time_ns;
    sums->limits = usage->limits;
    free(sums->last.items);
    sums->last = counted;
    sums->cpus.count = 0;
    FOR_EACH (cpu, usage->cpus)
        VECTOR_ADD(sums->cpus, *cpu);
}
