/* Entry points for ICVs and control variables. */
#include "../icv/display.h"
#include "../icv/icv.h"
#include "../runtime/abandoned.h"
#include "handles.h"

/* One of the two outputs is set. */
struct request {
    const struct gompd_icv *icv;
    ompd_word_t *number;
    const char **string;
};

static ompd_rc_t answer(const struct gompd_icv_owner *owner, const struct request *request)
{
    if (request->number)
        return gompd_icv_number(owner, request->icv, request->number);
    struct gompd_text text = {0};
    ompd_rc_t rc = gompd_icv_text(owner, request->icv, &text);
    if (rc == ompd_rc_ok)
        *request->string = text.bytes;
    else
        gompd_text_clear(&text);
    return rc;
}

static ompd_rc_t ask_space(ompd_address_space_handle_t *handle, const struct request *request)
{
    ENTER_SPACE(handle, true);
    return answer(&(struct gompd_icv_owner){.space = space}, request);
}

/* An undeferred task's record lies on the stack.  Once its thread has jumped out of a region, later
   calls may have overwritten any part of it. */
static ompd_rc_t check_record(struct gompd_space *space, const struct gompd_native *runner,
                              const struct gompd_task *task)
{
    if (task->kind != gompd_task_undeferred || !runner->lwp)
        return ompd_rc_ok;
    struct gompd_thread thread;
    TRY(gompd_thread_read(space, runner, &thread));
    const struct gompd_abandoned *abandoned;
    TRY(gompd_abandoned_by(space, &thread, &abandoned));
    return abandoned->count ? ompd_rc_unavailable : ompd_rc_ok;
}

static ompd_rc_t ask_thread(ompd_thread_handle_t *handle, const struct request *request)
{
    ENTER_THREAD(handle, true);
    /* An idle worker's record is stale, and a starting team's task is not yet initialized. */
    struct gompd_task task;
    TRY(gompd_task_current(space, &thread, &task));
    TRY(check_record(space, &thread.native, &task));
    return answer(&(struct gompd_icv_owner){.space = space, .thread = &thread}, request);
}

/* The narrower scopes take only some of the handles of their type. */
static bool region_fits(const struct gompd_initial_team *team, ompd_scope_t scope)
{
    if (scope == ompd_scope_parallel)
        return true;
    return team->record
           && team->record->kind
                  == (scope == ompd_scope_teams ? GOMPD_BODY_TEAMS : GOMPD_BODY_TARGET);
}

static ompd_rc_t ask_region(ompd_parallel_handle_t *handle, ompd_scope_t scope,
                            const struct request *request)
{
    ENTER_REGION(handle, true);
    struct gompd_icv_owner owner = {.space = space, .region = &handle->region};
    TRY(gompd_initial_team_of_region(handle, &owner.initial));
    return region_fits(&owner.initial, scope) ? answer(&owner, request)
                                              : ompd_rc_incompatible_handle;
}

static ompd_rc_t ask_task(ompd_task_handle_t *handle, ompd_scope_t scope,
                          const struct request *request)
{
    ENTER_TASK(handle, true);
    if (scope == ompd_scope_implicit_task && gompd_task_is_explicit(&handle->task))
        return ompd_rc_incompatible_handle;
    TRY(check_record(space, &handle->found_on, &handle->task));
    struct gompd_icv_owner owner = {
        .space = space, .region = &handle->task.region, .task = &handle->task};
    TRY(gompd_initial_team_of_task(handle, &owner.initial));
    return answer(&owner, request);
}

static ompd_rc_t ask(void *handle, ompd_scope_t scope, const struct request *request)
{
    const struct gompd_icv *icv = request->icv;
    if (!handle)
        return ompd_rc_stale_handle;
    if (!icv || (!request->number && !request->string))
        return ompd_rc_bad_input;
    switch (scope) {
    case ompd_scope_address_space:
        return icv->scope == scope ? ask_space(handle, request) : ompd_rc_incompatible;
    case ompd_scope_thread:
        return icv->scope == scope ? ask_thread(handle, request) : ompd_rc_incompatible;
    case ompd_scope_parallel:
    case ompd_scope_teams:
    case ompd_scope_target:
        return icv->scope == ompd_scope_parallel ? ask_region(handle, scope, request)
                                                 : ompd_rc_incompatible;
    case ompd_scope_task:
    case ompd_scope_implicit_task:
        return icv->scope == ompd_scope_task || icv->of_task ? ask_task(handle, scope, request)
                                                             : ompd_rc_incompatible;
    default:
        return ompd_rc_incompatible;
    }
}

ompd_rc_t ompd_get_icv_from_scope(void *handle, ompd_scope_t scope, ompd_icv_id_t icv_id,
                                  ompd_word_t *icv_value)
{
    return ask(handle, scope, &(struct request){gompd_icv_find(icv_id), .number = icv_value});
}

ompd_rc_t ompd_get_icv_string_from_scope(void *handle, ompd_scope_t scope, ompd_icv_id_t icv_id,
                                         const char **icv_string)
{
    return ask(handle, scope, &(struct request){gompd_icv_find(icv_id), .string = icv_string});
}

ompd_rc_t ompd_enumerate_icvs(ompd_address_space_handle_t *handle, ompd_icv_id_t current,
                              ompd_icv_id_t *next_id, const char **next_icv_name,
                              ompd_scope_t *next_scope, int *more)
{
    ENTER_SPACE(handle, next_id && next_icv_name && next_scope && more && current < ICV_END);
    ompd_icv_id_t id;
    ompd_icv_id_t after;
    TRY(gompd_icv_next(space, current, &id));
    const struct gompd_icv *icv = gompd_icv_find(id);
    if (!icv)
        return ompd_rc_bad_input;
    TRY(gompd_icv_next(space, id, &after));
    TRY(gompd_copy_string(icv->name, next_icv_name));
    *next_id = id;
    *next_scope = icv->scope;
    *more = after < ICV_END;
    return ompd_rc_ok;
}

ompd_rc_t ompd_get_display_control_vars(ompd_address_space_handle_t *handle,
                                        const char *const **control_vars)
{
    ENTER_SPACE(handle, control_vars);
    return gompd_display_variables(space, control_vars);
}

ompd_rc_t ompd_rel_display_control_vars(const char *const **control_vars)
{
    if (!control_vars || !*control_vars || !gompd_tool.standard.free_memory)
        return ompd_rc_bad_input;
    gompd_free(*control_vars);
    *control_vars = NULL;
    return ompd_rc_ok;
}
