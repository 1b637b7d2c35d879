/* SPDX-License-Identifier: MIT */
#include "locks.h"

#include "library_waits.h"
#include "util/text.h"

enum { MAX_CYCLE_LINES = 16, MAX_WAITS_IN_MESSAGE = 8, MAX_LOCKS_SHOWN = 8 };

static const char *say_lock(const struct report_wait *wait)
{
    if (wait->kind == WAIT_CRITICAL && same_text(wait->name, "critical"))
        return "the unnamed critical section";
    if (wait->name)
        return wait->name;
    return wait->kind == WAIT_CRITICAL ? "a critical section" : "a lock";
}

/* ", taken in g at x.c:4", as far as that is known. */
static const char *say_taken(struct report *report, const struct report_wait *wait, char separator)
{
    const char *place = say_held_from(report, wait);
    return wait->held_from ? SAY("%c taken%s", separator, place) : place;
}

/* "thread 1 waits for lock b in f at x.c:9, held by thread 2, taken in g at x.c:4". */
static const char *say_link(struct report *report, const struct report_thread *thread,
                            const struct report_thread *next)
{
    const char *start = SAY("%s %s", say_thread(report, thread), say_doing(report, thread, 1));
    const char *other = next == thread ? "itself" : say_thread(report, next);
    if (!thread_wait_has(thread, FOR_LOCK))
        return SAY("%s, for %s", start, other);
    return SAY("%s, held by %s%s", start, other, say_taken(report, thread->wait, ','));
}

static const char *cycle_remedy(const threads_t *cycle)
{
    size_t locks = 0;
    FOR_EACH (thread, *cycle)
        locks += thread_wait_has(*thread, FOR_LOCK);
    if (locks == 0)
        return "One of these threads must not wait for the other here.";
    if (locks < cycle->count)
        return "Release the lock before waiting for other threads: do not hold one across a "
               "barrier, a taskwait, an ordered region or a join.";
    if (locks > 1)
        return "Take the locks in the same order in every thread.";
    if (thread_waits(cycle->items[0], WAIT_CRITICAL))
        return "A critical section cannot be entered again from inside. Give the inner one another "
               "name, or use a nest lock.";
    if (thread_waits(cycle->items[0], WAIT_LOCK))
        return "Unset the lock on every path before setting it again, or make it a nest lock.";
    return "Release it before taking it again: a nest lock belongs to one task, and a pthread "
           "mutex is not recursive by default.";
}

void word_wait_cycle(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const threads_t *cycle = &finding->threads;
    const struct report_thread *first = cycle->items[0];
    const char *who = say_threads(report, cycle);
    const char *summary = cycle->count == 1 ? SAY("%s waits for %s, which it holds itself", who,
                                                  say_lock(first->wait))
                                            : SAY("%s wait for each other", who);
    const char *way_out = "";
    if (finding->reason == REASON_CANCELLING)
        way_out = " Another member could still end this by cancelling the region.";
    else if (finding->reason == REASON_NON_OWNER)
        way_out = " Only a thread that unsets a lock that it does not hold, which is forbidden but "
                  "works, could end this.";
    if (finding->reason == REASON_PLAIN || report->verdict == VERDICT_STALLED)
        wording->headline = summary;

    /* The message stands alone, for scripts that show nothing else. */
    const char *waits = "";
    for (size_t i = 0; cycle->count > 1 && i < MIN(cycle->count, MAX_WAITS_IN_MESSAGE); i++)
        waits = SAY("%s%c %s %s", waits, i ? ',' : ':', say_thread(report, cycle->items[i]),
                    say_wait(cycle->items[i]));
    if (cycle->count > MAX_WAITS_IN_MESSAGE)
        waits = SAY("%s, and %zu more", waits, cycle->count - MAX_WAITS_IN_MESSAGE);
    wording->message = SAY("%s%s.%s", summary, waits, way_out);
    for (size_t i = 0; i < MIN(cycle->count, MAX_CYCLE_LINES); i++)
        show_line(wording, say_link(report, cycle->items[i], cycle->items[(i + 1) % cycle->count]));
    show_threads(wording, &finding->waiters);
    wording->remedy = library_remedy(cycle) ? library_remedy(cycle) : cycle_remedy(cycle);
}

/* Gives a line on who holds the lock that `waiter` waits for, or NULL. */
typedef const char *holder_line_t(struct report *report, const struct report_thread *waiter);

static const char *say_holder(struct report *report, const struct report_thread *waiter)
{
    const struct report_thread *holder = thread_holder(report, waiter);
    if (!holder || !thread_wait_has(waiter, FOR_LOCK))
        return NULL;
    return SAY("%s is held by %s%s", say_lock(waiter->wait), say_thread(report, holder),
               say_taken(report, waiter->wait, ','));
}

