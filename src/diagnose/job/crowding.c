/* SPDX-License-Identifier: MIT */
#include "crowding.h"

#include <inttypes.h>

#include "diagnose/rules/crowding.h"
#include "diagnose/text/remedies.h"
#include "diagnose/text/say.h"
#include "parties.h"
#include "util/hash.h"

struct cpu_use {
    uint64_t occasion; /* a hash of the host and the time of the measurement */
    int64_t lasted_ms;
    struct demand demand;
    report_numbers_t cpus; /* of its threads that were ready; ascending */
    const char *library;   /* that has a pool among those */
};

/* Processes that may use no CPUs but those of one of them. */
struct crowd {
    processes_t processes;
    struct demand demand;
    const struct process *widest;
};

void crowding_add(struct job *job, struct process *process, const struct report *report)
{
    const struct report_load *load = report->shared_load;
    if (!load || load->checks < LOAD_CHECKS)
        return;
    struct cpu_use use = {.occasion = hash_text((uint64_t)load->started_ms, report->host),
                          .lasted_ms = load->lasted_ms,
                          .demand = load_demand(load, report, true)};
    numbers_t cpus = {0};
    struct map known = {0};
    FOR_EACH (each, load->threads) {
        const struct report_thread *thread = report_find_thread(report, each->lwp);
        if (!thread)
            continue;
        if (thread->helper && !use.library && 2 * (int64_t)each->ready >= load->checks)
            use.library = report_copy(job->storage, thread->helper);
        FOR_EACH (cpu, thread->cpus)
            if (map_add(&known, *cpu))
                VECTOR_ADD(cpus, *cpu);
    }
    use.cpus = take_distinct(job->storage, &cpus);
    if (use.demand.active && use.cpus.count)
        process->cpu_use = arena_duplicate(&job->storage->arena, &use, 1, sizeof use);
    map_clear(&known, NULL);
}

static struct crowd gather(const struct job *job, const struct process *widest)
{
    struct crowd crowd = {.widest = widest};
    const struct cpu_use *bounds = widest->cpu_use;
    FOR_EACH (process, job->processes) {
        const struct cpu_use *use = (*process)->cpu_use;
        if (!use || use->occasion != bounds->occasion
            || !cpus_lie_within(&use->cpus, &bounds->cpus))
            continue;
        VECTOR_ADD(crowd.processes, *process);
        crowd.demand.busy += use->demand.busy;
        crowd.demand.active += use->demand.active;
        crowd.demand.ready += use->demand.ready;
        crowd.demand.used += use->demand.used;
    }
    return crowd;
}

static int64_t cpus_of(const struct crowd *crowd)
{
    return (int64_t)crowd->widest->cpu_use->cpus.count;
}

static double threads_for_each_cpu(const struct crowd *crowd)
{
    return crowd->widest ? crowd->demand.ready / (double)cpus_of(crowd) : 0;
}

static void word_crowd(const struct job *job, const struct crowd *crowd, size_t others,
                       struct job_report *result)
{
    struct report *report = job->storage;
    const struct cpu_use *use = crowd->widest->cpu_use;
    int64_t cpus = cpus_of(crowd);
    struct job_finding worded = {.finding.kind = FINDING_OVERSUBSCRIBED};
    struct wording wording = {.report = report};
    worded.finding.message = say_capital(
        report,
        SAY("%s have %" PRId64 " threads working between them, on %" PRId64 " %s that they share.",
            say_processes(job, &crowd->processes),
            crowd->demand.busy > cpus ? crowd->demand.busy : crowd->demand.active, cpus,
            by_count((size_t)cpus, "CPU", "CPUs")));
    show_line(&wording,
              SAY("over %" PRId64 " ms, %.1f threads on average were ready to run on %s %s%s%s",
                  use->lasted_ms, crowd->demand.ready, by_count((size_t)cpus, "CPU", "CPUs"),
                  say_numbers(report, use->cpus.items, use->cpus.count),
                  crowd->widest->host ? " of " : "",
                  crowd->widest->host ? crowd->widest->host : ""));
    if (others)
        show_line(&wording, SAY("%zu more %s crowded too", others,
                                by_count(others, "set of CPUs is", "sets of CPUs are")));
    worded.finding.remedy =
        remedy_crowded_host(&report->arena, (int64_t)crowd->processes.count, cpus);
    numbers_t ranks = {0};
    const char *library = NULL;
    FOR_EACH (process, crowd->processes) {
        library = library ? library : (*process)->cpu_use->library;
        if ((*process)->rank >= 0)
            VECTOR_ADD(ranks, (uint64_t)(*process)->rank);
    }
    if (library)
        worded.finding.remedy = SAY("%s Some of the threads are %s's own: limit its pool too.",
                                    worded.finding.remedy, library);
    worded.ranks = take_distinct(report, &ranks);
    worded.finding.evidence = wording.evidence;
    LIST_ADD(&report->arena, result->findings, worded);
}

void crowding_find(const struct job *job, struct job_report *result)
{
    struct crowd worst = {0};
    struct map tried = {0};
    size_t count = 0;
    FOR_EACH (process, job->processes) {
        const struct cpu_use *use = (*process)->cpu_use;
        if (!use)
            continue;
        uint64_t key = use->occasion;
        FOR_EACH (cpu, use->cpus)
            key = hash_number(key, *cpu);
        if (!map_add(&tried, key))
            continue;
        struct crowd crowd = gather(job, *process);
        bool is_crowded =
            crowd.processes.count > 1 && demand_exceeds(&crowd.demand, cpus_of(&crowd));
        count += is_crowded;
        if (is_crowded && threads_for_each_cpu(&crowd) > threads_for_each_cpu(&worst)) {
            free(worst.processes.items);
            worst = crowd;
        } else {
            free(crowd.processes.items);
        }
    }
    if (worst.widest)
        word_crowd(job, &worst, count - 1, result);
    free(worst.processes.items);
    map_clear(&tried, NULL);
}
