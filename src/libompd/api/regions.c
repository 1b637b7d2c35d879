/* Entry points for parallel regions. */
#include "../runtime/describe.h"
#include "handles.h"

ompd_rc_t ompd_get_curr_parallel_handle(ompd_thread_handle_t *thread_handle,
                                        ompd_parallel_handle_t **parallel_handle)
{
    ENTER_THREAD(thread_handle, parallel_handle);
    struct gompd_region region;
    TRY(gompd_shown_region(space, &thread, &region));
    return gompd_new_parallel_handle(thread_handle->owner, &region, parallel_handle);
}

ompd_rc_t ompd_get_enclosing_parallel_handle(ompd_parallel_handle_t *parallel_handle,
                                             ompd_parallel_handle_t **enclosing_parallel_handle)
{
    ENTER_REGION(parallel_handle, enclosing_parallel_handle);
    if (parallel_handle->region.level == 0) {
        struct gompd_initial_ids ids = {.region = parallel_handle->unique_id};
        TRY(gompd_initial_team_enclosing(space, &parallel_handle->region, ids, &ids));
        ompd_parallel_handle_t model = *parallel_handle;
        model.unique_id = ids.region;
        return gompd_new_handle(&model, sizeof model, enclosing_parallel_handle);
    }
    struct gompd_region enclosing;
    TRY(gompd_region_enclosing(space, &parallel_handle->region, &enclosing, NULL));
    return gompd_new_parallel_handle(parallel_handle->owner, &enclosing, enclosing_parallel_handle);
}

ompd_rc_t ompd_get_task_parallel_handle(ompd_task_handle_t *task_handle,
                                        ompd_parallel_handle_t **task_parallel_handle)
{
    ENTER_TASK(task_handle, task_parallel_handle);
    ompd_parallel_handle_t model;
    TRY(gompd_parallel_handle_init(&model, task_handle->owner, &task_handle->task.region));
    if (model.region.level == 0)
        model.unique_id = task_handle->initial.region;
    return gompd_new_handle(&model, sizeof model, task_parallel_handle);
}

ompd_rc_t gompd_copy_parallel_handle(ompd_parallel_handle_t *region, ompd_parallel_handle_t **copy)
{
    ENTER(region, copy);
    return gompd_new_handle(region, sizeof *region, copy);
}

ompd_rc_t ompd_rel_parallel_handle(ompd_parallel_handle_t *parallel_handle)
{
    return gompd_release_handle(parallel_handle);
}

static struct gompd_identity identity(const ompd_parallel_handle_t *handle)
{
    if (!handle)
        return (struct gompd_identity){0};
    return (struct gompd_identity){handle->owner, handle->unique_id,
                                   handle->unique_id ? 0 : gompd_region_id(&handle->region)};
}

ompd_rc_t ompd_parallel_handle_compare(ompd_parallel_handle_t *parallel_handle_1,
                                       ompd_parallel_handle_t *parallel_handle_2, int *cmp_value)
{
    return gompd_compare(identity(parallel_handle_1), identity(parallel_handle_2), cmp_value);
}

/* A league or a target region on the host is known only from the agent's record. */
static ompd_rc_t give_region_info(ompd_parallel_handle_t *region, gompd_region_info_t *full,
                                  gompd_region_info_t *info)
{
    if (full->level == 0 && region->unique_id) {
        struct gompd_initial_team team;
        TRY(gompd_initial_team_of_region(region, &team));
        full->unique_id = region->unique_id;
        full->function = team.record->region.function;
        full->call_site = team.record->region.site;
    }
    gompd_fill(info, full);
    return ompd_rc_ok;
}

ompd_rc_t gompd_get_region_info(ompd_parallel_handle_t *region, gompd_region_info_t *info)
{
    ENTER_REGION(region, HAS_ROOM(info));
    gompd_region_info_t full;
    TRY(gompd_describe_region(space, &region->region, &full));
    return give_region_info(region, &full, info);
}

ompd_rc_t gompd_get_region_outline(ompd_parallel_handle_t *region, ompd_word_t thread_num,
                                   gompd_region_info_t *info)
{
    ENTER_REGION(region, HAS_ROOM(info) && thread_num >= 0);
    gompd_region_info_t full;
    TRY(gompd_outline_region(space, &region->region, (uint64_t)thread_num, &full));
    return give_region_info(region, &full, info);
}

struct region_search {
    gompd_id_t id;
    bool found;
    struct gompd_region region;
};

static bool match_region(const struct gompd_region *region, void *data)
{
    struct region_search *search = data;
    search->region = *region;
    search->found = gompd_region_id(region) == search->id;
    return search->found;
}

/* The id is looked for, never followed, since it may be stale. */
ompd_rc_t gompd_get_region_by_id(ompd_address_space_handle_t *handle, gompd_id_t id,
                                 ompd_parallel_handle_t **region)
{
    ENTER_SPACE(handle, region);
    struct region_search search = {.id = id};
    ompd_rc_t rc = gompd_region_walk(space, match_region, &search);
    if (search.found)
        return gompd_new_parallel_handle(handle, &search.region, region);
    return rc == ompd_rc_ok || rc == ompd_rc_incomplete ? ompd_rc_unavailable : rc;
}
