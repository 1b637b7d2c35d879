/* SPDX-License-Identifier: MIT */
#include "usage.h"

#include <sched.h>

#include "inspect/limits/cgroups.h"
#include "target/live/proc.h"
#include "util/clock.h"

#define SHORTEST_INTERVAL (500 * NS_PER_MS)
#define INTERVAL_PER_THREAD (5 * NS_PER_MS)

enum { MAX_CPUS = 8192, FEW_THREADS = 64 /* which are all read each time */ };

static bool read_thread(pid_t pid, struct counted_thread *thread)
{
    struct proc_schedule now = {0};
    bool is_counted = proc_read_schedule(pid, (pid_t)thread->lwp, &now);
    thread->counts = (struct thread_usage){
        .lwp = thread->lwp, .running_ns = now.running_ns, .queued_ns = now.queued_ns};
    return is_counted;
}

/* Gives whether they account for the process's CPU time, so that the others have not run.  That
   clock is read before them here, and after them when all are read. */
static bool read_active_threads(struct usage_reader *reader, pid_t pid)
{
    size_t dormant = 0;
    FOR_EACH (thread, reader->threads)
        dormant += thread->is_dormant;
    if (dormant <= FEW_THREADS || proc_count_threads(pid) != reader->threads.count)
        return false;
    uint64_t used = proc_cpu_time_ns(pid) - reader->cpu_time;
    FOR_EACH (thread, reader->threads) {
        uint64_t before = thread->counts.running_ns;
        if (!thread->is_dormant && !read_thread(pid, thread))
            return false;
        reader->running += thread->counts.running_ns - before;
    }
    return used <= reader->running;
}

static void read_all_threads(struct usage_reader *reader, pid_t pid)
{
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE] = {0}, own[MAX_CPUS / CPU_SETSIZE];
    __typeof__(reader->threads) threads = {0};
    lwps_t lwps = {0};
    proc_list_threads(pid, &lwps);
    FOR_EACH (lwp, lwps) {
        if (sched_getaffinity((pid_t)*lwp, sizeof own, own) != 0)
            continue;
        CPU_OR_S(sizeof allowed, allowed, allowed, own);
        const struct counted_thread *known = VECTOR_FLOOR(reader->threads, *lwp);
        struct counted_thread thread =
            known && known->lwp == *lwp ? *known : (struct counted_thread){.lwp = *lwp};
        thread.is_dormant =
            read_thread(pid, &thread) && thread.counts.running_ns == thread.ran_before;
        thread.ran_before = thread.counts.running_ns;
        VECTOR_ADD(threads, thread);
    }
    free(lwps.items);
    free(reader->threads.items);
    reader->threads = threads;
    reader->cpu_time = proc_cpu_time_ns(pid);
    reader->running = reader->cpus.count = 0;
    for (uint32_t cpu = 0; cpu < MAX_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof allowed, allowed))
            VECTOR_ADD(reader->cpus, cpu);
}

/* A process with many threads is read less often.  The interval only doubles its way there, since
   what follows the last reading is lost when the process ends. */
static void plan_next(struct usage_reader *reader)
{
    reader->interval = MAX(SHORTEST_INTERVAL,
                           MIN(2 * reader->interval, reader->threads.count * INTERVAL_PER_THREAD));
    reader->due = clock_ns() + reader->interval;
}

void usage_record(struct usage_reader *reader, pid_t pid, const struct sampler *sampler,
                  struct tally *tally, size_t process)
{
    struct arena arena = {0};
    struct usage usage = {.time_ns = clock_ns()};
    if (!read_active_threads(reader, pid))
        read_all_threads(reader, pid);
    FOR_EACH (thread, reader->threads) {
        thread->counts.user = sampler_user_of(sampler, thread->lwp);
        LIST_ADD(&arena, usage.threads, thread->counts);
    }
    FOR_EACH (cpu, reader->cpus)
        LIST_ADD(&arena, usage.cpus, *cpu);
    cgroups_read("/proc/self", arena_format(&arena, "/proc/%d", (int)pid), &usage.limits);
    tally_add_usage(tally, process, &usage);
    arena_release(&arena);
    plan_next(reader);
}

void usage_release(struct usage_reader *reader)
{
    free(reader->threads.items);
    free(reader->cpus.items);
    *reader = (struct usage_reader){0};
}
