/* SPDX-License-Identifier: MIT */
#include "details.h"

#include <math.h>

#include "util/hash.h"

enum { MAX_LINES = 10, MAX_LOCKS = 10, MIN_LATE_SAMPLES = 10, MIN_WORK_SAMPLES = 20 };

/* A thread is named as the late one if it is awaited in this part of the waits, */
#define MIN_LATE 0.75
/* and no other is in nearly as many. */
#define MIN_LEAD 0.1
/* A statement is run alone unless others are at work for this part of its time.  One that only ever
   has one thread may have more company, and beyond that is more likely a branch in a loop. */
#define MIN_COMPANY 0.03
#define MIN_COMPANY_OF_ONE 0.2

/* ---- Lines, locks and barriers ---- */

/* Sums by a key.  A line is kept as a lock of no kind. */
struct ranking {
    VECTOR(struct profile_lock) entries;
    struct map indexes;
};

static void rank(struct ranking *ranking, const struct site *site, const struct sampled_lock *lock,
                 double share)
{
    struct profile_lock entry = {.site = site->line};
    entry.site.share = share;
    uint64_t key = site->key;
    if (lock) {
        entry.kind = lock->kind;
        entry.name = lock->name;
        key = hash_text(hash_number(key, lock->kind), lock->name);
    }
    int32_t index = map_get_index(&ranking->indexes, key);
    if (index >= 0 && ranking->entries.items)
        ranking->entries.items[index].site.share += share;
    else
        map_put_index(&ranking->indexes, key, VECTOR_ADD(ranking->entries, entry));
}

static int by_falling_share(const void *a, const void *b)
{
    const struct profile_lock *first = a, *second = b;
    return COMPARE(second->site.share, first->site.share);
}

/* Sorts the entries, and hands them over to `arena`. */
static void ranking_finish(struct arena *arena, struct ranking *ranking, size_t most)
{
    struct profile_lock *items = ranking->entries.items;
    if (ranking->entries.count > 0)
        qsort(items, ranking->entries.count, sizeof *items, by_falling_share);
    ranking->entries.count = MIN(ranking->entries.count, most);
    ranking->entries.items = arena_duplicate(arena, items, ranking->entries.count, sizeof *items);
    free(items);
    map_clear(&ranking->indexes, NULL);
}

static void rank_barrier(struct ranking *ranking, const struct report_frame *directive,
                         double share)
{
    struct site site = {
        .line = {.function = directive->function, .file = directive->file, .line = directive->line},
        .key = hash_text(directive->line, directive->file)};
    rank(ranking, &site, NULL, share);
}

static void add_places(struct arena *arena, struct profile_row *row, const parts_t *parts,
                       double thread_seconds)
{
    struct ranking lines = {0}, locks = {0}, barriers = {0};
    FOR_EACH (part, *parts)
        for (size_t i = 0; !part->withheld && i < part->row->stacks.count; i++) {
            const struct stack_sums *stack = part->row->stacks.items[i];
            const struct site *site = &stack->site;
            if (stack->activity == ACTIVITY_LOCK)
                rank(&locks, site, stack->lock, stack->seconds / thread_seconds);
            else if (stack->activity == ACTIVITY_BARRIER && stack->barrier)
                rank_barrier(&barriers, stack->barrier,
                             stack->seconds * (1 - row_false_part(part->row)) / thread_seconds);
            else if (stack->activity == ACTIVITY_WORK && (site->line.function || site->line.call))
                rank(&lines, site, NULL, stack->seconds / thread_seconds);
        }
    ranking_finish(arena, &locks, MAX_LOCKS);
    row->locks.items = locks.entries.items;
    row->locks.count = locks.entries.count;
    ranking_finish(arena, &lines, MAX_LINES);
    FOR_EACH (entry, lines.entries)
        LIST_ADD(arena, row->lines, entry->site);
    ranking_finish(arena, &barriers, MAX_LINES);
    FOR_EACH (entry, barriers.entries)
        LIST_ADD(arena, row->barriers, entry->site);
}

