/* Entry points for tasks. */
#include "../runtime/describe.h"
#include "../runtime/task_index.h"
#include "handles.h"

static ompd_rc_t new_task_handle(ompd_address_space_handle_t *owner, const struct gompd_task *task,
                                 const struct gompd_native *found_on, ompd_task_handle_t **handle)
{
    ompd_task_handle_t model;
    TRY(gompd_task_handle_init(&model, owner, task));
    model.found_on = *found_on;
    return gompd_new_handle(&model, sizeof model, handle);
}

ompd_rc_t ompd_get_curr_task_handle(ompd_thread_handle_t *thread_handle,
                                    ompd_task_handle_t **task_handle)
{
    ENTER_THREAD(thread_handle, task_handle);
    struct gompd_task task;
    TRY(gompd_shown_task(space, &thread, &task));
    return new_task_handle(thread_handle->owner, &task, &thread.native, task_handle);
}

ompd_rc_t ompd_get_generating_task_handle(ompd_task_handle_t *task_handle,
                                          ompd_task_handle_t **generating_task_handle)
{
    ENTER_TASK(task_handle, generating_task_handle);
    if (task_handle->task.kind == gompd_task_initial) {
        ompd_task_handle_t model = *task_handle;
        TRY(gompd_initial_team_enclosing(space, &model.task.region, model.initial, &model.initial));
        return gompd_new_handle(&model, sizeof model, generating_task_handle);
    }
    struct gompd_task parent;
    TRY(gompd_task_generator(space, &task_handle->task, &parent));
    /* A thread that ran a child may end before the parent does. */
    struct gompd_native found_on = {0};
    if (task_handle->task.kind == gompd_task_undeferred
        || task_handle->found_on.state == task_handle->task.region.primary)
        found_on = task_handle->found_on;
    return new_task_handle(task_handle->owner, &parent, &found_on, generating_task_handle);
}

ompd_rc_t ompd_get_scheduling_task_handle(ompd_task_handle_t *task_handle,
                                          ompd_task_handle_t **scheduling_task_handle)
{
    ENTER_TASK(task_handle, scheduling_task_handle);
    if (!gompd_task_is_explicit(&task_handle->task))
        return ompd_rc_unavailable;
    const struct gompd_stacked_task *stacked;
    TRY(gompd_task_find_stacked(space, &task_handle->task, &task_handle->found_on, &stacked));
    if (!stacked->lies_on_next)
        return ompd_rc_unavailable;
    return new_task_handle(task_handle->owner, &stacked[1].task, &task_handle->found_on,
                           scheduling_task_handle);
}

ompd_rc_t ompd_get_task_in_parallel(ompd_parallel_handle_t *parallel_handle, int thread_num,
                                    ompd_task_handle_t **task_handle)
{
    ENTER_REGION(parallel_handle, task_handle);
    struct gompd_member member;
    TRY(gompd_member_of(parallel_handle, thread_num, &member));
    if (member.presence == gompd_member_pending || parallel_handle->region.ended_size)
        return ompd_rc_unavailable;
    struct gompd_task task =
        gompd_implicit_task(space, &parallel_handle->region, (uint64_t)thread_num);
    TRY(gompd_task_check_begun(space, &task));
    struct gompd_initial_team team;
    TRY(gompd_initial_team_of_region(parallel_handle, &team));
    ompd_task_handle_t model = {.owner = parallel_handle->owner,
                                .task = task,
                                .found_on = member.thread.native,
                                .primary = parallel_handle->primary};
    if (team.record)
        model.initial = (struct gompd_initial_ids){team.record->region.id, team.record->id};
    /* A league has no task before its first team, or after its last. */
    if (model.initial.region && !model.initial.task)
        return ompd_rc_unavailable;
    return gompd_new_handle(&model, sizeof model, task_handle);
}

ompd_rc_t gompd_copy_task_handle(ompd_task_handle_t *task, ompd_task_handle_t **copy)
{
    ENTER(task, copy);
    return gompd_new_handle(task, sizeof *task, copy);
}

ompd_rc_t ompd_rel_task_handle(ompd_task_handle_t *task_handle)
{
    return gompd_release_handle(task_handle);
}

static struct gompd_identity identity(const ompd_task_handle_t *handle)
{
    if (!handle)
        return (struct gompd_identity){0};
    const struct gompd_task *task = &handle->task;
    return (struct gompd_identity){handle->owner, gompd_task_id(task),
                                   task->kind == gompd_task_initial ? handle->initial.task
                                                                    : task->fn};
}

