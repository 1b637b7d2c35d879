/* SPDX-License-Identifier: MIT */
#include "graph.h"

struct node {
    enum outlook outlook;
    size_t need;     /* unless it is free */
    uint32_t search; /* the last that reached it */
    const struct report_thread *reached_from;
};

static struct node *node_of(const struct graph *graph, const struct report_thread *thread)
{
    return &graph->nodes[thread - graph->report->threads.items];
}

enum outlook graph_outlook(const struct graph *graph, const struct report_thread *thread)
{
    return node_of(graph, thread)->outlook;
}

struct need *graph_need(const struct graph *graph, const struct report_thread *thread)
{
    const struct node *node = node_of(graph, thread);
    return node->outlook == OUTLOOK_FREE ? NULL : &graph->needs.items[node->need];
}

/* Equal, and not 0, for threads whose needs are the same. */
static uint64_t sharing_key(const struct report_thread *thread)
{
    if (thread_is_docked(thread) && thread->pool >= 0)
        return hash_number(0, (uint64_t)thread->pool);
    if (thread_waits(thread, WAIT_BARRIER) && thread->region >= 0)
        return hash_number(hash_number(1, (uint64_t)thread->region), thread->wait->barrier);
    return 0;
}

/* Records that the thread, once it runs, could meet NEED_ANYONE, and perhaps NEED_PROGRAM. */
static void note_what_it_can_meet(const struct report_thread *thread,
                                  struct assumptions assumptions, bool *meets_anyone,
                                  bool *meets_program)
{
    if (assumptions.insiders && !map_get(assumptions.insiders, thread->lwp))
        return;
    *meets_anyone = true;
    *meets_program |=
        !thread->helper || (thread->calls_back && assumptions.ownership == OWNERSHIP_BROKEN);
}

static void add_needs(struct graph *graph, struct assumptions assumptions)
{
    struct need_finder finder;
    struct map shared = {0};
    need_finder_init(&finder, graph->report, assumptions);
    FOR_EACH (thread, graph->report->threads) {
        if (!need_is_blocked(&finder, thread)) {
            note_what_it_can_meet(thread, assumptions, &graph->anyone_runs, &graph->program_runs);
            continue;
        }
        struct node *node = node_of(graph, thread);
        uint64_t key = sharing_key(thread);
        int32_t known = key ? map_get_index(&shared, key) : -1;
        node->need =
            known >= 0 ? (size_t)known : VECTOR_ADD(graph->needs, need_of(&finder, thread));
        if (key)
            map_put_index(&shared, key, node->need);
        struct need *need = &graph->needs.items[node->need];
        if (!thread_is_docked(thread)) /* an idle worker runs only if its owner does */
            note_what_it_can_meet(thread, assumptions, &need->frees_anyone, &need->frees_program);
        bool is_parked = (thread_is_docked(thread) && need->kind != NEED_ABSENT)
                         || (thread->helper && !thread_wait_has(thread, FOR_LOCK));
        node->outlook = is_parked ? OUTLOOK_PARKED : OUTLOOK_STUCK;
    }
    map_clear(&shared, NULL);
    need_finder_free(&finder);
}

static bool goes_on(const struct graph *graph, const struct report_thread *thread)
{
    const struct need *need = graph_need(graph, thread);
    return !need || need->met;
}

static bool some_member_goes_on(const struct graph *graph, const struct report_region *region)
{
    size_t unlisted = 0;
    FOR_EACH (lwp, region->members) {
        const struct report_thread *member = report_find_thread(graph->report, *lwp);
        if (member && goes_on(graph, member))
            return true;
        unlisted += !member;
    }
    return unlisted > region->exited.count + region->lost_in_fork.count;
}

static bool can_be_met(const struct graph *graph, const struct need *need)
{
    switch (need->kind) {
    case NEED_NOBODY:
        return true;
    case NEED_ANYONE:
        return graph->anyone_runs;
    case NEED_PROGRAM:
        return graph->program_runs;
    case NEED_ANY_MEMBER:
        return some_member_goes_on(graph, need->region);
    case NEED_ALL:
        FOR_EACH (thread, need->threads)
            if (!goes_on(graph, *thread))
                return false;
        return true;
    default:
        return false;
    }
}

/* Lists each need after those of the threads that it awaits, as far as cycles allow, so that one
   pass solves a chain of any length.  Marks those from which a cycle can be reached. */
