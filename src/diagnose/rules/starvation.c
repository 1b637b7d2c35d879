/* SPDX-License-Identifier: MIT */
#include "starvation.h"

/* Whether a task that has yet to start could end the wait.  It could not release what a running
   task holds, such as a critical section. */
static bool new_task_could_end(const struct graph *graph, const struct report_thread *thread)
{
    enum need_kind need = graph_need(graph, thread)->kind;
    return thread->wait && (need == NEED_ANYONE || need == NEED_PROGRAM || need == NEED_NOBODY)
           && !thread_wait_has(thread, FOR_TEAM | FOR_TASKS)
           && (!thread_wait_has(thread, FOR_LOCK) || thread_wait_has(thread, IS_VARIABLE));
}

static void examine_team(struct diagnosis *diagnosis, const struct report_region *region,
                         bool on_locks)
{
    const struct report *report = diagnosis->report;
    const struct graph *graph = &diagnosis->hang.graph;
    struct finding finding = {.kind = FINDING_TASKS_STARVED, .region = region};
    bool could_end = false;
    bool only_locks = true;
    FOR_EACH (lwp, region->members) {
        const struct report_thread *member = report_find_thread(report, *lwp);
        /* A member at the team's barrier would run the tasks. */
        if (!member || graph_outlook(graph, member) != OUTLOOK_STUCK
            || (waits_at_barrier(member) && thread_region(report, member) == region))
            break;
        VECTOR_ADD(finding.threads, member);
        if (new_task_could_end(graph, member)) {
            could_end = true;
            only_locks &= thread_wait_has(member, FOR_LOCK);
        }
    }
    if (finding.threads.count == region->members.count && could_end && only_locks == on_locks)
        VECTOR_ADD(diagnosis->findings, finding);
    else
        free(finding.threads.items);
}

void find_starved_tasks(struct diagnosis *diagnosis, bool on_locks)
{
    FOR_EACH (region, diagnosis->report->regions)
        if (region->level > 0 && region->settled && region->queued_tasks > 0)
            examine_team(diagnosis, region, on_locks);
}
