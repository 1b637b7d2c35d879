/* SPDX-License-Identifier: MIT */
#include "ticker.h"

#include <errno.h>
#include <string.h>

#include "image.h"
#include "interrupter.h"
#include "own_scheduling.h"
#include "refusal.h"
#include "roster.h"
#include "syscalls.h"
#include "target/host.h"
#include "target/unwind/unwind.h"
#include "util/clock.h"
#include "util/hash.h"
#include "working_set.h"

#define REFRESH_INTERVAL NS_PER_SECOND
/* How long a thread is left alone after it was seen in a call that a stop could cut short.
   It doubles with each that has been, so that even a long profile cuts few. */
#define SPARING_TIME NS_PER_SECOND

enum {
    REFRESH_SHARE = 500, /* routine readings of the mappings take one part in so many of the time */
    URGENT_REFRESH_SHARE = 10,
    STACK_BELOW = 128,  /* the red zone */
    STACK_ABOVE = 8192, /* is copied in any case; the working set has the rest */
    SEED_SIZE = 16,
    CUT_SLEEP_LIMIT = 4096,
    STEADY_CAPTURES = 50, /* after which the threads are chosen ahead of time */
    REFUSAL_LIMIT = 8,
    DOUBLING_LIMIT = 20
};

struct ticker {
    struct live *live;
    enum stopping stopping;
    struct chooser chooser;
    struct roster roster;
    struct working_set memory;
    struct interrupter *interrupter;
    struct map cut_sleeps; /* the places where /proc shows too few registers to unwind */
    uint64_t seed_address; /* of the random bytes that the kernel gives each new program */
    uint8_t seed[SEED_SIZE];
    uint64_t refreshes;
    uint64_t refreshed_at;
    uint64_t refresh_cost;
    size_t most_threads; /* at any refresh: the first workers come with libgomp */
    bool main_has_ended;
    bool has_stopped_any;
    uint64_t steady_captures; /* in a row, with the same threads */
    unsigned refusals;        /* ticks in a row */

    /* Of the capture under way. */
    uint64_t now;
    VECTOR(struct thread *) examined;
    bool is_listed;
    bool has_spared;
    bool has_cut_transfer;
    bool is_copied;
    uint64_t halted_at;
    uint64_t copied_at;
    pid_t refused; /* a thread that could not be traced */
    int error;
};

static uint64_t sp_of(const struct ticker *ticker, const struct thread *thread)
{
    return thread->registers.general.value[ticker->live->target.arch->sp];
}

static uint64_t place_of(const struct ticker *ticker, const struct thread *thread)
{
    return hash_number(thread->registers.general.pc, sp_of(ticker, thread));
}

static void spare(const struct ticker *ticker, struct roster_entry *entry)
{
    entry->spared_until = ticker->now + (SPARING_TIME << MIN(entry->cut_transfers, DOUBLING_LIMIT));
}

/* /proc does not show the call of a thread that is on a CPU, so the first cannot be foreseen. */
static void notice_cut_transfers(struct ticker *ticker)
{
    FOR_EACH (each, ticker->examined) {
        const struct thread *thread = *each;
        if (thread->flags || !thread->registers.general.size
            || !syscalls_seem_cut_short(ticker->live, thread))
            continue;
        struct roster_entry *entry = roster_find(&ticker->roster, thread->lwp);
        spare(ticker, entry);
        entry->cut_transfers++;
        ticker->has_cut_transfer = true;
    }
}

/* Gives whether it should be stopped. */
static bool read_from_proc(struct ticker *ticker, struct thread *thread)
{
    struct roster_entry *entry = roster_find(&ticker->roster, thread->lwp);
    thread->registers.general.size = 0;
    enum proc_sight sight = roster_read_registers(&ticker->roster, entry, &thread->registers);
    thread->flags = sight == PROC_ASLEEP ? INSPECT_THREAD_ASLEEP
                    : sight == PROC_GONE ? INSPECT_THREAD_EXITED
                                         : 0;
    if (sight == PROC_ASLEEP && syscalls_may_be_cut_short(ticker->live, thread))
        spare(ticker, entry);
    if (ticker->stopping != STOPPING_ALLOWED)
        return false;
    if (sight == PROC_ASLEEP)
        return syscalls_sleep_through_stop(ticker->live, thread)
               && map_get(&ticker->cut_sleeps, place_of(ticker, thread));
    if (sight != PROC_RUNNING)
        return false;
    bool is_spared = ticker->now < entry->spared_until;
    ticker->has_spared |= is_spared;
    return !is_spared;
}

