/* SPDX-License-Identifier: MIT */
#include "forks.h"

#include "diagnose/graph/graph.h"
#include "task_stat.h"

static bool was_never_forked(const struct snapshot *snapshot)
{
    inspect_process_t process = {0};
    if (!ASK_HOST(snapshot->session, get_process, &process) || !process.local_pid)
        return process.flags & INSPECT_PROCESS_NEVER_FORKED;
    return process_came_from_exec(task_stat_read(process.local_pid).flags);
}

static bool may_be_of_fork(const struct report *report)
{
    FOR_EACH (pool, report->pools)
        if (pool->lost_in_fork > 0 || pool->cause_in_doubt)
            return true;
    FOR_EACH (region, report->regions)
        if (region->lost_in_fork.count)
            return true;
    return false;
}

void forks_rule_out(const struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    if (!may_be_of_fork(report) || !was_never_forked(snapshot))
        return;
    FOR_EACH (pool, report->pools) {
        pool->exited += pool->lost_in_fork;
        pool->lost_in_fork = 0;
        pool->cause_in_doubt = false;
    }
    for (size_t i = 0; i < report->regions.count; i++) {
        struct report_region *region = &report->regions.items[i];
        region->exited = region->lost_in_fork = (report_numbers_t){0};
        FOR_EACH (member, snapshot->regions.items[i].members)
            if (member->presence == gompd_member_exited
                || member->presence == gompd_member_lost_in_fork)
                LIST_ADD(&report->arena, region->exited, (uint32_t)member->thread_num);
    }
}

static bool is_stuck(const struct graph *graph, report_lwp_t lwp)
{
    /* The child that a worker has forked lacks the owner, and that worker is its main thread. */
    const struct report_thread *thread =
        report_find_thread(graph->report, lwp ? lwp : (report_lwp_t)graph->report->pid);
    return thread && graph_outlook(graph, thread) == OUTLOOK_STUCK;
}

void forks_discard_torn(struct report *report)
{
    if (!report->torn)
        return;
    struct graph graph;
    graph_solve(&graph, report, (struct assumptions){0});
    FOR_EACH (pool, report->pools)
        if (!is_stuck(&graph, pool->owner)) {
            pool->exited = pool->lost_in_fork = 0;
            pool->cause_in_doubt = false;
        }
    FOR_EACH (region, report->regions)
        if ((region->exited.count || region->lost_in_fork.count)
            && !is_stuck(&graph, region->primary)) {
            region->exited = region->lost_in_fork = (report_numbers_t){0};
            region->settled = false;
        }
    graph_free(&graph);
}
