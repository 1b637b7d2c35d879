/* SPDX-License-Identifier: MIT */
#include "regions.h"

#include <string.h>

#include "walk.h"

enum { MAX_TASKS = 1 << 23, MAX_DEPENDENCES = 1 << 23 };

static void keep_reads(const struct snapshot *snapshot, bool keep)
{
    const inspect_host_t *host = &snapshot->session->host;
    if (host->keep_reads && snapshot->is_copying)
        host->keep_reads(host->context, keep);
}

static int visit_pool(const gompd_pool_info_t *info, void *data)
{
    struct walk *walk = data;
    VECTOR_ADD(walk->snapshot->pools, (struct seen_pool){.runtime = walk->runtime, .info = *info});
    return 0;
}

static void read_pools(struct walk *walk)
{
    walk_succeeded(walk, PART_POOLS, gompd_for_each_pool(walk->handle, visit_pool, walk));
}

static int visit_member(const gompd_member_info_t *info, ompd_thread_handle_t *thread, void *data)
{
    struct walk *walk = data;
    (void)thread;
    VECTOR_ADD(walk->snapshot->regions.items[walk->region].members, *info);
    return 0;
}

static enum task_state task_state_from(ompd_word_t state)
{
    static const enum task_state states[] = {
        [gompd_task_running] = TASK_RUNNING,   [gompd_task_suspended] = TASK_SUSPENDED,
        [gompd_task_queued] = TASK_QUEUED,     [gompd_task_blocked] = TASK_BLOCKED,
        [gompd_task_detached] = TASK_DETACHED, [gompd_task_offloaded] = TASK_OFFLOADED};
    return (uint64_t)state < COUNT_OF(states) ? states[state] : TASK_UNKNOWN;
}

static int visit_dependence(const gompd_dependence_info_t *info, void *data)
{
    struct walk *walk = data;
    struct snapshot *snapshot = walk->snapshot;
    if (snapshot->dependences.count >= MAX_DEPENDENCES)
        return !walk_succeeded(walk, PART_TASKS, ompd_rc_incomplete);
    VECTOR_ADD(snapshot->dependences,
               (struct seen_dependence){.task = (report_index_t)snapshot->tasks.count - 1,
                                        .predecessor = info->predecessor,
                                        .address = info->address,
                                        .is_in = info->is_in == 1});
    return 0;
}

/* Gives their index.  The tasks that one loop has made share an entry. */
static report_index_t add_links(struct snapshot *snapshot, struct task_links links)
{
    size_t count = snapshot->task_links.count;
    if (count && memcmp(&snapshot->task_links.items[count - 1], &links, sizeof links) == 0)
        return (report_index_t)count - 1;
    return (report_index_t)VECTOR_ADD(snapshot->task_links, links);
}

static int visit_task(ompd_task_handle_t *handle, void *data)
{
    struct walk *walk = data;
    gompd_task_info_t info = {.size = sizeof info};
    if (!walk_succeeded(walk, PART_TASKS, gompd_get_task_info(handle, &info)))
        return 0;
    struct snapshot *snapshot = walk->snapshot;

    struct report_task task = {
        .handle = info.id,
        .taskgroup = info.taskgroup,
        .region = walk->region,
        .parent = add_links(snapshot,
                            (struct task_links){info.parent, info.function, info.creation_site}),
        .thread = snapshot_lwp(snapshot, info.thread),
        .priority = (int32_t)info.priority,
        .children = (int32_t)info.children,
        .state = (uint8_t)task_state_from(info.state),
        .is_explicit = info.kind == gompd_task_undeferred || info.kind == gompd_task_deferred,
        .undeferred = info.kind == gompd_task_undeferred,
        .is_final = info.is_final == 1};
    int32_t known = map_get_index(&walk->seen->task_by_id, info.id);
    if (known >= 0) {
        snapshot->tasks.items[known] = task;
        return 0;
    }
    if (snapshot->tasks.count >= MAX_TASKS)
        return !walk_succeeded(walk, PART_TASKS, ompd_rc_incomplete);
    map_put_index(&walk->seen->task_by_id, info.id, VECTOR_ADD(snapshot->tasks, task));
    if (info.state == gompd_task_blocked) {
        ompd_rc_t rc = gompd_for_each_dependence(handle, visit_dependence, walk);
        if (rc != ompd_rc_unavailable)
            walk_succeeded(walk, PART_TASKS, rc);
    }
    return 0;
}

