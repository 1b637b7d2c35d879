#include "handles.h"

#include <string.h>

#include "../icv/startup.h"
#include "../runtime/records.h"

ompd_rc_t gompd_admit(const ompd_address_space_handle_t *owner, bool arguments_good)
{
    if (!owner || owner->released)
        return ompd_rc_stale_handle;
    if (!arguments_good)
        return ompd_rc_bad_input;
    return gompd_tool.initialized ? ompd_rc_ok : ompd_rc_callback_error;
}

/* The reference keeps the space whole even if a visitor releases it. */
struct gompd_space *gompd_enter(ompd_address_space_handle_t *owner)
{
    owner->references++;
    gompd_space_hold(&owner->space, false);
    return &owner->space;
}

void gompd_leave(struct gompd_space **space)
{
    gompd_space_release(*space, false);
    gompd_unref((ompd_address_space_handle_t *)*space);
}

void gompd_unref(ompd_address_space_handle_t *owner)
{
    if (--owner->references)
        return;
    gompd_startup_free(owner->space.startup);
    gompd_space_close(&owner->space);
    gompd_free(owner);
}

ompd_rc_t gompd_new_thread_handle(ompd_address_space_handle_t *owner,
                                  const struct gompd_thread *thread, ompd_thread_handle_t **handle)
{
    ompd_thread_handle_t model = {.owner = owner, .native = thread->native};
    if (thread->at.level == 1 && thread->at.number)
        model.team = thread->at.team;
    return gompd_new_handle(&model, sizeof model, handle);
}

/* Spares listing the threads if this one is known to live: the tool still has it, or it is in the
   main thread's present team.  The main thread's record is always mapped, so it can be asked. */
static ompd_rc_t vouch_for(const ompd_thread_handle_t *handle)
{
    struct gompd_space *space = &handle->owner->space;
    if (!handle->team || !space->main_state)
        return ompd_rc_ok;
    bool is_there = gompd_native_tool_has(space->target, &handle->native);
    struct gompd_thread primary = {0};
    if (!is_there)
        ATTEMPT(gompd_thread_read_state(space, space->main_state, &primary));
    if (is_there || primary.at.team == handle->team)
        gompd_native_vouch(space->target, &handle->native);
    return ompd_rc_ok;
}

ompd_rc_t gompd_thread_of(const ompd_thread_handle_t *handle, struct gompd_thread *thread)
{
    TRY(vouch_for(handle));
    TRY(gompd_thread_read(&handle->owner->space, &handle->native, thread));
    /* An empty record is no sign of an end: a target region on the host has one too. */
    ompd_rc_t rc =
        thread->at.number ? gompd_thread_check(&handle->owner->space, thread) : ompd_rc_ok;
    return rc == ompd_rc_unavailable ? ompd_rc_stale_handle : rc;
}

static ompd_rc_t unique_id_of(struct gompd_space *space, const struct gompd_region *region,
                              gompd_id_t *id)
{
    const struct gompd_agent_region *record;
    TRY(gompd_region_record(space, region, &record));
    *id = record ? record->id : 0;
    return ompd_rc_ok;
}

static ompd_rc_t find_primary_lwp(struct gompd_space *space, const struct gompd_region *region,
                                  gompd_lwp_t *lwp)
{
    struct gompd_native primary = {0};
    if (region->primary != space->main_state)
        ATTEMPT(gompd_native_by_state(space->target, region->primary, &primary));
    *lwp = primary.is_main ? 0 : primary.lwp;
    return ompd_rc_ok;
}

static ompd_rc_t check_primary(struct gompd_space *space, const struct gompd_region *region,
                               gompd_lwp_t lwp)
{
    gompd_lwp_t now = 0;
    if (lwp)
        TRY(find_primary_lwp(space, region, &now));
    return now == lwp ? ompd_rc_ok : ompd_rc_stale_handle;
}

ompd_rc_t gompd_initial_team_of_region(const ompd_parallel_handle_t *handle,
                                       struct gompd_initial_team *team)
{
    struct gompd_initial_ids ids = {.region = handle->region.level ? 0 : handle->unique_id};
    return gompd_initial_team_find(&handle->owner->space, &handle->region, ids, team);
}

ompd_rc_t gompd_initial_team_of_task(const ompd_task_handle_t *handle,
                                     struct gompd_initial_team *team)
{
    return gompd_initial_team_find(&handle->owner->space, &handle->task.region, handle->initial,
                                   team);
}

ompd_rc_t gompd_check_task_handle(const ompd_task_handle_t *handle)
{
    struct gompd_space *space = &handle->owner->space;
    TRY(check_primary(space, &handle->task.region, handle->primary));
    struct gompd_initial_team team;
    if (handle->initial.region)
        TRY(gompd_initial_team_of_task(handle, &team));
    return gompd_task_check(space, &handle->task);
}

