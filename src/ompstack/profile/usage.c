/* SPDX-License-Identifier: MIT */
#include "usage.h"

#include <dirent.h>
#include <sched.h>

#include "inspect/limits/cgroups.h"
#include "inspect/limits/files.h"
#include "util/clock.h"

enum { MAX_CPUS = 8192 };

size_t usage_record(struct tally *tally, size_t process, pid_t pid)
{
    struct arena arena = {0};
    struct usage usage = {.time_ns = clock_ns()};
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE] = {0}, own[MAX_CPUS / CPU_SETSIZE];
    const char *directory = arena_format(&arena, "/proc/%d", (int)pid);
    const char *tasks = arena_format(&arena, "%s/task", directory);
    DIR *list = opendir(tasks);
    for (const struct dirent *entry; list && (entry = readdir(list));) {
        pid_t lwp = (pid_t)strtol(entry->d_name, NULL, 10);
        if (lwp <= 0 || sched_getaffinity(lwp, sizeof own, own) != 0)
            continue;
        CPU_OR_S(sizeof allowed, allowed, allowed, own);
        char *counts = kernel_file(&arena, tasks, arena_format(&arena, "%d/schedstat", (int)lwp));
        struct thread_usage thread = {.lwp = (report_lwp_t)lwp};
        thread.running_ns = strtoull(counts, &counts, 10);
        thread.queued_ns = strtoull(counts, NULL, 10);
        LIST_ADD(&arena, usage.threads, thread);
    }
    if (list)
        closedir(list);
    for (uint32_t cpu = 0; cpu < MAX_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof allowed, allowed))
            LIST_ADD(&arena, usage.cpus, cpu);
    cgroups_read("/proc/self", directory, &usage.limits);
    tally_add_usage(tally, process, &usage);
    arena_release(&arena);
    return usage.threads.count;
}
