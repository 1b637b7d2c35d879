/* SPDX-License-Identifier: MIT */
#include "make.h"

#include <math.h>

#include "findings.h"
#include "table.h"
#include "util/clock.h"

/* The kernel counts in steps of a scheduler's tick, or coarser. */
#define MIN_USAGE_SECONDS 0.3
/* A balance above this may be given even if chance explains it. */
#define NEARLY_EVEN 0.95

typedef VECTOR(struct table_source) sources_t;

/* Processes without a rank come last. */
static int by_rank(const void *a, const void *b)
{
    const struct process_sums *first = ((const struct table_source *)a)->sums;
    const struct process_sums *second = ((const struct table_source *)b)->sums;
    if (first->rank != second->rank)
        return COMPARE((uint64_t)first->rank, (uint64_t)second->rank);
    return COMPARE(first->rows.items[0]->index, second->rows.items[0]->index);
}

static sources_t find_sources(const struct tally *tally, numbers_t processes)
{
    sources_t sources = {0};
    int64_t samples = 0;
    FOR_EACH (index, processes)
        samples += tally->processes.items[*index]->samples;
    FOR_EACH (index, processes) {
        const struct process_sums *process = tally->processes.items[*index];
        if (process->samples > 0)
            VECTOR_ADD(sources, (struct table_source){process, samples < MIN_SAMPLES});
    }
    if (sources.count)
        qsort(sources.items, sources.count, sizeof *sources.items, by_rank);
    return sources;
}

static void add_threads(struct arena *arena, struct profile_process *process,
                        const struct table_source *source)
{
    const struct process_sums *sums = source->sums;
    struct profile_split *splits = allocate(sums->threads.count, sizeof *splits);
    FOR_EACH (row, sums->rows)
        FOR_EACH (cell, (*row)->cells) {
            struct profile_split split = cell_split(*row, *cell, row_withheld(source, *row));
            split_add(&splits[(*cell)->thread->index], &split, 1);
        }
    FOR_EACH (item, sums->threads) {
        const struct profile_split *split = &splits[(*item)->index];
        struct profile_thread thread = {
            .lwp = (*item)->lwp, .number = (*item)->number, .seconds = split_total(split)};
        split_add(&thread.split, split, fraction(1, thread.seconds));
        if (thread.seconds > 0)
            LIST_ADD(arena, process->threads, thread);
    }
    free(splits);
}

static void add_cpu(struct arena *arena, struct profile_process *process,
                    const struct process_sums *sums)
{
    const struct usage_sums *usage = &sums->usage;
    struct profile_cpu *cpu = &process->cpu;
    *cpu = (struct profile_cpu){REPORT_NONE, -1, -1, -1, -1, -1, -1};
    if (usage->cpus.count) {
        process->cpus.count = usage->cpus.count;
        process->cpus.items =
            arena_duplicate(arena, usage->cpus.items, usage->cpus.count, sizeof(uint32_t));
        cpu->allowed = (int32_t)usage->cpus.count;
        cpu->crowded = sums->crowded / sums->seconds;
    }
    if (usage->limits.cpu_quota_us > 0)
        cpu->quota = (double)usage->limits.cpu_quota_us / (double)usage->limits.cpu_period_us;
    process->start = seconds_of(usage->start_ns);
    process->end = seconds_of(usage->end_ns);
    double seconds = process->end - process->start;
    if (seconds < MIN_USAGE_SECONDS)
        return;
    if (cpu->quota > 0)
        cpu->throttled = fraction((double)usage->throttled_periods, (double)usage->periods);
    /* A kernel without CONFIG_SCHED_INFO counts nothing. */
    bool is_counted = false;
    FOR_EACH (thread, usage->last)
        is_counted |= thread->usage.running_ns > 0;
    if (!is_counted)
        return;
    cpu->used = usage->running / seconds;
    cpu->wanted = (usage->running + usage->queued) / seconds;
    cpu->crowded = fmax(cpu->crowded, usage->crowded / seconds);
    cpu->others = fmax(usage->others, 0) / seconds;
}

static void make_process(struct arena *arena, struct profile_process *process,
                         const struct table_source *source)
{
    const struct process_sums *sums = source->sums;
    process->pid = sums->pid;
    process->rank = sums->rank;
    process->program = arena_copy(arena, sums->program);
    process->idle_spinning = sums->idle_spinning / sums->thread_ticks.sum;
    process->long_spinning = sums->long_spinning / sums->thread_ticks.sum;
    process->spins_forever = sums->spins_forever;
    table_make(arena, &process->table, source, 1, NULL);
    add_threads(arena, process, source);
    add_cpu(arena, process, sums);
}

