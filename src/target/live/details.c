#include "details.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { CPU_LIMIT = 8192 /* the most that Linux can be built for */ };

struct thread_record {
    inspect_thread_details_t details;
    struct proc_stat stat;
    uint64_t inner_lwp;
    bool used;
    uint64_t cpus[];
};

static struct thread_record *read_record(pid_t pid, pid_t lwp)
{
    uint64_t cpus[CPU_LIMIT / 64];
    size_t words = sched_getaffinity(lwp, sizeof cpus, (cpu_set_t *)cpus) == 0 ? COUNT_OF(cpus) : 0;
    while (words && !cpus[words - 1])
        words--;
    struct thread_record *record = allocate(1, sizeof *record + words * sizeof *cpus);
    if (!proc_read_stat(pid, lwp, &record->stat)) {
        free(record);
        return NULL;
    }
    inspect_thread_details_t *details = &record->details;
    details->name = record->stat.name;
    details->cpus = words ? memcpy(record->cpus, cpus, words * sizeof *cpus) : NULL;
    details->cpu_words = words;
    if (record->stat.state == 'R')
        details->flags |= INSPECT_DETAILS_RUNNABLE;

    return record;
}

static uint64_t read_inner_lwp(pid_t pid, pid_t lwp)
{
    struct proc_status status;
    return proc_read_status(pid, lwp, &status) ? status.inner_lwp : 0;
}

void details_clear(struct details *details)
{
    map_clear(&details->by_lwp, free);
    free(details->latest);
    details->latest = NULL;
}

void details_remember(struct details *details, pid_t pid, bool in_namespace)
{
    details_clear(details);
    lwps_t lwps = {0};
    proc_list_threads(pid, &lwps);
    FOR_EACH (lwp, lwps) {
        struct thread_record *record = read_record(pid, (pid_t)*lwp);
        if (!record)
            continue;
        if (in_namespace)
            record->inner_lwp = read_inner_lwp(pid, (pid_t)*lwp);
        free(map_get(&details->by_lwp, *lwp));
        map_put(&details->by_lwp, *lwp, record);
    }
    free(lwps.items);
}

bool details_get(struct details *details, pid_t pid, pid_t lwp, inspect_thread_details_t *found)
{
    struct thread_record *record = map_get(&details->by_lwp, (uint64_t)lwp);
    if (!record || record->used) {
        free(details->latest);
        record = details->latest = read_record(pid, lwp);
    }
    if (!record)
        return false;
    record->used = true;
    *found = record->details;
    struct proc_schedule schedule;
    if (proc_read_schedule(pid, lwp, &schedule)) {
        found->cpu_time_ns = schedule.running_ns;
        found->switches = schedule.turns;
        found->flags |= INSPECT_DETAILS_HAS_CPU_TIME | INSPECT_DETAILS_HAS_SWITCHES;
    }
    return true;
}

uint64_t details_inner_lwp(const struct details *details, pid_t pid, pid_t lwp)
{
    const struct thread_record *record = map_get(&details->by_lwp, (uint64_t)lwp);
    return record && record->inner_lwp ? record->inner_lwp : read_inner_lwp(pid, lwp);
}
