/* SPDX-License-Identifier: MIT */
#include "contention.h"

#include "diagnose/rules/contention.h"
#include "inspect/libc/wait_calls.h"
#include "report/frames.h"
#include "util/text.h"

enum {
    MAX_LOCKS = 64,
    CHECKS_FOR_A_HANDOVER = 5, /* a lock that stays with one holder for so many is not contended */
    RESTART_SWITCHES = 1       /* a sleeper runs once after a stop, to go back to sleep */
};

/* The C library's own locks are told apart by their use, since a thread that is about to sleep on
   one, or has just been woken, shows no address. */
enum { KEY_NONE, KEY_RANDOM, KEY_ALLOCATOR, KEY_LIBRARY };

struct visitor {
    report_lwp_t lwp;
    uint64_t key;
    bool waits;
    bool is_blocked;
    bool sleeps;
    bool has_woken; /* since the stop */
    uint64_t pc;
    uint64_t switches;
};

struct counted_lock {
    uint64_t key; /* one of the above, or its address */
    struct report_contention facts;
    struct map threads;
};

typedef VECTOR(struct visitor) visitors_t;

struct lock_counts {
    struct arena arena;
    int32_t checks;
    VECTOR(struct counted_lock) locks;
    visitors_t latest;
    int64_t members; /* in the latest check */
};

struct lock_counts *contention_open(void)
{
    return allocate(1, sizeof(struct lock_counts));
}

void contention_close(struct lock_counts *counts)
{
    if (!counts)
        return;
    FOR_EACH (lock, counts->locks)
        map_clear(&lock->threads, NULL);
    free(counts->locks.items);
    free(counts->latest.items);
    arena_release(&counts->arena);
    free(counts);
}

/* ---- One thread ---- */

/* The outermost function of the system's libraries at the top of its stack, or NULL. */
static const char *system_call_of(const struct report_thread *thread)
{
    const char *call = NULL;
    FOR_EACH (frame, thread->frames) {
        if ((*frame)->origin != ORIGIN_SYSTEM || (*frame)->is_signal_frame)
            break;
        call = (*frame)->function ? (*frame)->function : call;
    }
    return call;
}

static bool waits_for_lock(const struct report_thread *thread)
{
    return (thread_wait_has(thread, FOR_LOCK) && !thread_waits(thread, WAIT_GIL))
           || thread_waits(thread, WAIT_SYSTEM_LOCK);
}

/* glibc goes to these functions only when a lock has waiters. */
static bool is_in_slow_path(const struct report_thread *thread)
{
    return frames_find(thread, "lll_lock_wa") != NULL;
}

static uint64_t key_of(const struct report_thread *thread)
{
    const char *call = system_call_of(thread);
    if (call_draws_random_numbers(call))
        return KEY_RANDOM;
    /* A wait with a time limit wakes without the lock changing hands. */
    if ((!waits_for_lock(thread) && !is_in_slow_path(thread))
        || (thread->wait && thread->wait->timed))
        return KEY_NONE;
    const struct wait_call *known = wait_calls_find(thread);
    if (known && known->kind == WAIT_ALLOCATOR)
        return KEY_ALLOCATOR;
    bool is_programs =
        waits_for_lock(thread)
            ? !thread_waits(thread, WAIT_SYSTEM_LOCK) && !thread_waits(thread, WAIT_STDIO)
            : call && text_matches(call, "*@(pthread|gfortran)_*");
    return !is_programs ? KEY_LIBRARY : thread->wait ? thread->wait->address : KEY_NONE;
}

static uint64_t switches_of(const struct session *session, report_lwp_t lwp)
{
    inspect_thread_details_t details = {0};
    return ASK_HOST(session, get_thread_details, lwp, &details) ? details.switches : 0;
}

/* ---- One lock ---- */

static struct counted_lock *find_lock(struct lock_counts *counts, uint64_t key)
{
    FOR_EACH (lock, counts->locks)
        if (lock->key == key)
            return lock;
    if (counts->locks.count == MAX_LOCKS) {
        /* Among many locks that were each seen once, a busy one must still find room. */
        FOR_EACH (lock, counts->locks)
            if (lock->facts.checks_waiting == 1 && counts->checks > 1) {
                map_clear(&lock->threads, NULL);
                *lock = (struct counted_lock){.key = key};
                return lock;
            }
        return NULL;
    }
    VECTOR_ADD(counts->locks, (struct counted_lock){.key = key});
    return &counts->locks.items[counts->locks.count - 1];
}

/* The first thread names it, unless a later one is in a wait that says more. */
static void name_lock(struct lock_counts *counts, struct counted_lock *lock,
                      const struct report_thread *thread)
{
    struct report_contention *facts = &lock->facts;
    bool says_more = waits_for_lock(thread) && !thread_waits(thread, WAIT_SYSTEM_LOCK);
    if (facts->description || (facts->threads.count && !says_more))
        return;
    const struct report_frame *site =
        thread->wait && thread->wait->site ? thread->wait->site : frames_top(thread);
    facts->kind = says_more                    ? thread->wait->kind
                  : lock->key == KEY_ALLOCATOR ? WAIT_ALLOCATOR
                  : lock->key > KEY_LIBRARY    ? WAIT_MUTEX
                                               : WAIT_SYSTEM_LOCK;
    facts->description = says_more ? arena_copy(&counts->arena, thread->wait->description) : NULL;
    facts->call =
        lock->key <= KEY_LIBRARY ? arena_copy(&counts->arena, system_call_of(thread)) : NULL;
    facts->function = site ? arena_copy(&counts->arena, frame_function(site)) : NULL;
    facts->file = site ? arena_copy(&counts->arena, site->file) : NULL;
    facts->line = site ? site->line : 0;
}

