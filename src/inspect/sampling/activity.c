/* A thread that waits is judged by the word that it waits on.  One that is in libgomp without
   waiting, such as one that wakes others or takes a task, is judged by the function that the
   program has called.
   SPDX-License-Identifier: MIT */
#include "activity.h"

#include <linux/futex.h>

#include "entries.h"
#include "inspect/snapshot/runtimes.h"
#include "locks.h"
#include "report/frames.h"
#include "util/hash.h"
#include "util/text.h"

enum { WORD_LIMIT = 4096 /* awaited ones that are remembered */, RECENT_TICKS = 8 };

/* On x86-64, the word on which it is waking other threads; else 0. */
static ompd_addr_t woken_word(const struct session *session, const struct seen_thread *thread)
{
    enum { X86_64_FUTEX = 202, RSI = 4, RDI = 5 };
    gompd_registers_t registers = {.size = sizeof registers};
    return thread->syscall == X86_64_FUTEX && same_text(session->architecture, "x86_64")
                   && ASK_HOST(session, get_registers, thread->lwp, &registers)
                   && ((int)registers.value[RSI] & FUTEX_CMD_MASK) == FUTEX_WAKE
               ? registers.value[RDI]
               : 0;
}

/* ---- Waits ---- */

static bool has_tasks(const struct tick *tick, const struct seen_thread *thread)
{
    return thread->region >= 0
           && tick->snapshot.regions.items[thread->region].info.tasks_unfinished > 0;
}

static enum activity activity_of_wait(enum wait_kind kind)
{
    if (kind == WAIT_BARRIER || kind == WAIT_TEAM_CHANGE)
        return ACTIVITY_BARRIER;
    if (wait_kind_has(kind, FOR_TASKS))
        return ACTIVITY_SCHEDULING;
    if (wait_kind_has(kind, FOR_LOCK) || kind == WAIT_ORDERED || kind == WAIT_DOACROSS
        || kind == WAIT_SYSTEM_LOCK)
        return ACTIVITY_LOCK;
    return ACTIVITY_UNKNOWN;
}

/* A word stands for its lock, or else for the activity of its waiters. */
static void remember_word(struct lore *lore, ompd_addr_t word, const struct sampled_thread *sampled)
{
    if (lore->words.count >= WORD_LIMIT)
        map_clear(&lore->words, NULL);
    if (sampled->lock)
        map_put(&lore->words, word, (void *)sampled->lock);
    else
        map_put_index(&lore->words, word, sampled->activity);
}

static bool recall_word(const struct lore *lore, ompd_addr_t word, struct sampled_thread *sampled)
{
    const void *known = word ? map_get(&lore->words, word) : NULL;
    if (!known)
        return false;
    bool is_lock = (uintptr_t)known > ACTIVITY_COUNT;
    sampled->activity = is_lock ? ACTIVITY_LOCK : (enum activity)map_get_index(&lore->words, word);
    sampled->lock = is_lock ? known : NULL;
    return true;
}

/* A call seldom shows which lock it takes, so those of one kind in one construct count as one. */
static uint64_t lock_key(const struct tick *tick, const struct seen_thread *thread,
                         enum wait_kind kind)
{
    return hash_number(
        kind, thread->region >= 0 ? tick->snapshot.regions.items[thread->region].info.function : 0);
}

static bool judge_by_wait(struct tick *tick, const struct seen_thread *thread,
                          struct sampled_thread *sampled)
{
    const struct report_thread *reported = reported_thread(&tick->snapshot, thread);
    if (!reported->wait)
        return false;
    if (reported->frames.count)
        locks_recognize(tick->snapshot.session, thread, reported);
    sampled->activity = activity_of_wait(reported->wait->kind);
    if (sampled->activity == ACTIVITY_UNKNOWN)
        return false;
    if (sampled->activity == ACTIVITY_LOCK) {
        sampled->lock = locks_awaited(tick, reported);
        map_put(&tick->lore->awaited, lock_key(tick, thread, reported->wait->kind),
                (void *)(uintptr_t)tick->number);
    }
    remember_word(tick->lore, reported->wait->address, sampled);
    return true;
}

/* ---- Code ---- */

/* An entry point takes or releases a free lock by itself, and leaves the rest to other functions.
   That is work, unless threads fight over the lock, which makes it many times slower.  A turn in an
   ordered loop has no such sign. */
