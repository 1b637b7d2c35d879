/* SPDX-License-Identifier: MIT */
#include "tally.h"

#include <math.h>
#include <string.h>

#include "sums.h"
#include "util/clock.h"
#include "util/hash.h"
#include "util/text.h"

/* By default libgomp spins for some milliseconds after a region, and that is as it should be. */
#define LONG_SERIAL_SECONDS 0.25

/* A team at one tick.  The counts are of threads. */
struct team_tick {
    struct row_sums *row;
    double members;
    double doing[ACTIVITY_COUNT];
    bool has_nested;
    bool is_shown_by_work; /* a working member's stack leads to the construct */
    bool has_stand_ins;    /* threads that count for others too */
};

struct tick {
    struct tally *tally;
    struct process_sums *process;
    const struct sample *sample;
    double seconds;
    struct team_tick *teams;
};

/* ---- Finding a sum, or making it ---- */

static struct row_sums *find_row(struct tally *tally, struct process_sums *process,
                                 enum row_kind kind, const struct sampled_construct *construct)
{
    /* One body is one row, whatever it is nested in.  No object has a kind's number for address. */
    uint64_t key = !construct        ? kind
                   : construct->body ? (uintptr_t)construct->body
                                     : (uintptr_t)construct;
    struct row_sums *row = map_get(&process->row_map, key);
    if (row)
        return row;
    if (construct && process->rows.count >= MAX_ROWS)
        return find_row(tally, process, ROW_OVERFLOW, NULL);
    row = arena_allocate(&process->arena, 1, sizeof *row);
    *row = (struct row_sums){.kind = kind, .index = tally->row_count++, .construct = construct};
    LIST_ADD(&process->arena, process->rows, row);
    map_put(&process->row_map, key, row);
    return row;
}

static struct thread_sums *find_thread(const struct tick *tick, report_lwp_t lwp)
{
    struct process_sums *process = tick->process;
    struct thread_sums *thread = map_get(&process->thread_map, lwp);
    if (thread)
        return thread;
    if (lwp && process->threads.count >= MAX_THREADS)
        return find_thread(tick, 0);
    thread = arena_allocate(&process->arena, 1, sizeof *thread);
    *thread =
        (struct thread_sums){.index = process->threads.count, .lwp = lwp, .number = REPORT_NONE};
    LIST_ADD(&process->arena, process->threads, thread);
    map_put(&process->thread_map, lwp, thread);
    return thread;
}

static struct cell *find_cell(const struct tick *tick, struct row_sums *row,
                              struct thread_sums *thread, int32_t number)
{
    struct tally *tally = tick->tally;
    uint64_t key = hash_number(hash_number(hash_number(0, row->index), thread->index), number);
    struct cell *cell = map_get(&tick->process->cell_map, key);
    if (cell)
        return cell;
    if (tally->cell_count >= MAX_CELLS && (thread->lwp || number >= 0))
        return find_cell(tick, row, find_thread(tick, 0), REPORT_NONE);
    cell = arena_allocate(&tick->process->arena, 1, sizeof *cell);
    *cell = (struct cell){.thread = thread, .number = number};
    tally->cell_count++;
    LIST_ADD(&tick->process->arena, row->cells, cell);
    map_put(&tick->process->cell_map, key, cell);
    return cell;
}

static uint64_t stack_key(const struct stack_sums *stack)
{
    const uint64_t parts[] = {stack->row->index, stack->activity,        stack->in_mpi,
                              stack->cut,        (uintptr_t)stack->lock, (uintptr_t)stack->barrier};
    uint64_t key = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        key = hash_number(key, parts[i]);
    FOR_EACH (frame, stack->frames)
        key = hash_number(key, (uintptr_t)*frame);
    return key;
}

