/* SPDX-License-Identifier: MIT */
#include "teams.h"

#include "entries.h"
#include "inspect/capture/assemble.h"
#include "inspect/frames/stacks.h"

enum { LEVEL_LIMIT = 64 };

/* The one through which a region is read. */
struct member {
    report_index_t runtime;
    ompd_thread_handle_t *handle;
};

static bool read_outline(struct member member, ompd_parallel_handle_t *region,
                         gompd_region_info_t *info)
{
    ompd_word_t number;
    *info = (gompd_region_info_t){.size = sizeof *info};
    return gompd_get_thread_num_in(member.handle, region, &number) == ompd_rc_ok
           && gompd_get_region_outline(region, number, info) == ompd_rc_ok && info->level > 0;
}

/* A member may show the body where those before it did not. */
static report_index_t add_region(struct tick *tick, struct member member,
                                 ompd_parallel_handle_t *handle, gompd_id_t id)
{
    struct snapshot *snapshot = &tick->snapshot;
    struct map *by_id = &snapshot->runtimes[member.runtime].region_by_id;
    struct seen_region region = {.runtime = member.runtime, .parent = REPORT_NONE};
    report_index_t index = map_get_index(by_id, id);
    if ((index >= 0 && snapshot->regions.items[index].info.function)
        || !read_outline(member, handle, &region.info) || region.info.level > LEVEL_LIMIT)
        return index;
    ompd_parallel_handle_t *enclosing;
    if (region.info.level > 1
        && ompd_get_enclosing_parallel_handle(handle, &enclosing) == ompd_rc_ok) {
        region.parent = add_region(tick, member, enclosing, region.info.parent);
        ompd_rel_parallel_handle(enclosing);
    }
    /* Before any frame of theirs is named. */
    struct symbolizer *symbolizer = &tick->lore->symbolizer;
    if (region.info.function && !map_get(&symbolizer->constructs, region.info.function)) {
        symbolizer_note_body(symbolizer, region.info.function, "parallel");
        symbolizer_note_caller(symbolizer, region.info.call_site);
    }
    if (index >= 0)
        snapshot->regions.items[index].info.function = region.info.function;
    else
        map_put_index(by_id, id, VECTOR_ADD(snapshot->regions, region));
    return map_get_index(by_id, id);
}

/* The caller releases it.  NULL if the thread has gone. */
static ompd_thread_handle_t *open_thread(const struct snapshot *snapshot,
                                         const struct seen_thread *thread)
{
    ompd_thread_handle_t *handle;
    return ompd_get_thread_handle(snapshot->session->runtimes.items[thread->runtime].handle,
                                  OMPD_THREAD_ID_LWP, sizeof thread->inner_lwp, &thread->inner_lwp,
                                  &handle)
                   == ompd_rc_ok
               ? handle
               : NULL;
}

/* An implicit task would give the region's body, perhaps after reading every member. */
static ompd_addr_t find_task_body(struct tick *tick, ompd_thread_handle_t *thread)
{
    ompd_task_handle_t *task;
    if (ompd_get_curr_task_handle(thread, &task) != ompd_rc_ok)
        return 0;
    struct lore *lore = tick->lore;
    ompd_word_t is_implicit = 1;
    ompd_address_t body = {0};
    ompd_get_icv_from_scope(task, ompd_scope_task, lore->implicit_icv, &is_implicit);
    if (!is_implicit && ompd_get_task_function(task, &body) == ompd_rc_ok)
        symbolizer_note_body(&lore->symbolizer, body.address, "task");
    ompd_rel_task_handle(task);
    return body.address;
}

static void find_region(struct tick *tick, struct seen_thread *thread)
{
    struct member member = {thread->runtime, open_thread(&tick->snapshot, thread)};
    if (!member.handle)
        return;
    ompd_parallel_handle_t *region;
    if (ompd_get_curr_parallel_handle(member.handle, &region) == ompd_rc_ok) {
        thread->region = add_region(tick, member, region, thread->info.region);
        ompd_rel_parallel_handle(region);
    }
    if (thread->region >= 0 && thread->has_registers
        && tick->snapshot.regions.items[thread->region].info.tasks_unfinished > 0)
        tick->task_bodies[thread - tick->snapshot.threads.items] =
            find_task_body(tick, member.handle);
    ompd_rel_thread_handle(member.handle);
}

/* A team of one leaves the pool as it is.  Any other has all of its workers, or ends the rest. */
static report_index_t team_of_pool(const struct snapshot *snapshot, gompd_id_t pool)
{
    FOR_EACH (region, snapshot->regions)
        if (region->info.pool == pool && region->info.level == 1 && region->info.team_size > 1)
            return (report_index_t)(region - snapshot->regions.items);
    return REPORT_NONE;
}