ompd_rc_t ompd_task_handle_compare(ompd_task_handle_t *task_handle_1,
                                   ompd_task_handle_t *task_handle_2, int *cmp_value)
{
    return gompd_compare(identity(task_handle_1), identity(task_handle_2), cmp_value);
}

/* The record is NULL for a task that is not an initial one. */
static ompd_rc_t find_initial_team(const ompd_task_handle_t *handle,
                                   struct gompd_initial_team *team)
{
    *team = (struct gompd_initial_team){0};
    return handle->task.kind == gompd_task_initial ? gompd_initial_team_of_task(handle, team)
                                                   : ompd_rc_ok;
}

ompd_rc_t ompd_get_task_function(ompd_task_handle_t *task_handle, ompd_address_t *entry_point)
{
    ENTER(task_handle, entry_point);
    if (!gompd_sees_bodies(space) && task_handle->task.kind != gompd_task_deferred)
        return ompd_rc_unavailable;
    TRY(gompd_check_task_handle(task_handle));
    struct gompd_initial_team team;
    TRY(find_initial_team(task_handle, &team));
    ompd_addr_t function = team.record ? team.record->function : 0;
    if (!function)
        TRY(gompd_task_function(space, &task_handle->task, &task_handle->found_on, &function));
    *entry_point = (ompd_address_t){OMPD_SEGMENT_UNSPECIFIED, function};
    return ompd_rc_ok;
}

ompd_rc_t ompd_get_task_frame(ompd_task_handle_t *task_handle, ompd_frame_info_t *exit_frame,
                              ompd_frame_info_t *enter_frame)
{
    ENTER(task_handle, exit_frame && enter_frame);
    if (!gompd_sees_bodies(space))
        return ompd_rc_unavailable;
    TRY(gompd_check_task_handle(task_handle));
    struct gompd_initial_team team;
    TRY(find_initial_team(task_handle, &team));
    /* The stack shows only the innermost initial task. */
    if (team.record && (team.record->has_frames || team.is_lent || team.is_hidden))
        return gompd_stacked_task_frames(&(struct gompd_stacked_task){.record = team.record},
                                         exit_frame, enter_frame);
    const struct gompd_stacked_task *stacked;
    TRY(gompd_task_find_stacked(space, &task_handle->task, &task_handle->found_on, &stacked));
    return gompd_stacked_task_frames(stacked, exit_frame, enter_frame);
}

ompd_rc_t gompd_get_task_info(ompd_task_handle_t *task, gompd_task_info_t *info)
{
    ENTER_TASK(task, HAS_ROOM(info));
    gompd_task_info_t full;
    TRY(gompd_describe_task(space, &task->task, &full));
    struct gompd_initial_team team;
    TRY(find_initial_team(task, &team));
    if (team.record) {
        full.unique_id = team.record->id;
        full.function = team.record->function;
        full.creation_site = team.record->site;
    }
    if (team.is_lent || team.is_hidden)
        full.state = gompd_task_suspended;
    gompd_fill(info, &full);
    return ompd_rc_ok;
}

struct task_search {
    struct gompd_space *space;
    gompd_id_t id;
    ompd_rc_t rc;
    struct gompd_task task;
};

static bool match_task(const struct gompd_region *region, void *data)
{
    struct task_search *search = data;
    const struct gompd_task_index *task_index;
    ompd_rc_t rc = gompd_task_index_of(search->space, region, &task_index);
    const struct gompd_indexed_task *indexed =
        rc == ompd_rc_ok ? gompd_task_index_find(task_index, search->id) : NULL;
    if (indexed)
        search->rc = gompd_task_at(search->space, region, indexed->address, &search->task);
    else if (rc == ompd_rc_nomem)
        search->rc = rc;
    return search->rc != ompd_rc_unavailable;
}

/* The id is looked for, never followed, since it may be stale. */
ompd_rc_t gompd_get_task_by_id(ompd_address_space_handle_t *handle, gompd_id_t id,
                               ompd_task_handle_t **task)
{
    ENTER_SPACE(handle, task);
    struct task_search search = {.space = space, .id = id, .rc = ompd_rc_unavailable};
    ompd_rc_t rc = gompd_region_walk(space, match_task, &search);
    if (rc != ompd_rc_incomplete)
        TRY(rc);
    TRY(search.rc);
    return new_task_handle(handle, &search.task, &(struct gompd_native){0}, task);
}