static struct need **sort_needs(struct graph *graph)
{
    struct need **sorted = allocate(graph->needs.count, sizeof(struct need *));
    size_t count = 0;
    VECTOR(struct need *) path = {0};
    FOR_EACH (start, graph->needs) {
        if (!start->is_sorted)
            VECTOR_ADD(path, start);
        while (path.count) {
            struct need *need = path.items[path.count - 1];
            if (need->next_edge == need->threads.count) {
                need->is_sorted = true;
                sorted[count++] = path.items[--path.count];
                if (path.count)
                    path.items[path.count - 1]->reaches_cycle |= need->reaches_cycle;
                continue;
            }
            struct need *next = graph_need(graph, need->threads.items[need->next_edge++]);
            bool is_on_path = next && !next->is_sorted && next->next_edge > 0;
            need->reaches_cycle |= is_on_path || (next && next->reaches_cycle);
            if (next && !next->is_sorted && !is_on_path)
                VECTOR_ADD(path, next);
        }
    }
    free(path.items);
    return sorted;
}

/* Threads that are not listed, and devices, can end a wait too. */
static bool something_unseen_runs(const struct graph *graph)
{
    FOR_EACH (task, graph->report->tasks)
        if (task->state == TASK_OFFLOADED)
            return true;
    return graph->report->threads_missing;
}

/* A program whose threads all sleep outside OpenMP may just be waiting for a signal. */
static bool makes_deadlock(struct graph *graph, const struct report_thread *thread)
{
    if (!thread->wait || thread_wait_has(thread, IN_OPENMP | FOR_LOCK)
        || thread_in_team(graph->report, thread) || thread_waits_for_lock_in_handler(thread))
        return true;
    threads_t cycle = graph_find_cycle(graph, thread);
    free(cycle.items);
    return cycle.count > 0;
}

void graph_solve(struct graph *graph, const struct report *report, struct assumptions assumptions)
{
    *graph = (struct graph){.report = report,
                            .nodes = allocate(report->threads.count, sizeof *graph->nodes)};
    add_needs(graph, assumptions);
    if (something_unseen_runs(graph))
        graph->anyone_runs = graph->program_runs = true;
    struct need **sorted = sort_needs(graph);
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < graph->needs.count; i++) {
            if (sorted[i]->met || !can_be_met(graph, sorted[i]))
                continue;
            changed = sorted[i]->met = true;
            graph->anyone_runs |= sorted[i]->frees_anyone;
            graph->program_runs |= sorted[i]->frees_program;
        }
    }
    free(sorted);
    FOR_EACH (thread, report->threads) {
        struct node *node = node_of(graph, thread);
        if (node->outlook == OUTLOOK_STUCK && goes_on(graph, thread))
            node->outlook = OUTLOOK_WAITING;
        if (node->outlook == OUTLOOK_STUCK)
            VECTOR_ADD(graph->deadlocked, thread);
    }
    FOR_EACH (thread, graph->deadlocked)
        if (makes_deadlock(graph, *thread))
            return;
    graph->deadlocked.count = 0;
}

void graph_free(struct graph *graph)
{
    FOR_EACH (need, graph->needs)
        free(need->threads.items);
    free(graph->needs.items);
    free(graph->nodes);
    free(graph->deadlocked.items);
}

/* Breadth first, leaving a trail in `reached_from`; gives the thread that awaits `start`. */
static const struct report_thread *
search_for_waiter(struct graph *graph, const struct report_thread *start, threads_t *queue)
{
    uint32_t search = ++graph->searches;
    VECTOR_ADD(*queue, start);
    for (size_t i = 0; i < queue->count; i++) {
        const struct report_thread *thread = queue->items[i];
        struct need *need = graph_need(graph, thread);
        if (!need || !need->reaches_cycle || graph_outlook(graph, thread) == OUTLOOK_PARKED
            || need->search == search)
            continue;
        need->search = search;
        FOR_EACH (awaited, need->threads) {
            struct node *node = node_of(graph, *awaited);
            if (*awaited == start)
                return thread;
            if (node->search != search) {
                node->search = search;
                node->reached_from = thread;
                VECTOR_ADD(*queue, *awaited);
            }
        }
    }
    return NULL;
}

threads_t graph_find_cycle(struct graph *graph, const struct report_thread *thread)
{
    threads_t cycle = {0};
    const struct report_thread *last = search_for_waiter(graph, thread, &cycle);
    /* The queue began with `thread` and held the rest of the cycle, so it has room. */
    cycle.count = last ? 1 : 0;
    for (const struct report_thread *step = last; step && step != thread;
         step = node_of(graph, step)->reached_from)
        cycle.count++;
    for (size_t i = cycle.count; i-- > 1; last = node_of(graph, last)->reached_from)
        cycle.items[i] = last;
    return cycle;
}