/* ---- Members ---- */

/* The kernel does not say what a thread was doing when it lacked a CPU, so this takes its work to
   have suffered as much as the rest of its time awake. */
static double work_with_cpu(const struct thread_sums *thread, const struct profile_split *split)
{
    double awake = split->of[ACTIVITY_WORK] - split->asleep;
    return split->of[ACTIVITY_WORK]
           - awake * fraction(thread->queued, thread->running + thread->queued);
}

static void add_members(struct arena *arena, struct profile_row *row, const parts_t *parts,
                        double thread_seconds)
{
    size_t count = MIN((size_t)row->team_size, MAX_THREADS);
    double *work = allocate(count, sizeof *work);
    double *with_cpu = allocate(count, sizeof *with_cpu);
    double held_up = 0, wall = 0, most = 0, variance = 0;
    LIST_ALLOCATE(arena, row->members, count);
    FOR_EACH (part, *parts) {
        held_up += part->row->late_teams + part->row->undecided_teams;
        wall += part->row->wall;
        FOR_EACH (item, part->row->cells) {
            const struct cell *cell = *item;
            if (cell->number < 0 || (size_t)cell->number >= count)
                continue;
            struct profile_split split = cell_split(part->row, cell, false);
            work[cell->number] += split.of[ACTIVITY_WORK];
            variance += cell->work_variance / (double)count;
            with_cpu[cell->number] += work_with_cpu(cell->thread, &split);
            row->members.items[cell->number].late += cell->late;
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct profile_member *member = &row->members.items[i];
        member->number = (int32_t)i;
        member->work = work[i] / thread_seconds;
        member->late = fmin(fraction(member->late, held_up), 1);
        most = fmax(most, work[i]);
    }
    /* With few samples of work, chance alone makes one member the busiest by far. */
    if (most / wall * (double)row->samples >= MIN_WORK_SAMPLES) {
        row->balance = balance_of(work, count, variance);
        row->lateness.balance = balance_of(with_cpu, count, variance);
    }
    free(work);
    free(with_cpu);
}

static int32_t late_thread_of(const struct profile_row *row)
{
    const struct profile_member *latest = row->members.items;
    FOR_EACH (member, row->members)
        latest = member->late > latest->late ? member : latest;
    FOR_EACH (member, row->members)
        if (member != latest && member->late > latest->late - MIN_LEAD)
            return REPORT_NONE;
    return row->lateness.samples >= MIN_LATE_SAMPLES && latest->late >= MIN_LATE ? latest->number
                                                                                 : REPORT_NONE;
}

/* ---- What the late threads do ---- */

struct statement {
    double seconds;
    double in_company;
    double late;
    uint64_t numbers;
};

/* The late time in statements that only one thread runs at a time, as in `single` or `master`. */
static double late_alone(const parts_t *parts)
{
    VECTOR(struct statement) statements = {0};
    struct map indexes = {0};
    FOR_EACH (part, *parts)
        FOR_EACH (item, part->row->stacks) {
            const struct stack_sums *stack = *item;
            const struct site *site = &stack->site;
            uint64_t key = site->statement ? site->statement : site->key;
            if (stack->activity != ACTIVITY_WORK)
                continue;
            if (map_get_index(&indexes, key) < 0)
                map_put_index(&indexes, key, VECTOR_ADD(statements, (struct statement){0}));
            struct statement *statement = &statements.items[map_get_index(&indexes, key)];
            statement->seconds += stack->seconds;
            statement->in_company += stack->in_company;
            statement->late += stack->late;
            statement->numbers |= stack->numbers;
        }
    double late = 0;
    FOR_EACH (statement, statements)
        if (fraction(statement->in_company, statement->seconds)
            < (powerof2(statement->numbers) ? MIN_COMPANY_OF_ONE : MIN_COMPANY))
            late += statement->late;
    free(statements.items);
    map_clear(&indexes, NULL);
    return late;
}

/* The line of the innermost body in the stack, which says which loop or part of it that is. */
static void rank_statement(struct ranking *statements, const struct stack_sums *stack)
{
    FOR_EACH (item, stack->frames) {
        const struct report_frame *frame = *item;
        if (!frame->owner)
            continue;
        struct site site = {
            .line = {.function = frame->owner, .file = frame->file, .line = frame->line},
            .key = hash_text(frame->line, frame->file)};
        if (frame->line)
            rank(statements, &site, NULL, stack->late);
        return;
    }
}

/* Finishes the ranking, and gives its first line, with a share of `whole`. */
static struct profile_line first_line(struct arena *arena, struct ranking *ranking, double whole)
{
    ranking_finish(arena, ranking, 1);
    struct profile_line line =
        ranking->entries.count ? ranking->entries.items->site : (struct profile_line){0};
    line.share = fraction(line.share, whole);
    return line;
}

static void add_lateness(struct arena *arena, struct profile_row *row, const parts_t *parts,
                         double elapsed)
{
    struct profile_lateness *lateness = &row->lateness;
    struct ranking lines = {0}, statements = {0};
    double late = 0, in_tasks = 0, asleep = 0, in_mpi = 0, held_up = 0, dynamic = 0;
    double in_static_loop = 0, in_dynamic_loop = 0, in_single = 0;
    FOR_EACH (part, *parts) {
        lateness->samples += part->row->late_samples;
        lateness->wall += part->row->late_wall / elapsed;
        held_up += part->row->late_teams;
        lateness->undecided_samples += part->row->undecided_samples;
        lateness->undecided += part->row->undecided_wall / elapsed;
        in_static_loop += part->row->in_static_loop;
        in_dynamic_loop += part->row->in_dynamic_loop;
        in_single += part->row->in_single;
        dynamic += part->row->late_dynamic;
        in_tasks += part->row->late_tasks;
        FOR_EACH (item, part->row->stacks) {
            const struct stack_sums *stack = *item;
            const struct site *site = &stack->site;
            late += stack->late;
            in_mpi += stack->in_mpi ? stack->late : 0;
            asleep += stack->late_asleep;
            if (stack->late > 0) {
                rank(&lines, site, NULL, stack->late);
                rank_statement(&statements, stack);
            }
        }
    }
    lateness->dynamic = fraction(dynamic, held_up);
    lateness->tasks = fraction(in_tasks, held_up);
    lateness->alone = fraction(late_alone(parts), late);
    lateness->asleep = fraction(asleep, late);
    lateness->mpi = fraction(in_mpi, late);
    lateness->construct = in_static_loop > late / 2    ? LATE_STATIC_LOOP
                          : in_dynamic_loop > late / 2 ? LATE_DYNAMIC_LOOP
                          : in_single > late / 2       ? LATE_SINGLE
                                                       : LATE_WORK;
    lateness->line = first_line(arena, &lines, late);
    lateness->statement = first_line(arena, &statements, late);
}

void details_add(struct arena *arena, struct profile_row *row, const parts_t *parts,
                 double thread_seconds, double elapsed)
{
    add_places(arena, row, parts, thread_seconds);
    row->balance = row->lateness.balance = -1;
    row->late_thread = REPORT_NONE;
    /* Each member's work must be known, and must all be in this row. */
    bool has_members = row->team_size > 1 && !row->withheld && !row->has_nested
                       && row->split.of[ACTIVITY_UNKNOWN] < row->split.of[ACTIVITY_WORK] / 4;
    FOR_EACH (part, *parts)
        has_members &= part->row->kind == ROW_CONSTRUCT;
    if (!has_members)
        return;
    add_members(arena, row, parts, thread_seconds);
    add_lateness(arena, row, parts, elapsed);
    row->late_thread = late_thread_of(row);
}