static void seize_if_needed(struct ticker *ticker, struct thread *thread)
{
    if (!read_from_proc(ticker, thread))
        return;
    int error = interrupter_seize(ticker->interrupter, thread);
    if (error) {
        ticker->error = error;
        ticker->refused = (pid_t)thread->lwp;
    }
    ticker->has_stopped_any |= !error;
    thread->flags |= error ? 0 : INSPECT_THREAD_NOT_STOPPED; /* until it has */
}

static void list_chosen(struct ticker *ticker)
{
    bool are_new = roster_update(&ticker->roster);
    ticker->steady_captures = are_new ? 0 : ticker->steady_captures + 1;
    const inspect_choice_t *choices;
    size_t count =
        ticker->chooser.choose(ticker->chooser.data, &ticker->roster.lwps, are_new, &choices);
    struct target *target = &ticker->live->target;
    target_forget_threads(target);
    for (size_t i = 0; i < count; i++)
        VECTOR_ADD(target->threads,
                   (struct thread){.lwp = choices[i].lwp,
                                   .inner_lwp = roster_inner_lwp(&ticker->roster, choices[i].lwp)});
    VECTOR_SORT(target->threads);
    ticker->examined.count = 0;
    for (size_t i = 0; i < count; i++)
        if (choices[i].wants_registers)
            VECTOR_ADD(ticker->examined, target_thread(target, choices[i].lwp));
}

/* A sleeper may have been woken by a thread that was stopped after it was read. */
static void choose(void *data)
{
    struct ticker *ticker = data;
    ticker->now = clock_ns();
    if (!ticker->is_listed)
        list_chosen(ticker);
    FOR_EACH (thread, ticker->examined)
        seize_if_needed(ticker, *thread);
    bool has_seized = interrupter_stop_seized(ticker->interrupter);
    ticker->halted_at = clock_ns();
    if (!has_seized)
        return;
    FOR_EACH (thread, ticker->examined)
        if ((*thread)->flags == INSPECT_THREAD_ASLEEP)
            seize_if_needed(ticker, *thread);
    interrupter_stop_seized(ticker->interrupter);
}

static void want_stack(struct ticker *ticker, const struct thread *thread)
{
    uint64_t sp = sp_of(ticker, thread);
    const struct mapping *stack = target_mapping(&ticker->live->target, sp);
    working_set_want(&ticker->memory, sp - STACK_BELOW,
                     stack ? MIN(stack->end, sp + STACK_ABOVE) : sp + STACK_ABOVE);
    /* libgomp's record of the thread lies just before its descriptor. */
    uint64_t descriptor = thread->registers.thread_pointer;
    if (descriptor)
        working_set_want(&ticker->memory, descriptor - PAGE_BYTES / 2, descriptor + 1);
}

static void copy(void *data, struct thread *const *stopped, size_t count)
{
    struct ticker *ticker = data;
    for (size_t i = 0; i < count; i++) {
        stopped[i]->flags &= ~(uint64_t)INSPECT_THREAD_NOT_STOPPED;
        want_stack(ticker, stopped[i]);
    }
    FOR_EACH (thread, ticker->examined)
        if (!ticker->is_copied && (*thread)->flags == INSPECT_THREAD_ASLEEP)
            want_stack(ticker, *thread);
    working_set_copy(&ticker->memory);
    ticker->is_copied = true;
    ticker->copied_at = clock_ns();
}

/* A debugger may come and go, and meanwhile the threads that it traces are not known.  It may have
   gone again before it is looked for, so only a run of refusals counts. */
