/* SPDX-License-Identifier: MIT */
#include "assemble.h"

#include "forks.h"
#include "inspect/frames/stacks.h"
#include "inspect/snapshot/runtimes.h"
#include "report/frames.h"

enum { MAX_NAMED_DEPENDENCES = 64 };

static void assemble_runtime(struct snapshot *snapshot, size_t index)
{
    struct report *report = snapshot->report;
    const struct runtime *runtime = &snapshot->session->runtimes.items[index];
    struct report_runtime *reported = &report->runtimes.items[index];
    reported->path = report_copy(report, runtime->path);
    reported->is_libgomp = runtime->is_libgomp;
    reported->examined = runtime->handle != NULL;
    reported->agent = runtime->info.has_agent == 1;
    reported->gcc_major =
        runtime->info.gcc_major > 0 ? (int32_t)runtime->info.gcc_major : REPORT_NONE;
    if (!runtime->is_libgomp)
        reported->description = "LLVM's or Intel's OpenMP runtime";
    else if (reported->gcc_major > 0)
        reported->description = report_format(report, "libgomp %d", reported->gcc_major);
    else
        reported->description = "libgomp";

    report_append(report, &report->warnings, report_copy(report, runtime->info.warning));
    const gompd_agent_info_t *agent = &snapshot->runtimes[index].agent;
    if (agent->tasks_full == 1)
        report_append(
            report, &report->warnings,
            "The agent's table of task constructs is full: some tasks have no creation site.");
    if (agent->locks_full == 1)
        report_append(
            report, &report->warnings,
            "A thread held more locks than the agent records: some holders are not known.");
    if (!runtimes_have_libgomp(snapshot->session))
        report_warn(report, report_format(report,
                                          "%s is LLVM's or Intel's OpenMP runtime, not GCC's "
                                          "libgomp, so its teams, tasks and locks were not read.",
                                          runtime->path));
    if (runtime->is_libgomp && !runtime->handle)
        report_warn(
            report,
            runtime->refusal
                ? report_format(report, "%s cannot be read. %s", runtime->path, runtime->refusal)
                : report_format(report, "The teams, tasks and locks of %s were not read.",
                                runtime->path));
}

enum schedule assemble_schedule(const gompd_loop_info_t *info)
{
    static const enum schedule schedules[] = {[gompd_schedule_static] = SCHEDULE_STATIC,
                                              [gompd_schedule_dynamic] = SCHEDULE_DYNAMIC,
                                              [gompd_schedule_guided] = SCHEDULE_GUIDED};
    if (info->is_sections == 1)
        return SCHEDULE_SECTIONS;
    return (uint64_t)info->schedule < COUNT_OF(schedules) ? schedules[info->schedule]
                                                          : SCHEDULE_UNKNOWN;
}

static const struct report_loop *make_loop(struct snapshot *snapshot, struct symbolizer *symbolizer,
                                           const gompd_loop_info_t *info)
{
    struct report_loop *loop = report_alloc(snapshot->report, 1, sizeof *loop);
    *loop = (struct report_loop){.schedule = assemble_schedule(info),
                                 .chunk = info->chunk,
                                 .ordered = info->ordered > 0,
                                 .doacross = info->ordered == 2,
                                 .is_unsigned = info->is_unsigned == 1,
                                 .has_first = info->has_first == 1,
                                 .has_next = info->has_next == 1,
                                 .first = info->first,
                                 .next = info->next,
                                 .end = info->end,
                                 .step = info->step,
                                 .site = symbolizer_call(symbolizer, info->creation_site)};
    return loop;
}

static enum role role_of(const struct seen_thread *thread)
{
    switch (thread->info.role) {
    case gompd_role_initial:
        return ROLE_INITIAL;
    case gompd_role_pool_worker:
        return ROLE_POOL_WORKER;
    case gompd_role_nested_worker:
        return ROLE_NESTED_WORKER;
    default:
        return ROLE_NONE;
    }
}