void teams_capture(struct tick *tick)
{
    struct snapshot *snapshot = &tick->snapshot;
    tick->task_bodies =
        report_alloc(snapshot->report, snapshot->threads.count, sizeof(ompd_addr_t));
    FOR_EACH (thread, snapshot->threads)
        if (thread->runtime >= 0 && !thread->info.idle && thread->info.level > 0)
            find_region(tick, thread);
    FOR_EACH (thread, snapshot->threads)
        if (thread->region < 0 && thread->info.role == gompd_role_pool_worker)
            thread->region = team_of_pool(snapshot, thread->info.pool);
    /* Every stack may end early, as in a BLAS library's assembly code. */
    FOR_EACH (region, snapshot->regions)
        if (!region->info.function)
            region->info.function = paces_recall_body(tick->paces, &region->info, tick->last_time);
}

static const char *read_schedule(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    ompd_thread_handle_t *handle = open_thread(snapshot, thread);
    if (!handle)
        return NULL;
    gompd_loop_info_t loop = {.size = sizeof loop};
    ompd_rc_t rc = gompd_get_loop_info(handle, &loop);
    ompd_rel_thread_handle(handle);
    return rc == ompd_rc_ok && loop.is_sections != GOMPD_UNKNOWN
               ? schedule_name(assemble_schedule(&loop))
               : NULL;
}

/* One member that is still at work is asked. */
static const char *find_schedule(const struct snapshot *snapshot, report_index_t team)
{
    FOR_EACH (thread, snapshot->threads)
        if (thread->region == team && thread->info.level > 0 && thread->has_registers
            && !seen_in_openmp_wait(thread))
            return read_schedule(snapshot, thread);
    return NULL;
}

/* No member runs the body while the primary starts their threads, or once all are done. */
static void find_body_by_call(struct tick *tick, report_index_t index,
                              const struct seen_thread *primary, struct report_region *reported)
{
    struct lore *lore = tick->lore;
    ompd_addr_t site = reported->call_site ? reported->call_site->pc : 0;
    if (!site && primary && primary->region == index) {
        struct entry_call call = entries_find(lore, reported_thread(&tick->snapshot, primary));
        if (!entry_starts_region(call.entry) || !call.site)
            return;
        site = call.site;
        reported->call_site = symbolizer_call(&lore->symbolizer, site);
        reported->start_frame = (report_index_t)call.caller;
    }
    ompd_addr_t body = site ? entries_subject(lore, site) : 0;
    symbolizer_note_body(&lore->symbolizer, body, "parallel");
    reported->body = symbolizer_entry(&lore->symbolizer, body);
}

static void assemble_team(struct tick *tick, report_index_t index)
{
    struct snapshot *snapshot = &tick->snapshot;
    struct symbolizer *symbolizer = &tick->lore->symbolizer;
    const struct seen_region *region = &snapshot->regions.items[index];
    const struct seen_thread *primary = snapshot_thread(snapshot, region->info.primary);
    struct report_region *reported = &snapshot->report->regions.items[index];
    *reported = (struct report_region){
        .parent = region->parent,
        .body = symbolizer_entry(symbolizer, region->info.function),
        .call_site = symbolizer_call(symbolizer, region->info.call_site),
        .primary = primary ? (report_lwp_t)primary->lwp : 0,
        .start_frame =
            primary ? stacks_index(snapshot, primary, region->info.start_frame) : REPORT_NONE};
    if (!reported->body)
        find_body_by_call(tick, index, primary, reported);
    assemble_region_place(reported);

    struct sampled_team *teams = tick->sample->teams.items;
    const struct sampled_construct *parent =
        region->parent >= 0 ? teams[region->parent].construct : NULL;
    teams[index] =
        (struct sampled_team){.construct = parent || region->info.level == 1
                                               ? catalog_construct(tick->catalog, reported, parent)
                                               : NULL,
                              .parent = region->parent,
                              .size = (int32_t)region->info.team_size,
                              .primary = reported->primary,
                              .schedule = find_schedule(snapshot, index),
                              .has_tasks = region->info.tasks_unfinished > 0};
    paces_note(tick->paces, (size_t)index,
               snapshot->session->runtimes.items[region->runtime].handle, &region->info, tick->time,
               &teams[index]);
}

void teams_assemble(struct tick *tick)
{
    struct report *report = tick->snapshot.report;
    LIST_ALLOCATE(&report->arena, report->regions, tick->snapshot.regions.count);
    LIST_ALLOCATE(&report->arena, tick->sample->teams, report->regions.count);
    for (size_t i = 0; i < report->regions.count; i++)
        assemble_team(tick, (report_index_t)i);
}
