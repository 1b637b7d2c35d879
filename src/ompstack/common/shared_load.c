/* SPDX-License-Identifier: MIT */
#include "shared_load.h"

#include <sched.h>

#include "diagnose/rules/crowding.h"
#include "inspect/watch/load.h"
#include "util/clock.h"

enum { MAX_CPUS = 8192 };

/* More than rounding can add to a CPU that is just full. */
#define FULL_CPU 1.001

struct shared_load {
    struct report *holder; /* for its arena */
    struct report_load **loads;
};

/* Takes a check, and spreads each process's ready threads evenly over its main thread's CPUs. */
static bool seems_crowded(const family_t *family, struct load_meter **meters)
{
    double *wanted = allocate(MAX_CPUS, sizeof *wanted);
    size_t running = 0;
    bool is_crowded = false;
    for (size_t i = 0; i < family->count; i++) {
        size_t ready = load_check(meters[i]);
        cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];
        if (!ready || sched_getaffinity(family->items[i].pid, sizeof cpus, cpus) != 0)
            continue;
        running++;
        double share = (double)ready / CPU_COUNT_S(sizeof cpus, cpus);
        for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
            if (CPU_ISSET_S(cpu, sizeof cpus, cpus))
                is_crowded |= (wanted[cpu] += share) > FULL_CPU;
    }
    free(wanted);
    return is_crowded && running > 1;
}

struct shared_load *shared_load_measure(const family_t *family)
{
    if (family->count < 2)
        return NULL;
    struct load_meter **meters = allocate(family->count, sizeof(struct load_meter *));
    int64_t now = clock_epoch_ms();
    for (size_t i = 0; i < family->count; i++)
        meters[i] = load_open((uint64_t)family->items[i].pid, now);
    struct shared_load *load = NULL;
    if (seems_crowded(family, meters)) {
        for (int check = 1; check < LOAD_CHECKS; check++) {
            sleep_ns(LOAD_INTERVAL_MS * NS_PER_MS);
            for (size_t i = 0; i < family->count; i++)
                load_check(meters[i]);
        }
        load = allocate(1, sizeof *load);
        load->holder = report_new();
        load->loads = report_alloc(load->holder, family->count, sizeof(struct report_load *));
    }
    for (size_t i = 0; i < family->count; i++) {
        if (load)
            load->loads[i] = load_describe(meters[i], load->holder);
        load_close(meters[i]);
    }
    free(meters);
    return load;
}

void shared_load_describe(const struct shared_load *load, size_t index, struct report *report)
{
    if (!load)
        return;
    struct report_load *copy = arena_duplicate(&report->arena, load->loads[index], 1, sizeof *copy);
    if (copy->threads.count)
        copy->threads.items = arena_duplicate(&report->arena, copy->threads.items,
                                              copy->threads.count, sizeof *copy->threads.items);
    report->shared_load = copy;
}

void shared_load_free(struct shared_load *load)
{
    if (load)
        report_free(load->holder);
    free(load);
}