static bool is_bystanders(const struct walk *walk, const gompd_region_info_t *info)
{
    const struct seen_thread *primary = snapshot_thread(walk->snapshot, info->primary);
    return info->level == 0 && info->primary == walk->seen->bystander
           && (!primary || primary->runtime != walk->runtime);
}

static void add_region(struct walk *walk, ompd_parallel_handle_t *handle,
                       const gompd_region_info_t *info)
{
    struct snapshot *snapshot = walk->snapshot;
    report_index_t parent = map_get_index(&walk->seen->region_by_id, info->parent);
    walk->region = (report_index_t)VECTOR_ADD(
        snapshot->regions, (struct seen_region){.runtime = walk->runtime, .parent = parent});
    map_put_index(&walk->seen->region_by_id, info->id, (size_t)walk->region);
    snapshot->regions.items[walk->region].members_complete =
        walk_succeeded(walk, PART_MEMBERS, gompd_for_each_member(handle, visit_member, walk));
}

static int visit_region(ompd_parallel_handle_t *handle, void *data)
{
    struct walk *walk = data;
    gompd_region_info_t info = {.size = sizeof info};
    if (!walk_succeeded(walk, PART_REGIONS, gompd_get_region_info(handle, &info))
        || is_bystanders(walk, &info))
        return 0;
    walk->region = map_get_index(&walk->seen->region_by_id, info.id);
    if (walk->region < 0)
        add_region(walk, handle, &info);
    walk->snapshot->regions.items[walk->region].info = info;
    keep_reads(walk->snapshot, false);
    walk_succeeded(walk, PART_TASKS, gompd_for_each_running_task(handle, visit_task, walk));
    keep_reads(walk->snapshot, true);
    return 0;
}

static void read_regions(struct walk *walk)
{
    walk_succeeded(walk, PART_REGIONS, gompd_for_each_region(walk->handle, visit_region, walk));
}

static void read_agent(struct walk *walk)
{
    walk->seen->agent.size = sizeof walk->seen->agent;
    gompd_get_agent_info(walk->handle, &walk->seen->agent);
}

void regions_capture(struct snapshot *snapshot)
{
    walk_runtimes(snapshot, read_agent);
    if (!snapshot->pools.count)
        walk_runtimes(snapshot, read_pools);
    walk_runtimes(snapshot, read_regions);
    FOR_EACH (thread, snapshot->threads)
        if (thread->runtime >= 0 && !thread->info.idle)
            thread->region = map_get_index(&snapshot->runtimes[thread->runtime].region_by_id,
                                           thread->info.region);
}

struct queue_walk {
    struct walk *walk;
    size_t left;
};

static int visit_pending_task(ompd_task_handle_t *handle, void *data)
{
    struct queue_walk *queue = data;
    return visit_task(handle, queue->walk) || --queue->left == 0;
}

static int visit_queues(ompd_parallel_handle_t *handle, void *data)
{
    struct walk *walk = data;
    gompd_region_info_t info = {.size = sizeof info};
    if (gompd_get_region_info(handle, &info) != ompd_rc_ok)
        return 0;
    walk->region = map_get_index(&walk->seen->region_by_id, info.id);
    struct queue_walk queue = {walk, walk->snapshot->max_pending};
    if (walk->region >= 0)
        walk_succeeded(walk, PART_TASKS,
                       gompd_for_each_pending_task(handle, visit_pending_task, &queue));
    return 0;
}

static void read_queues(struct walk *walk)
{
    walk_succeeded(walk, PART_REGIONS, gompd_for_each_region(walk->handle, visit_queues, walk));
}

void regions_capture_pending_tasks(struct snapshot *snapshot, size_t limit)
{
    snapshot->max_pending = limit;
    keep_reads(snapshot, false);
    walk_runtimes(snapshot, read_queues);
    keep_reads(snapshot, true);
}