ompd_rc_t gompd_check_parallel_handle(const ompd_parallel_handle_t *handle)
{
    struct gompd_space *space = &handle->owner->space;
    TRY(check_primary(space, &handle->region, handle->primary));
    if (!handle->unique_id)
        return gompd_region_check(space, &handle->region);
    struct gompd_initial_team team;
    if (handle->region.level == 0)
        return gompd_initial_team_of_region(handle, &team);
    /* Only the agent can tell a region from the next one that reuses its team. */
    gompd_id_t id;
    TRY(unique_id_of(space, &handle->region, &id));
    if (id == handle->unique_id)
        return ompd_rc_ok;
    return id || handle->region.ended_size ? ompd_rc_stale_handle
                                           : gompd_region_check(space, &handle->region);
}

ompd_rc_t gompd_member_of(const ompd_parallel_handle_t *handle, int number,
                          struct gompd_member *member)
{
    struct gompd_space *space = &handle->owner->space;
    struct gompd_team team;
    TRY(gompd_region_team(space, &handle->region, &team));
    if (number < 0 || (uint64_t)number >= team.size)
        return ompd_rc_bad_input;
    return gompd_member_read(space, &handle->region, &team, (uint64_t)number, member);
}

ompd_rc_t gompd_parallel_handle_init(ompd_parallel_handle_t *handle,
                                     ompd_address_space_handle_t *owner,
                                     const struct gompd_region *region)
{
    *handle = (ompd_parallel_handle_t){.owner = owner, .region = *region};
    TRY(find_primary_lwp(&owner->space, region, &handle->primary));
    if (region->level)
        return unique_id_of(&owner->space, region, &handle->unique_id);
    struct gompd_initial_ids ids;
    TRY(gompd_initial_region_ids(&owner->space, region, &ids));
    handle->unique_id = ids.region;
    return ompd_rc_ok;
}

ompd_rc_t gompd_task_handle_init(ompd_task_handle_t *handle, ompd_address_space_handle_t *owner,
                                 const struct gompd_task *task)
{
    *handle = (ompd_task_handle_t){.owner = owner, .task = *task};
    TRY(find_primary_lwp(&owner->space, &task->region, &handle->primary));
    return gompd_initial_task_ids(&owner->space, &task->region, &handle->initial);
}

ompd_rc_t gompd_new_handle(const void *model, size_t size, void *out)
{
    ompd_address_space_handle_t **handle;
    TRY(gompd_alloc(1, size, &handle));
    memcpy(handle, model, size);
    (*handle)->references++;
    memcpy(out, &handle, sizeof(void *));
    return ompd_rc_ok;
}

ompd_rc_t gompd_new_parallel_handle(ompd_address_space_handle_t *owner,
                                    const struct gompd_region *region,
                                    ompd_parallel_handle_t **handle)
{
    ompd_parallel_handle_t model;
    TRY(gompd_parallel_handle_init(&model, owner, region));
    return gompd_new_handle(&model, sizeof model, handle);
}

ompd_rc_t gompd_release_handle(void *handle)
{
    if (!handle)
        return ompd_rc_stale_handle;
    gompd_unref(*(ompd_address_space_handle_t **)handle);
    gompd_free(handle);
    return ompd_rc_ok;
}

/* Two handles to one runtime may come from two initializations. */
static void space_key(const ompd_address_space_handle_t *owner, uint64_t key[2])
{
    const struct gompd_facts *facts = gompd_facts(owner->space.target);
    key[0] = (uintptr_t)facts->context;
    key[1] = facts->code;
}

ompd_rc_t gompd_compare(struct gompd_identity first, struct gompd_identity second, int *order)
{
    if (!first.owner || !second.owner)
        return ompd_rc_stale_handle;
    if (!order)
        return ompd_rc_bad_input;
    uint64_t left[] = {0, 0, first.major, first.minor};
    uint64_t right[] = {0, 0, second.major, second.minor};
    space_key(first.owner, left);
    space_key(second.owner, right);
    *order = 0;
    for (size_t i = 0; i < COUNT_OF(left) && !*order; i++)
        *order = (left[i] > right[i]) - (left[i] < right[i]);
    return ompd_rc_ok;
}

void gompd_fill(void *to, const void *from)
{
    ompd_size_t room = *(const ompd_size_t *)to;
    ompd_size_t size = *(const ompd_size_t *)from;
    memcpy((ompd_size_t *)to + 1, (const ompd_size_t *)from + 1,
           (room < size ? room : size) - sizeof size);
}