static struct stack_sums *find_stack(const struct tick *tick, struct stack_sums wanted)
{
    struct tally *tally = tick->tally;
    uint64_t key = stack_key(&wanted);
    struct stack_sums *stack = map_get(&tick->process->stack_map, key);
    if (stack)
        return stack;
    bool is_full = tally->stack_count >= MAX_STACKS;
    bool is_short = tally->stack_count >= MAX_WHOLE_STACKS || tally->frame_count >= MAX_FRAMES;
    if (is_full ? wanted.frames.count || wanted.lock || wanted.barrier
                : is_short && wanted.frames.count > CUT_DEPTH) {
        wanted.frames.count = is_full ? 0 : CUT_DEPTH;
        wanted.lock = is_full ? NULL : wanted.lock;
        wanted.barrier = is_full ? NULL : wanted.barrier;
        wanted.cut = tally->has_cut_stacks = true;
        return find_stack(tick, wanted);
    }
    wanted.frames.items = arena_duplicate(&tick->process->arena, wanted.frames.items,
                                          wanted.frames.count, sizeof(const struct report_frame *));
    stack = arena_duplicate(&tick->process->arena, &wanted, 1, sizeof wanted);
    stack->site = site_of(stack->frames);
    tally->stack_count++;
    tally->frame_count += wanted.frames.count;
    LIST_ADD(&tick->process->arena, stack->row->stacks, stack);
    map_put(&tick->process->stack_map, key, stack);
    return stack;
}

/* ---- A tick ---- */

/* Whether half of the team or more waits at a barrier for the rest. */
static bool is_held_up(const struct team_tick *team)
{
    double waiting = team->doing[ACTIVITY_BARRIER];
    return !team->has_nested && team->doing[ACTIVITY_UNKNOWN] == 0 && waiting < team->members
           && 2 * waiting >= team->members;
}

static void count_members(const struct tick *tick)
{
    const struct sample *sample = tick->sample;
    for (size_t i = 0; i < sample->teams.count; i++) {
        const struct sampled_team *team = &sample->teams.items[i];
        tick->teams[i].row =
            find_row(tick->tally, tick->process, team->construct ? ROW_CONSTRUCT : ROW_UNKNOWN,
                     team->construct);
        if (team->parent >= 0)
            tick->teams[team->parent].has_nested = true;
    }
    FOR_EACH (thread, sample->threads) {
        if (thread->team < 0)
            continue;
        tick->teams[thread->team].members += thread->weight;
        tick->teams[thread->team].has_stand_ins |= thread->weight > 1;
        tick->teams[thread->team].is_shown_by_work |=
            thread->activity == ACTIVITY_WORK && thread->is_unwound;
        tick->teams[thread->team].doing[thread->activity] += thread->weight;
    }
}

/* Adds all the teams of one row, of which `first` is the first. */
static void add_teams(const struct tick *tick, size_t first)
{
    struct row_sums *row = tick->teams[first].row;
    double barrier = 0, loss = 0, lock = 0, scheduling = 0;
    bool held_up = false, brief = false, all_waiting = false, undecided = false,
         is_shown_by_work = false;
    double waiting = 0;
    for (size_t i = first; i < tick->sample->teams.count; i++) {
        const struct sampled_team *seen = &tick->sample->teams.items[i];
        const struct team_tick *team = &tick->teams[i];
        if (team->row != row)
            continue;
        row->team_size = MAX(row->team_size, seen->size);
        row->schedule = seen->schedule ? seen->schedule : row->schedule;
        row->has_nested |= team->has_nested;
        brief |= seen->brief;
        is_shown_by_work |= team->is_shown_by_work;
        row->barrier += team->doing[ACTIVITY_BARRIER] * tick->seconds;
        row->most_false_waiting += fmin(seconds_of(tick->sample->lag_ns) * seen->barrier_rate, 1)
                                   * MAX(seen->size - 1, 0) * tick->seconds;
        waiting += team->doing[ACTIVITY_BARRIER] + team->doing[ACTIVITY_LOCK]
                   + team->doing[ACTIVITY_SCHEDULING];
        if (!team->has_nested && team->doing[ACTIVITY_BARRIER] == team->members) {
            bool is_partial = team->has_stand_ins || lround(team->members) < seen->size;
            all_waiting |= !is_partial;
            undecided |= is_partial;
            row->undecided_teams += is_partial ? tick->seconds : 0;
        }

        /* What is not known may be any of the losses. */
        double size = MAX(seen->size, 1);
        double unknown = team->doing[ACTIVITY_UNKNOWN];
        barrier = fmax(barrier, (team->doing[ACTIVITY_BARRIER] + unknown) / size);
        loss = fmax(loss, (team->members - team->doing[ACTIVITY_WORK]) / size);
        lock = fmax(lock, team->doing[ACTIVITY_LOCK] + unknown);
        scheduling = fmax(scheduling, team->doing[ACTIVITY_SCHEDULING] + unknown);

        if (!is_held_up(team))
            continue;
        held_up = true;
        row->late_teams += tick->seconds;
        row->late_tasks += seen->has_tasks ? tick->seconds : 0;
        if (seen->schedule && !same_text(seen->schedule, schedule_name(SCHEDULE_STATIC)))
            row->late_dynamic += tick->seconds;
    }
    row->samples++;
    row->wall += tick->seconds;
    row->brief += brief ? tick->seconds : 0;
    row->all_waiting += all_waiting ? tick->seconds : 0;
    row->known_anyway += waiting == 0 || is_shown_by_work ? tick->seconds : 0;
    row->late_samples += held_up;
    row->late_wall += held_up ? tick->seconds : 0;
    row->undecided_samples += undecided && !held_up;
    row->undecided_wall += undecided && !held_up ? tick->seconds : 0;
    row->mean_barrier += barrier * tick->seconds;
    row->mean_loss += loss * tick->seconds;
    row->all_lock += lock * tick->seconds;
    row->all_scheduling += scheduling * tick->seconds;
}

