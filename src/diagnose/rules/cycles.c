/* Threads that wait for each other.
   SPDX-License-Identifier: MIT */
#include "findings.h"

#include <stdlib.h>

enum { MAX_CYCLES = 16, MAX_CYCLE_LINES = 16, MAX_WAITS_IN_MESSAGE = 8 };

/* "thread 1 waits for lock b in f at x.c:9, held by thread 2, which took it in g at x.c:4". */
static const char *say_link(diagnosis_t *diagnosis, const thread_t *thread, const thread_t *next)
{
    const struct report_wait *wait = thread_report(diagnosis->snapshot, thread)->wait;
    const char *start =
        SAY(diagnosis, "%s %s", say_thread(diagnosis, thread), say_doing(diagnosis, thread, 1));
    const char *other = next == thread ? "itself" : say_thread(diagnosis, next);
    if (!wait_is_for_lock(thread))
        return SAY(diagnosis, "%s, for %s", start, other);
    if (!wait || !wait->held_from)
        return SAY(diagnosis, "%s, held by %s", start, other);
    return SAY(diagnosis, "%s, held by %s, taken%s", start, other,
               say_frame(diagnosis, wait->held_from));
}

static const char *cycle_remedy(const threads_t *cycle)
{
    const thread_t *first = cycle->items[0];
    bool has_lock = false;
    bool has_other = false;
    FOR_EACH (thread, *cycle)
        *(wait_is_for_lock(*thread) ? &has_lock : &has_other) = true;
    if (cycle->count == 1 && first->wait.kind == gompd_wait_critical)
        return "A critical section cannot be entered again from inside. Give the inner one another "
               "name, or use a nest lock.";
    if (cycle->count == 1 && first->wait.kind == gompd_wait_lock)
        return "Unset the lock on every path before setting it again, or make it a nest lock.";
    if (cycle->count == 1 && has_lock)
        return "Release it before taking it again: a nest lock belongs to one task, and a pthread "
               "mutex is not recursive by default.";
    if (!has_other)
        return "Take the locks in the same order in every thread.";
    if (has_lock)
        return "Release the lock before waiting for other threads: do not hold one across a "
               "barrier, a taskwait, an ordered region or a join.";
    return "One of these threads must not wait for the other here.";
}

static void report_cycle(diagnosis_t *diagnosis, const threads_t *cycle)
{
    const thread_t *first = cycle->items[0];
    const char *who = say_threads(diagnosis, cycle);
    const char *summary = cycle->count == 1
                              ? SAY(diagnosis, "%s waits for %s, which it holds itself", who,
                                    say_object(thread_report(diagnosis->snapshot, first)->wait))
                              : SAY(diagnosis, "%s wait for each other", who);
    if (first->fate == fate_stuck)
        hang_headline(diagnosis, summary);

    /* The message stands alone, for scripts that show nothing else. */
    const char *locks = NULL;
    FOR_EACH (thread, *cycle) {
        const struct report_wait *wait = thread_report(diagnosis->snapshot, *thread)->wait;
        if (cycle->count > 1 && wait && thread - cycle->items < MAX_WAITS_IN_MESSAGE)
            locks = SAY(diagnosis, "%s %s %s", locks ? SAY(diagnosis, "%s,", locks) : ":",
                        say_thread(diagnosis, *thread), wait->description);
    }
    struct report_finding *finding =
        finding_add(diagnosis, FINDING_WAIT_CYCLE, cycle,
                    SAY(diagnosis, "%s%s.%s", summary, locks ? locks : "",
                        first->fate == fate_stuck
                            ? ""
                            : " Only a thread that unsets a lock that it does not hold, which "
                              "is forbidden but works, could end this."),
                    cycle_remedy(cycle));
    for (size_t i = 0; i < cycle->count && i < MAX_CYCLE_LINES; i++)
        finding_show(diagnosis, finding,
                     say_link(diagnosis, cycle->items[i], cycle->items[(i + 1) % cycle->count]));

    choose_none(diagnosis);
    FOR_EACH (thread, *cycle)
        (*thread)->in_cycle = true;
    FOR_EACH (thread, diagnosis->snapshot->threads) {
        const thread_t *holder = thread_holder(diagnosis->snapshot, thread);
        if (!thread->in_cycle && thread->fate != fate_free && holder && holder->in_cycle) {
            thread->in_cycle = true;
            choose(diagnosis, thread);
        }
    }
    finding_show_threads(diagnosis, finding, &diagnosis->chosen);
}

/* A cycle of barriers alone is a mismatch, so each search starts at a wait with a holder. */
void find_cycles(diagnosis_t *diagnosis)
{
    threads_t cycle = {0};
    size_t found = 0;
    FOR_EACH (thread, diagnosis->snapshot->threads)
        if (found < MAX_CYCLES && !thread->in_cycle && thread->wait.holder
            && graph_find_cycle(&diagnosis->graph, thread, &cycle)) {
            report_cycle(diagnosis, &cycle);
            found++;
        }
    free(cycle.items);
}