static void add_stacks(struct profile *profile, const struct profile_process *process,
                       const struct table_source *source, const struct profile_row **rows)
{
    FOR_EACH (row, source->sums->rows) {
        bool withheld = row_withheld(source, *row);
        FOR_EACH (item, (*row)->stacks) {
            const struct stack_sums *stack = *item;
            struct profile_stack *added = &profile->stacks.items[profile->stacks.count++];
            *added = (struct profile_stack){
                .process = process,
                .row = rows[(*row)->index],
                .frames = stack->frames,
                .cut = stack->cut,
                .activity = withheld ? activity_withheld(stack->activity) : stack->activity,
                .in_mpi = stack->in_mpi && !withheld,
                .lock = withheld ? NULL : stack->lock,
                .seconds = stack->seconds};
            if (added->activity != ACTIVITY_BARRIER || row_false_part(*row) == 0)
                continue;
            struct profile_stack *work = &profile->stacks.items[profile->stacks.count++];
            *work = *added;
            work->activity = ACTIVITY_WORK;
            work->seconds *= row_false_part(*row);
            added->seconds -= work->seconds;
        }
    }
}

static double process_balance(const struct profile *profile)
{
    const struct profile_split *split = &profile->table.split;
    size_t count = profile->processes.count;
    if (count < 2 || split->of[ACTIVITY_UNKNOWN] >= split->of[ACTIVITY_WORK] / 4)
        return -1;
    double *useful = allocate(count, sizeof *useful);
    size_t busiest = 0;
    for (size_t i = 0; i < count; i++) {
        useful[i] = process_useful(&profile->processes.items[i]);
        busiest = useful[i] > useful[busiest] ? i : busiest;
    }
    const struct profile_table *table = &profile->processes.items[busiest].table;
    double threads = table->thread_seconds / table->seconds;
    double variance =
        useful[busiest] * fmax(threads - useful[busiest], 0) / table->effective_samples;
    double balance = balance_of(useful, count, 0);
    bool may_be_chance = balance_of(useful, count, variance) >= 1;
    free(useful);
    return may_be_chance && balance < NEARLY_EVEN ? -1 : balance;
}

static void note_absorbed(struct profile *profile)
{
    enum { MOST_NAMED = 5 };
    struct arena *arena = &profile->arena;
    const struct profile_table *table = &profile->table;
    const char *names = NULL;
    for (size_t i = 0; i < MIN(table->absorbed.count, MOST_NAMED); i++) {
        const char *name = profile_row_words(arena, &table->absorbed.items[i]);
        names = names ? arena_format(arena, "%s, %s", names, name) : name;
    }
    if (names)
        LIST_ADD(arena, profile->notes,
                 arena_format(arena,
                              "\"(unknown region)\" includes %s%s, which could be identified only "
                              "while a thread waited.",
                              names, table->absorbed.count > MOST_NAMED ? " and others" : ""));
}

static void add_notes(struct profile *profile, const struct tally *tally)
{
    struct arena *arena = &profile->arena;
    bool too_few = profile->table.samples < MIN_SAMPLES, too_short = false;
    FOR_EACH (row, profile->table.rows)
        too_short |= row->withheld && !too_few;
    if (too_few)
        LIST_ADD(arena, profile->notes,
                 arena_format(arena,
                              "With fewer than %d samples the time is not split, and counts as "
                              "unknown. Profile for longer, or raise --rate.",
                              MIN_SAMPLES));
    if (too_short)
        LIST_ADD(arena, profile->notes,
                 "Some regions are very short, and ompstack had no CPU to itself, so it would see "
                 "threads wait for the one that it has displaced. Their time counts as unknown. "
                 "Leave one CPU free to have it split.");
    if (profile->table.has_unidentified)
        LIST_ADD(arena, profile->notes,
                 "Some of the time of \"(unknown region)\" may belong to the other regions, so no "
                 "gains are given for them.");
    note_absorbed(profile);
    if (profile->table.has_other_threads && profile->table.serial > 0)
        LIST_ADD(arena, profile->notes,
                 "Threads that are not OpenMP's were busy too, such as a BLAS library's, and are "
                 "not in the table. Serial code may already be parallel through them, so no limit "
                 "to scaling is given.");
    if (tally->has_cut_stacks)
        LIST_ADD(arena, profile->notes,
                 "There were too many different stacks to keep, so the later ones are cut. The "
                 "shares of the regions are whole.");
    FOR_EACH (note, tally->notes)
        LIST_ADD(arena, profile->notes, *note);
}

struct profile *profile_make(const struct tally *tally, numbers_t processes)
{
    struct profile *profile = allocate(1, sizeof *profile);
    struct arena *arena = &profile->arena;
    const struct profile_row **rows = allocate(tally->row_count + 1, sizeof(struct profile_row *));
    sources_t sources = find_sources(tally, processes);

    table_make(arena, &profile->table, sources.items, sources.count, rows);
    LIST_ALLOCATE(arena, profile->processes, sources.count);
    profile->stacks.items =
        arena_allocate(arena, 2 * tally->stack_count, sizeof(struct profile_stack));
    for (size_t i = 0; i < sources.count; i++) {
        make_process(arena, &profile->processes.items[i], &sources.items[i]);
        add_stacks(profile, &profile->processes.items[i], &sources.items[i], rows);
    }
    profile->process_balance = process_balance(profile);
    add_notes(profile, tally);
    profile_find(profile);

    free(sources.items);
    free(rows);
    return profile;
}