static void add_rows(const struct tick *tick)
{
    struct map added = {0};
    for (size_t i = 0; i < tick->sample->teams.count; i++)
        if (map_add(&added, tick->teams[i].row->index))
            add_teams(tick, i);
    map_clear(&added, NULL);
    if (tick->sample->teams.count > 0) {
        tick->process->since_region = 0;
        return;
    }
    tick->process->rows.items[0]->samples++;
    tick->process->rows.items[0]->wall += tick->seconds;
    tick->process->since_region += tick->seconds;
    bool in_mpi = false, is_known = false, all_asleep = true;
    FOR_EACH (thread, tick->sample->threads) {
        in_mpi |= thread->in_mpi;
        all_asleep &= thread->asleep || thread->activity == ACTIVITY_IDLE;
        is_known |= thread->activity != ACTIVITY_UNKNOWN;
    }
    tick->process->unreadable += is_known ? 0 : tick->seconds;
    tick->process->serial_mpi += in_mpi ? tick->seconds : 0;
    tick->process->serial_asleep += all_asleep && !in_mpi ? tick->seconds : 0;
}

/* A worker that is left idle while its pool's owner runs a region is that region's loss. */
static struct row_sums *row_of(const struct tick *tick, const struct sampled_thread *thread)
{
    if (thread->team >= 0)
        return tick->teams[thread->team].row;
    for (size_t i = 0; thread->activity == ACTIVITY_IDLE && i < tick->sample->teams.count; i++) {
        const struct sampled_team *team = &tick->sample->teams.items[i];
        if (team->parent < 0 && team->primary == thread->owner)
            return tick->teams[i].row;
    }
    return tick->process->rows.items[0];
}

static void add_thread(const struct tick *tick, const struct sampled_thread *seen)
{
    struct process_sums *process = tick->process;
    const struct team_tick *team = seen->team >= 0 ? &tick->teams[seen->team] : NULL;
    struct row_sums *row = row_of(tick, seen);
    double seconds = tick->seconds * seen->weight;
    bool works = seen->activity == ACTIVITY_WORK;
    bool in_mpi = works && seen->in_mpi;
    bool is_late = team && is_held_up(team) && seen->activity != ACTIVITY_BARRIER;
    int32_t number = team && seen->number < MAX_THREADS ? seen->number : REPORT_NONE;

    struct thread_sums *thread = find_thread(tick, seen->lwp);
    if (team && thread->lwp
        && (thread->number < 0 || tick->sample->teams.items[seen->team].parent < 0))
        thread->number = seen->number;

    struct cell *cell = find_cell(tick, row, thread, number);
    cell->split.of[seen->activity] += seconds;
    cell->split.mpi += in_mpi ? seconds : 0;
    cell->split.asleep += works && !in_mpi && seen->asleep ? seconds : 0;
    cell->split.spinning += !works && seen->spinning ? seconds : 0;
    cell->work_variance += works && seen->weight > 1 ? seconds * (seconds - tick->seconds) : 0;
    if (is_late) {
        cell->late += seconds;
        row->in_static_loop += seen->construct == LATE_STATIC_LOOP ? seconds : 0;
        row->in_dynamic_loop += seen->construct == LATE_DYNAMIC_LOOP ? seconds : 0;
        row->in_single += seen->construct == LATE_SINGLE ? seconds : 0;
    }

    struct stack_sums *stack = find_stack(
        tick, (struct stack_sums){.row = row,
                                  .frames = seen->stack,
                                  .activity = seen->activity,
                                  .in_mpi = in_mpi,
                                  .barrier = seen->barrier,
                                  .lock = seen->activity == ACTIVITY_LOCK ? seen->lock : NULL});
    stack->seconds += seconds;
    stack->late += is_late ? seconds : 0;
    stack->late_asleep += is_late && works && !in_mpi && seen->asleep ? seconds : 0;
    stack->in_company += team && team->doing[ACTIVITY_WORK] > seen->weight ? seconds : 0;
    stack->numbers |= number >= 0 ? BIT(number % 64) : 0;

    if (seen->activity == ACTIVITY_IDLE && seen->spinning) {
        process->idle_spinning += seconds;
        process->long_spinning += process->since_region >= LONG_SERIAL_SECONDS ? seconds : 0;
    }
}

