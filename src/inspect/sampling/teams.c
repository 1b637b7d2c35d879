/* SPDX-License-Identifier: MIT */
#include "teams.h"

#include "inspect/capture/assemble.h"
#include "inspect/frames/stacks.h"

enum { LEVEL_LIMIT = 64 };

static report_index_t add_region(struct tick *tick, report_index_t runtime,
                                 ompd_parallel_handle_t *handle, gompd_id_t id, int depth)
{
    struct snapshot *snapshot = &tick->snapshot;
    struct map *by_id = &snapshot->runtimes[runtime].region_by_id;
    struct seen_region region = {
        .runtime = runtime, .parent = REPORT_NONE, .info.size = sizeof region.info};
    if (map_get(by_id, id) || gompd_get_region_info(handle, &region.info) != ompd_rc_ok
        || region.info.level < 1)
        return map_get_index(by_id, id);
    ompd_parallel_handle_t *enclosing;
    if (region.info.level > 1 && depth < LEVEL_LIMIT
        && ompd_get_enclosing_parallel_handle(handle, &enclosing) == ompd_rc_ok) {
        region.parent = add_region(tick, runtime, enclosing, region.info.parent, depth + 1);
        ompd_rel_parallel_handle(enclosing);
    }
    /* Before any frame of theirs is named. */
    struct symbolizer *symbolizer = &tick->lore->symbolizer;
    if (region.info.function && !map_get(&symbolizer->constructs, region.info.function)) {
        symbolizer_note_body(symbolizer, region.info.function, "parallel");
        symbolizer_note_caller(symbolizer, region.info.call_site);
    }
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

static void find_region(struct tick *tick, struct seen_thread *thread)
{
    thread->region =
        map_get_index(&tick->snapshot.runtimes[thread->runtime].region_by_id, thread->info.region);
    ompd_thread_handle_t *handle = thread->region < 0 ? open_thread(&tick->snapshot, thread) : NULL;
    if (!handle)
        return;
    ompd_parallel_handle_t *region;
    if (ompd_get_curr_parallel_handle(handle, &region) == ompd_rc_ok) {
        thread->region = add_region(tick, thread->runtime, region, thread->info.region, 0);
        ompd_rel_parallel_handle(region);
    }
    ompd_rel_thread_handle(handle);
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
    FOR_EACH (thread, snapshot->threads)
        if (thread->runtime >= 0 && !thread->info.idle && thread->info.level > 0)
            find_region(tick, thread);
    FOR_EACH (thread, snapshot->threads)
        if (thread->region < 0 && thread->info.role == gompd_role_pool_worker)
            thread->region = team_of_pool(snapshot, thread->info.pool);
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
                              .schedule = find_schedule(snapshot, index)};
}

void teams_assemble(struct tick *tick)
{
    struct report *report = tick->snapshot.report;
    LIST_ALLOCATE(&report->arena, report->regions, tick->snapshot.regions.count);
    LIST_ALLOCATE(&report->arena, tick->sample->teams, report->regions.count);
    for (size_t i = 0; i < report->regions.count; i++)
        assemble_team(tick, (report_index_t)i);
}