static bool check_permission(struct ticker *ticker, struct failure *failure)
{
    pid_t pid = ticker->live->pid;
    struct proc_status status;
    bool is_refused = ticker->error && ticker->error != ESRCH && !ticker->has_stopped_any
                      && proc_read_status(pid, ticker->refused, &status) && !status.tracer;
    ticker->refusals = is_refused ? ticker->refusals + 1 : 0;
    return ticker->refusals < REFUSAL_LIMIT
           || refusal_explain(pid, ticker->refused, ticker->error, failure);
}

static bool is_suspended(const struct ticker *ticker)
{
    pid_t sleeper = 0;
    FOR_EACH (thread, ticker->examined) {
        if (!((*thread)->flags & (INSPECT_THREAD_ASLEEP | INSPECT_THREAD_EXITED)))
            return false;
        sleeper = (*thread)->flags & INSPECT_THREAD_ASLEEP ? (pid_t)(*thread)->lwp : sleeper;
    }
    struct proc_stat stat;
    return sleeper && proc_read_stat(ticker->live->pid, sleeper, &stat)
           && (stat.state == 'T' || stat.state == 't');
}

/* A thread may end instead of stopping.  Gives whether the main one has just done so: then all are
   most likely on their way out. */
static bool notice_ends(struct ticker *ticker)
{
    bool was_alive = !ticker->main_has_ended;
    FOR_EACH (each, ticker->examined) {
        struct thread *thread = *each;
        struct proc_stat stat;
        if (thread->flags & INSPECT_THREAD_NOT_STOPPED
            && (!proc_read_stat(ticker->live->pid, (pid_t)thread->lwp, &stat)
                || proc_has_ended(&stat)))
            thread->flags = INSPECT_THREAD_EXITED;
        ticker->main_has_ended |=
            (pid_t)thread->lwp == ticker->live->pid && thread->flags & INSPECT_THREAD_EXITED;
    }
    return was_alive && ticker->main_has_ended;
}

static bool is_replaced(struct ticker *ticker)
{
    uint8_t seed[SEED_SIZE];
    return !reader_get(&ticker->live->target.source, ticker->seed_address, sizeof seed, seed)
           || memcmp(seed, ticker->seed, sizeof seed) != 0;
}

static void refresh_modules(struct ticker *ticker)
{
    struct live *live = ticker->live;
    struct reader copied = live->target.source;
    uint64_t start = clock_ns();
    size_t count = live->target.modules.count;
    live->target.source = (struct reader){image_read, live};
    if (image_update(live))
        target_finish_modules(&live->target);
    /* It traces the threads at the program's exit, and fails if another tracer is there. */
    uint64_t address;
    if (live->target.modules.count != count
        && target_find_symbol(&live->target, "__lsan_do_leak_check", NULL, &address))
        ticker->stopping = STOPPING_UNSAFE;
    live->target.source = copied;
    ticker->most_threads = MAX(ticker->most_threads, ticker->roster.lwps.count);
    ticker->refreshes++;
    ticker->refreshed_at = clock_ns();
    ticker->refresh_cost = ticker->refreshed_at - start;
}

static bool is_refresh_due(const struct ticker *ticker, uint64_t share, uint64_t interval)
{
    return ticker->now > ticker->refreshed_at + MAX(ticker->refresh_cost * share, interval);
}

/* Gives whether a stack ends in memory that was not there when the mappings were last read. */
static bool unwind_all(struct ticker *ticker)
{
    struct target *target = &ticker->live->target;
    bool has_strayed = false;
    FOR_EACH (each, ticker->examined) {
        struct thread *thread = *each;
        thread->unwound = false;
        thread->frames.count = 0;
        if (!thread->registers.general.size)
            continue;
        unwind_thread(target, thread);
        if (!thread->frames_cut || !thread->frames.count)
            continue;
        const struct mapping *last = target_mapping(target, VECTOR_END(thread->frames)[-1].pc);
        has_strayed |= !last || !(last->access & PF_X);
        if (ticker->cut_sleeps.count == CUT_SLEEP_LIMIT)
            map_clear(&ticker->cut_sleeps, NULL);
        if (thread->flags & INSPECT_THREAD_ASLEEP)
            map_add(&ticker->cut_sleeps, place_of(ticker, thread));
    }
    return has_strayed;
}