void tally_add(struct tally *tally, size_t index, const struct sample *sample)
{
    if (sample->weight_ns == 0 || sample->threads.count == 0)
        return;
    struct process_sums *process = tally->processes.items[index];
    struct tick tick = {.tally = tally,
                        .process = process,
                        .sample = sample,
                        .seconds = seconds_of(sample->weight_ns),
                        .teams = allocate(sample->teams.count + 1, sizeof *tick.teams)};
    count_members(&tick);
    add_rows(&tick);
    double threads = 0, awake = 0;
    FOR_EACH (thread, sample->threads) {
        add_thread(&tick, thread);
        threads += thread->weight;
        awake += thread->asleep ? 0 : thread->weight;
    }
    free(tick.teams);

    if (process->samples++ == 0)
        process->start = seconds_of(sample->time_ns) - tick.seconds;
    process->seconds += tick.seconds;
    process->end = fmax(seconds_of(sample->time_ns), process->start + process->seconds);
    process->delayed += sample->is_delayed ? tick.seconds : 0;
    weights_add(&process->ticks, tick.seconds);
    weights_add(&process->thread_ticks, tick.seconds * threads);
    process->most_threads = MAX(process->most_threads, (int32_t)lround(threads));
    process->spins_forever |= sample->spins_forever;
    if (process->usage.cpus.count && lround(awake) > (long)process->usage.cpus.count)
        process->crowded += tick.seconds;
    if (sample->unknown_reason)
        tally_add_note(tally, sample->unknown_reason);
    if (sample->disturbance)
        tally_add_note(tally, sample->disturbance);
}

/* ---- The tally ---- */

struct tally *tally_new(void)
{
    return allocate(1, sizeof(struct tally));
}

static void release_process(struct process_sums *process)
{
    map_clear(&process->row_map, NULL);
    map_clear(&process->thread_map, NULL);
    map_clear(&process->cell_map, NULL);
    map_clear(&process->stack_map, NULL);
    free(process->usage.last.items);
    free(process->usage.cpus.items);
    free(process->program);
    arena_release(&process->arena);
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    FOR_EACH (process, tally->processes)
        release_process(*process);
    arena_release(&tally->arena);
    free(tally);
}

void tally_replace_process(struct tally *tally, size_t index, int64_t pid)
{
    struct process_sums *process = tally->processes.items[index];
    FOR_EACH (row, process->rows) {
        tally->cell_count -= (*row)->cells.count;
        tally->stack_count -= (*row)->stacks.count;
        FOR_EACH (stack, (*row)->stacks)
            tally->frame_count -= (*stack)->frames.count;
    }
    release_process(process);
    *process = (struct process_sums){.pid = pid, .rank = REPORT_NONE};
    find_row(tally, process, ROW_SERIAL, NULL);
}

size_t tally_add_process(struct tally *tally, int64_t pid)
{
    struct process_sums *process = arena_allocate(&tally->arena, 1, sizeof *process);
    size_t index = LIST_ADD(&tally->arena, tally->processes, process);
    tally_replace_process(tally, index, pid);
    return index;
}

void tally_name_process(struct tally *tally, size_t index, const char *program, int64_t rank)
{
    struct process_sums *process = tally->processes.items[index];
    free(process->program);
    process->program = program ? text_copy(program) : NULL;
    process->rank = rank;
}

void tally_add_usage(struct tally *tally, size_t index, const struct usage *usage)
{
    usage_add(tally->processes.items[index], usage);
}

void tally_add_note(struct tally *tally, const char *sentence)
{
    if (tally->notes.count < MAX_NOTES
        && !text_is_among(sentence, tally->notes.items, tally->notes.count))
        LIST_ADD(&tally->arena, tally->notes, arena_copy(&tally->arena, sentence));
}