static bool may_be_held_up(const struct tick *tick, const struct seen_thread *thread,
                           struct entry_call call)
{
    if (call.entry->lock == WAIT_ORDERED || call.entry->lock == WAIT_DOACROSS)
        return thread->region >= 0
               && tick->snapshot.regions.items[thread->region].info.team_size > 1;
    uint64_t awaited_at =
        (uintptr_t)map_get(&tick->lore->awaited, lock_key(tick, thread, call.entry->lock));
    return (awaited_at && tick->number - awaited_at <= RECENT_TICKS)
           || !entries_is_innermost(reported_thread(&tick->snapshot, thread), call.entry);
}

static void judge_in_runtime(struct tick *tick, const struct seen_thread *thread,
                             struct entry_call call, struct sampled_thread *sampled)
{
    sampled->activity = call.entry->activity;
    /* An entry point has no name if a body has left for it by a tail call. */
    if (sampled->activity == ACTIVITY_UNKNOWN || sampled->activity == ACTIVITY_LOCK)
        recall_word(tick->lore, woken_word(tick->snapshot.session, thread), sampled);
    if (call.entry->activity == ACTIVITY_LOCK && !may_be_held_up(tick, thread, call)) {
        sampled->activity = ACTIVITY_WORK;
        sampled->lock = NULL;
    } else if (call.entry->activity == ACTIVITY_LOCK && !sampled->lock) {
        sampled->activity = ACTIVITY_LOCK;
        sampled->lock = locks_of_call(tick, call);
    }
    /* Threads at a barrier take the team's tasks from its queue. */
    if (sampled->activity == ACTIVITY_BARRIER && has_tasks(tick, thread))
        sampled->activity = ACTIVITY_SCHEDULING;
}

static void judge_by_code(struct tick *tick, const struct seen_thread *thread,
                          struct sampled_thread *sampled)
{
    struct entry_call call = entries_find(tick->lore, reported_thread(&tick->snapshot, thread));
    if (call.entry) {
        judge_in_runtime(tick, thread, call, sampled);
        return;
    }
    /* Waking the next thread is part of what a contended lock costs. */
    struct sampled_thread woken = {0};
    recall_word(tick->lore, woken_word(tick->snapshot.session, thread), &woken);
    sampled->lock = woken.lock;
    sampled->activity = woken.lock ? ACTIVITY_LOCK : ACTIVITY_WORK;
}

static bool is_in_other_runtime(const struct session *session, const struct report_thread *thread)
{
    FOR_EACH (frame, thread->frames)
        if ((*frame)->runtime && runtimes_other_at(session, (*frame)->pc) >= 0)
            return true;
    return false;
}

static bool is_in_mpi(const struct session *session, const struct report_thread *thread)
{
    if (!session->mpi_library)
        return false;
    FOR_EACH (frame, thread->frames)
        if ((*frame)->origin == ORIGIN_MPI)
            return true;
    return frames_mpi_call(thread);
}

void activity_find(struct tick *tick, const struct seen_thread *thread,
                   struct sampled_thread *sampled)
{
    const struct session *session = tick->snapshot.session;
    const struct report_thread *reported = reported_thread(&tick->snapshot, thread);
    bool is_worker = thread->runtime >= 0 && thread->info.role != gompd_role_initial;
    if (is_worker && (thread->info.idle || thread->wait.kind == gompd_wait_dock)) {
        sampled->activity = thread->region >= 0 ? ACTIVITY_BARRIER : ACTIVITY_IDLE;
        /* It is in a spin loop, unless it has been woken and has no CPU yet. */
        sampled->spinning = !thread->asleep && thread->syscall < 0;
        return;
    }
    if (is_in_other_runtime(session, reported)) {
        tick->met_other_runtime = true;
        return;
    }
    sampled->spinning = thread->wait.spinning == 1;
    sampled->in_mpi = is_in_mpi(session, reported);
    if (!sampled->in_mpi && judge_by_wait(tick, thread, sampled))
        return;
    /* A thread without a stack may be spinning, except in serial code. */
    if (!sampled->in_mpi && reported->frames.count)
        judge_by_code(tick, thread, sampled);
    else if (sampled->in_mpi || (!is_worker && thread->info.level < 1))
        sampled->activity = ACTIVITY_WORK;
}