/* Its code would get the names of the library that was there before. */
static bool has_met_unloaded_module(struct ticker *ticker)
{
    struct map checked = {0};
    bool is_unloaded = false;
    FOR_EACH (thread, ticker->examined)
        FOR_EACH (frame, (*thread)->frames) {
            const struct module *module = target_module(&ticker->live->target, frame->pc);
            if (module && map_add(&checked, (uintptr_t)module))
                is_unloaded |= !image_has_module(ticker->live, module);
        }
    map_clear(&checked, NULL);
    return is_unloaded;
}

enum capture ticker_capture(struct ticker *ticker, uint64_t time, struct failure *failure)
{
    struct target *target = &ticker->live->target;
    ticker->has_spared = ticker->has_cut_transfer = ticker->is_copied = false;
    ticker->error = 0;
    working_set_begin(&ticker->memory);
    /* Once the time has come, the threads run on for as long as it takes to stop them. */
    ticker->is_listed = ticker->steady_captures >= STEADY_CAPTURES;
    if (ticker->is_listed)
        list_chosen(ticker);
    if (ticker->stopping != STOPPING_ALLOWED) {
        sleep_ns(time - MIN(clock_ns(), time));
        choose(ticker);
    } else if (!interrupter_run(ticker->interrupter, time, failure)) {
        return CAPTURE_FAILED;
    }
    if (!ticker->is_copied)
        copy(ticker, NULL, 0);
    if (is_replaced(ticker))
        return CAPTURE_REPLACED;
    if (!check_permission(ticker, failure))
        return CAPTURE_FAILED;
    if (notice_ends(ticker) || is_suspended(ticker))
        return CAPTURE_EMPTY;
    notice_cut_transfers(ticker);
    FOR_EACH (thread, ticker->examined)
        syscalls_tidy_registers(target, &(*thread)->registers.general);
    bool has_news = unwind_all(ticker) || ticker->roster.lwps.count > ticker->most_threads;
    bool is_due = has_news ? is_refresh_due(ticker, URGENT_REFRESH_SHARE, 0)
                           : is_refresh_due(ticker, REFRESH_SHARE, REFRESH_INTERVAL);
    if (is_due || has_met_unloaded_module(ticker)) {
        refresh_modules(ticker);
        unwind_all(ticker);
    }
    return CAPTURE_TAKEN;
}

struct capture_facts ticker_facts(const struct ticker *ticker)
{
    return (struct capture_facts){
        ticker->now,      ticker->halted_at,  ticker->copied_at,       ticker->refreshes,
        ticker->stopping, ticker->has_spared, ticker->has_cut_transfer};
}

void ticker_read_afresh(struct ticker *ticker)
{
    working_set_forget_copies(&ticker->memory);
}

inspect_host_t ticker_host(struct ticker *ticker)
{
    return target_host(&ticker->live->target);
}

struct ticker *ticker_open(struct live *live, bool may_stop, struct chooser chooser)
{
    struct target *target = &live->target;
    struct ticker *ticker = allocate(1, sizeof *ticker);
    own_scheduling_shorten_turns();
    ticker->roster.live = ticker->memory.live = ticker->live = live;
    ticker->chooser = chooser;
    ticker->stopping = may_stop ? STOPPING_ALLOWED : STOPPING_FORBIDDEN;
    ticker->interrupter = interrupter_new(target, (struct interruption){choose, copy, ticker});
    ticker->seed_address =
        target_auxv_value(target, (uint8_t *)live->auxv, live->auxv_size, AT_RANDOM);
    image_read(live, ticker->seed_address, sizeof ticker->seed, ticker->seed);
    target->source = (struct reader){working_set_read, &ticker->memory};
    refresh_modules(ticker);
    ticker->refresh_cost = 0; /* the first opens every file */
    return ticker;
}

void ticker_close(struct ticker *ticker)
{
    ticker->live->target.source = (struct reader){image_read, ticker->live};
    interrupter_free(ticker->interrupter);
    working_set_release(&ticker->memory);
    roster_release(&ticker->roster);
    map_clear(&ticker->cut_sleeps, NULL);
    free(ticker->examined.items);
    free(ticker);
}