static void assemble_thread(struct snapshot *snapshot, struct symbolizer *symbolizer,
                            struct seen_thread *thread)
{
    struct report_thread *reported = reported_thread(snapshot, thread);
    reported->lwp = (report_lwp_t)thread->lwp;
    reported->role = role_of(thread);
    reported->runtime = thread->runtime;
    reported->region = thread->region;
    reported->pool = reported->task = reported->thread_num = REPORT_NONE;
    reported->cpu_ms = REPORT_NONE;
    /* Without a stop, its stack and libgomp's record of it are of different moments. */
    if (!snapshot->report->torn && !thread->not_stopped)
        reported->abandoned_regions = (int32_t)thread->info.abandoned_regions;
    reported->place = thread->runtime >= 0 ? (int32_t)thread->info.place : REPORT_NONE;
    if (thread->region >= 0) {
        reported->thread_num = (int32_t)thread->info.thread_num;
        reported->task =
            map_get_index(&snapshot->runtimes[thread->runtime].task_by_id, thread->info.task);
        /* What may be either a loop or sections is shown as neither. */
        if (thread->has_loop && thread->loop.is_sections != GOMPD_UNKNOWN)
            reported->loop = make_loop(snapshot, symbolizer, &thread->loop);
    }
}

static void assemble_pools(struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    struct map by_id = {0};
    FOR_EACH (pool, snapshot->pools) {
        map_put_index(&by_id, pool->info.id, report->pools.count);
        LIST_ADD(&report->arena, report->pools,
                 (struct report_pool){.runtime = pool->runtime,
                                      .owner = snapshot_lwp(snapshot, pool->info.owner),
                                      .workers = (int32_t)pool->info.workers,
                                      .exited = (int32_t)pool->info.exited,
                                      .lost_in_fork = (int32_t)pool->info.lost_in_fork,
                                      .cause_in_doubt = pool->info.cause_in_doubt == 1});
    }
    FOR_EACH (thread, snapshot->threads) {
        struct report_thread *reported = reported_thread(snapshot, thread);
        reported->pool = map_get_index(&by_id, thread->info.pool);
        if (reported->pool >= 0 && thread->info.idle)
            LIST_ADD(&report->arena, report->pools.items[reported->pool].idle, reported->lwp);
    }
    map_clear(&by_id, NULL);
}

static void list_members(const struct snapshot *snapshot, const struct seen_region *region,
                         struct report_region *reported)
{
    struct arena *arena = &snapshot->report->arena;
    size_t count = 0;
    FOR_EACH (member, region->members)
        count = MAX(count, (size_t)(member->thread_num + 1));
    LIST_ALLOCATE(arena, reported->members, count);
    reported->settled = region->members_complete && region->info.in_transition == 0;
    FOR_EACH (member, region->members) {
        if (member->thread_num >= 0)
            reported->members.items[member->thread_num] = snapshot_lwp(snapshot, member->lwp);
        if (member->presence == gompd_member_exited)
            LIST_ADD(arena, reported->exited, (uint32_t)member->thread_num);
        if (member->presence == gompd_member_lost_in_fork)
            LIST_ADD(arena, reported->lost_in_fork, (uint32_t)member->thread_num);
        reported->settled &= member->presence != gompd_member_pending;
    }
}

/* GCC gives the body's entry the directive's line, and the call that of some earlier statement. */
void assemble_region_place(struct report_region *reported)
{
    const struct report_frame *body = reported->body;
    const struct report_frame *call = reported->call_site;
    const struct report_frame *source = body && body->file ? body : call;
    if (source) {
        reported->file = source->file;
        reported->line = source->line;
    }
    const char *caller = call ? frame_function(call) : NULL;
    reported->function = body && body->owner ? body->owner : caller;
}