/* rand runs under its lock, so all but one of the threads in it wait, wherever they are. */
static int64_t count_waiters(const visitors_t *visitors, uint64_t key)
{
    int64_t present = 0;
    int64_t waiting = 0;
    FOR_EACH (visitor, *visitors) {
        present += visitor->key == key;
        waiting += visitor->key == key && visitor->waits;
    }
    return MAX(waiting, present - 1);
}

/* A thread that is on its way to wait for the first time shows nothing. */
static bool has_had_a_turn(const struct visitor *before, const struct visitor *now)
{
    if (!now || before->has_woken)
        return true;
    return !now->is_blocked && (before->is_blocked || before->pc != now->pc);
}

static bool has_changed_hands(const visitors_t *before, const visitors_t *now, uint64_t key)
{
    struct map present = {0};
    bool changed = false;
    FOR_EACH (visitor, *now)
        if (visitor->key == key)
            map_put(&present, visitor->lwp, visitor);
    FOR_EACH (visitor, *before)
        changed |= visitor->key == key && has_had_a_turn(visitor, map_get(&present, visitor->lwp));
    map_clear(&present, NULL);
    return changed;
}

static void add_check(struct lock_counts *counts, const visitors_t *visitors)
{
    counts->checks++;
    FOR_EACH (lock, counts->locks) {
        int64_t waiters = count_waiters(visitors, lock->key);
        lock->facts.waiters += waiters;
        lock->facts.checks_waiting += waiters > 0;
        lock->facts.members += waiters > 0 ? counts->members : 0;
        lock->facts.handovers += has_changed_hands(&counts->latest, visitors, lock->key);
    }
}

/* ---- All of them ---- */

void contention_count(struct lock_counts *counts, const struct session *session,
                      const struct report *report)
{
    visitors_t visitors = {0};
    counts->members = 0;
    FOR_EACH (thread, report->threads) {
        if (!thread_in_team(report, thread))
            continue;
        counts->members++;
        uint64_t key = key_of(thread);
        struct counted_lock *lock = key == KEY_NONE ? NULL : find_lock(counts, key);
        if (!lock)
            continue;
        name_lock(counts, lock, thread);
        if (map_add(&lock->threads, thread->lwp))
            LIST_ADD(&counts->arena, lock->facts.threads, thread->lwp);
        bool sleeps = thread->blocked && thread->wait && !thread->wait->spinning;
        VECTOR_ADD(visitors,
                   (struct visitor){.lwp = thread->lwp,
                                    .key = key,
                                    .waits = waits_for_lock(thread) || is_in_slow_path(thread),
                                    .is_blocked = thread->blocked,
                                    .sleeps = sleeps,
                                    .pc = thread->frames.count ? thread->frames.items[0]->pc : 0,
                                    .switches = sleeps ? switches_of(session, thread->lwp) : 0});
    }
    add_check(counts, &visitors);
    free(counts->latest.items);
    counts->latest = visitors;
}

/* A holder that takes the lock straight back leaves the same waiters, but each release wakes
   one. */
void contention_note_wakeups(struct lock_counts *counts, const struct session *session)
{
    FOR_EACH (visitor, counts->latest)
        visitor->has_woken |=
            visitor->sleeps
            && switches_of(session, visitor->lwp) - visitor->switches > RESTART_SWITCHES;
}

bool contention_count_sleepers(struct lock_counts *counts, const struct session *session)
{
    contention_note_wakeups(counts, session);
    bool all_sleep = counts->latest.count > 0;
    FOR_EACH (visitor, counts->latest)
        all_sleep &= visitor->sleeps && !visitor->has_woken;
    if (all_sleep)
        add_check(counts, &counts->latest);
    return all_sleep;
}

bool contention_is_open(const struct lock_counts *counts)
{
    FOR_EACH (lock, counts->locks) {
        const struct report_contention *facts = &lock->facts;
        bool is_often_awaited =
            facts->checks_waiting && 2 * facts->checks_waiting >= counts->checks;
        if (is_often_awaited && counts->checks < CONTENTION_CHECKS
            && (facts->handovers || counts->checks < CHECKS_FOR_A_HANDOVER))
            return true;
    }
    return false;
}

void contention_describe(const struct lock_counts *counts, struct report *report)
{
    FOR_EACH (lock, counts->locks) {
        struct report_contention facts = lock->facts;
        if (facts.checks_waiting < 2)
            continue;
        facts.checks = counts->checks;
        facts.description = report_copy(report, facts.description);
        facts.call = report_copy(report, facts.call);
        facts.function = report_copy(report, facts.function);
        facts.file = report_copy(report, facts.file);
        facts.threads.items = arena_duplicate(&report->arena, facts.threads.items,
                                              facts.threads.count, sizeof *facts.threads.items);
        LIST_ADD(&report->arena, report->contention, facts);
    }
}