static const char *say_holder_in_full(struct report *report, const struct report_thread *waiter)
{
    const struct report_wait *wait = waiter->wait;
    const struct report_thread *holder = thread_holder(report, waiter);
    if (holder)
        return SAY("%s is held by %s, which %s%s", say_lock(wait), say_thread(report, holder),
                   say_doing(report, holder, 1), say_taken(report, wait, ';'));
    if (!wait->absent_holder)
        return NULL;
    return SAY("%s is held by LWP %u, which has ended or %s", say_lock(wait), wait->absent_holder,
               wait->sharing == SHARING_PRIVATE ? "was left behind by a fork"
                                                : "is another process's");
}

static void show_each_lock(struct wording *wording, const threads_t *waiters, holder_line_t *say)
{
    struct map shown = {0};
    FOR_EACH (waiter, *waiters) {
        const struct report_wait *wait = (*waiter)->wait;
        if (!wait || shown.count == MAX_LOCKS_SHOWN || map_get(&shown, wait->address))
            continue;
        const char *line = say(wording->report, *waiter);
        if (line) {
            show_line(wording, line);
            map_add(&shown, wait->address);
        }
    }
    map_clear(&shown, NULL);
}

void show_holders(struct wording *wording, const threads_t *threads)
{
    show_each_lock(wording, threads, say_holder);
}

/* Of a lock without a known holder, what the threads' code shows.  `address` 0 stands for the locks
   whose address is lost.  Gives the number of lines. */
static size_t show_setters(struct wording *wording, uint64_t address, const char *lock, size_t room)
{
    struct report *report = wording->report;
    size_t count = 0;
    FOR_EACH (thread, report->threads) {
        FOR_EACH (set, thread->set_locks) {
            if (set->address != address || count == room)
                continue;
            show_line(wording, SAY("%s set %s%s, and has not reached its unset",
                                   say_thread(report, thread), lock, say_frame(report, set->site)));
            count++;
        }
    }
    return count;
}

static void show_set_locks(struct wording *wording, const threads_t *threads)
{
    struct map seen = {0};
    size_t room = MAX_LOCKS_SHOWN;
    bool has_unexplained = false;
    FOR_EACH (thread, *threads) {
        const struct report_wait *wait = (*thread)->wait;
        if ((wait->kind != WAIT_LOCK && wait->kind != WAIT_NEST_LOCK) || wait->holder
            || !wait->address || !room || !map_add(&seen, wait->address))
            continue;
        size_t count = show_setters(wording, wait->address, say_lock(wait), room);
        has_unexplained |= !count;
        room -= count;
    }
    if (has_unexplained)
        show_setters(wording, 0, "some lock", room);
    map_clear(&seen, NULL);
}

static const char *never_released_remedy(struct report *report, const threads_t *waiters,
                                         bool one_lock)
{
    bool agent_would_help = false;
    bool holders_are_gone = true;
    FOR_EACH (waiter, *waiters) {
        const struct report_wait *wait = (*waiter)->wait;
        agent_would_help |= !wait->holder && !wait->absent_holder;
        holders_are_gone &= wait->absent_holder && wait->sharing == SHARING_PRIVATE;
    }
    FOR_EACH (runtime, report->runtimes)
        agent_would_help &= !runtime->agent;

    if (holders_are_gone)
        return "A lock stays taken when its holder ends, and in a child that is forked while "
               "another thread holds it. Release it on every path out of that thread. If this "
               "process was forked, exec at once, or take the lock around the fork with "
               "pthread_atfork.";
    if (library_remedy(waiters))
        return library_remedy(waiters);
    const char *advice =
        one_lock && thread_waits(waiters->items[0], WAIT_CRITICAL)
            ? "Look for a critical section entered again from inside one of the same name, or for "
              "a barrier or another lock within it."
            : "Look for a path that does not unset a lock, for locks taken twice or in different "
              "orders, and for one that was never initialised.";
    if (!agent_would_help)
        return advice;
    return SAY("%s libgomp records no holder: run the program under `ompstack run` to see who took "
               "it, and where.",
               advice);
}

void word_lock_never_released(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_thread *first = finding->threads.items[0];
    bool one_lock = true;
    FOR_EACH (thread, finding->threads)
        one_lock &= (*thread)->wait->address == first->wait->address;
    wording->headline = SAY("%s %s %s, which %s release", say_threads(report, &finding->threads),
                            by_count(finding->threads.count, "waits", "wait"),
                            one_lock ? say_wait(first) : "for locks", say_nobody_will(report));
    wording->message = SAY("%s.", wording->headline);
    show_threads(wording, &finding->threads);
    show_each_lock(wording, &finding->threads, say_holder_in_full);
    show_readers(wording, &finding->threads);
    show_set_locks(wording, &finding->threads);
    wording->remedy = never_released_remedy(report, &finding->threads, one_lock);
}
