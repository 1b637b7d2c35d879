/* SPDX-License-Identifier: MIT */
#include "finder.h"

#include "inspect/limits/files.h"
#include "ompstack/common/family.h"
#include "ompstack/common/look.h"
#include "util/clock.h"

/* Processes tend to start together, so searches are frequent after a change and then thin out. */
#define SHORTEST_INTERVAL (10 * NS_PER_MS)
#define LONGEST_INTERVAL (250 * NS_PER_MS)
/* Most helpers of a script are gone by then, and are not worth reading. */
#define PROBING_AGE (100 * NS_PER_MS)
#define PROBING_INTERVAL NS_PER_SECOND
/* CPU time that may be spent at once, as when all ranks start. */
#define CREDIT NS_PER_SECOND
enum { THINNING = 8, CPU_PARTS = 50 /* beyond the credit, one part in this many of a CPU */ };

struct descendant {
    uint64_t pid;
    uint64_t probe_due;  /* NEVER while it has not changed since the last probe */
    uint64_t memory_use; /* when it was last examined */
    bool is_found;
};

/* For a libgomp that is linked statically, or has another name. */
static bool probe_for_openmp(pid_t pid, const struct options *options)
{
    struct failure failure;
    struct probe probe;
    struct watch *watch = watch_open(pid, options, &failure);
    bool has_openmp = watch && watch_probe(watch, &probe, &failure) && probe.has_openmp;
    watch_close(watch);
    return has_openmp;
}

static bool uses_openmp(struct descendant *process, const struct options *options)
{
    pid_t pid = (pid_t)process->pid;
    uint64_t memory_use = proc_hash_memory_use(pid, pid);
    if (!memory_use || memory_use != process->memory_use) {
        process->memory_use = memory_use;
        if (family_maps_openmp(pid))
            return true;
        process->probe_due = MIN(process->probe_due, clock_ns() + PROBING_INTERVAL);
    }
    if (clock_ns() < process->probe_due)
        return false;
    process->probe_due = NEVER;
    return probe_for_openmp(pid, options);
}

/* Listing reads a file of each thread, and is needless until the kernel gives out another id.  A
   process has its id before its parent lists it, so each new id is followed by two listings. */
static bool may_have_new_processes(struct finder *finder)
{
    struct arena arena = {0};
    int64_t last_pid = kernel_number(kernel_file(&arena, "/proc/sys/kernel", "ns_last_pid"), "");
    arena_release(&arena);
    if (last_pid <= 0 || last_pid != finder->last_pid)
        finder->listings_left = 2;
    finder->last_pid = last_pid;
    if (!finder->listings_left)
        return false;
    finder->listings_left--;
    return true;
}

/* Brings `known` up to date. */
static void list(struct finder *finder)
{
    __typeof__(finder->known) present = {0};
    FOR_EACH (ancestor, finder->ancestors) {
        numbers_t pids = family_descendants((pid_t)*ancestor, finder->outsiders);
        FOR_EACH (pid, pids) {
            const struct descendant *old = VECTOR_FLOOR(finder->known, (uint64_t)*pid);
            if (old && old->pid == (uint64_t)*pid) {
                VECTOR_ADD(present, *old);
                continue;
            }
            finder->last_change = clock_ns();
            VECTOR_ADD(present, (struct descendant){.pid = (uint64_t)*pid,
                                                    .probe_due = clock_ns() + PROBING_AGE});
        }
        free(pids.items);
    }
    VECTOR_SORT(present);
    free(finder->known.items);
    finder->known = present;
}

void finder_search(struct finder *finder, void (*found)(void *context, pid_t pid), void *context)
{
    uint64_t cpu_time = clock_cpu_ns();
    if (!finder->last_change)
        finder->last_change = clock_ns();
    if (may_have_new_processes(finder))
        list(finder);
    FOR_EACH (process, finder->known) {
        if (!process->is_found && uses_openmp(process, finder->options)) {
            process->is_found = true;
            found(context, (pid_t)process->pid);
        }
    }
    uint64_t now = clock_ns();
    uint64_t interval = MAX((now - finder->last_change) / THINNING, SHORTEST_INTERVAL);
    finder->paid_until = MAX(finder->paid_until, now) + (clock_cpu_ns() - cpu_time) * CPU_PARTS;
    finder->due = now + MIN(interval, LONGEST_INTERVAL);
    if (finder->paid_until > finder->due + CREDIT * CPU_PARTS)
        finder->due = finder->paid_until - CREDIT * CPU_PARTS;
}

void finder_release(struct finder *finder)
{
    free(finder->ancestors.items);
    free(finder->outsiders.items);
    free(finder->known.items);
}