static void assemble_region(struct snapshot *snapshot, struct symbolizer *symbolizer,
                            const struct seen_region *region, struct report_region *reported)
{
    const gompd_region_info_t *info = &region->info;
    const struct seen_thread *primary = snapshot_thread(snapshot, info->primary);
    *reported = (struct report_region){
        .handle = info->id,
        .runtime = region->runtime,
        .parent = region->parent,
        .level = (int32_t)info->level,
        .active_level = (int32_t)info->active_level,
        .team_size = (int32_t)info->team_size,
        .requested_size = (int32_t)info->requested_size,
        .arrived = (int32_t)(info->arrived_inner > 0 ? info->arrived_inner : info->arrived_end),
        .arrived_inner = (int32_t)info->arrived_inner,
        .arrived_end = (int32_t)info->arrived_end,
        .in_transition = info->in_transition == 1,
        .cancelled = info->cancelled == 1,
        .abandoned = info->abandoned == 1 && primary
                     && reported_thread(snapshot, primary)->abandoned_regions > 0,
        .awaits_tasks = info->awaits_tasks == 1,
        .queued_tasks = (int32_t)info->tasks_queued,
        .detached_tasks = (int32_t)info->tasks_detached,
        .body = symbolizer_entry(symbolizer, info->function),
        .call_site = symbolizer_call(symbolizer, info->call_site),
        .primary = snapshot_lwp(snapshot, info->primary),
        .start_frame = primary && info->level > 0
                           ? stacks_index(snapshot, primary, info->start_frame)
                           : REPORT_NONE};
    assemble_region_place(reported);
    list_members(snapshot, region, reported);
}

/* The index of the task with that id, in the runtime of `neighbour`. */
static report_index_t find_task(const struct snapshot *snapshot,
                                const struct report_task *neighbour, gompd_id_t id)
{
    report_index_t runtime = snapshot->regions.items[neighbour->region].runtime;
    return map_get_index(&snapshot->runtimes[runtime].task_by_id, id);
}

static void assemble_tasks(struct snapshot *snapshot, struct symbolizer *symbolizer)
{
    struct report *report = snapshot->report;
    /* Handed over, since a copy of millions would double their memory. */
    report->tasks.items = snapshot->tasks.items;
    report->tasks.count = snapshot->tasks.count;
    arena_adopt(&report->arena, snapshot->tasks.items);
    FOR_EACH (task, report->tasks) {
        /* Until it is set here, `parent` is an index in `task_links`. */
        const struct task_links *links = &snapshot->task_links.items[task->parent];
        task->body = symbolizer_entry(symbolizer, links->function);
        task->created_at = symbolizer_call(symbolizer, links->creation_site);
        task->parent = find_task(snapshot, task, links->parent);
    }
    LIST_ALLOCATE(&report->arena, report->dependences, snapshot->dependences.count);
    for (size_t i = 0; i < report->dependences.count; i++) {
        const struct seen_dependence *seen = &snapshot->dependences.items[i];
        report->dependences.items[i] = (struct report_dependence){
            .task = seen->task,
            .predecessor = find_task(snapshot, &report->tasks.items[seen->task], seen->predecessor),
            .address = seen->address,
            .name =
                i < MAX_NAMED_DEPENDENCES ? symbolizer_variable(symbolizer, seen->address) : NULL,
            .is_in = seen->is_in};
    }
}

void assemble_report(struct snapshot *snapshot, struct symbolizer *symbolizer)
{
    struct report *report = snapshot->report;
    FOR_EACH (region, snapshot->regions) {
        if (region->info.level > 0) /* else a function is a league's or a target region's */
            symbolizer_note_body(symbolizer, region->info.function, "parallel");
        symbolizer_note_caller(symbolizer, region->info.call_site);
    }
    FOR_EACH (task, snapshot->tasks)
        if (task->is_explicit)
            symbolizer_note_body(symbolizer, snapshot->task_links.items[task->parent].function,
                                 "task");

    for (size_t i = 0; i < report->runtimes.count; i++)
        assemble_runtime(snapshot, i);
    if (!snapshot->is_probe)
        stacks_assemble(snapshot, symbolizer);
    FOR_EACH (thread, snapshot->threads)
        assemble_thread(snapshot, symbolizer, thread);
    assemble_pools(snapshot);
    LIST_ALLOCATE(&report->arena, report->regions, snapshot->regions.count);
    for (size_t i = 0; i < report->regions.count; i++)
        assemble_region(snapshot, symbolizer, &snapshot->regions.items[i],
                        &report->regions.items[i]);
    assemble_tasks(snapshot, symbolizer);
    forks_rule_out(snapshot);
}
