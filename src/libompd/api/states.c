/* Entry points for states and waits. */
#include "../runtime/wait.h"
#include "handles.h"

#define STATE(name)                                                                                \
    {                                                                                              \
        ompt_state_##name, "ompt_state_" #name                                                     \
    }

/* Enumeration starts from the first, and so never gives it: no thread handle has that state. */
static const struct {
    ompd_word_t value;
    const char *name;
} STATES[] = {
    STATE(undefined),
    STATE(work_serial),
    STATE(work_parallel),
    STATE(wait_barrier),
    STATE(wait_barrier_implicit_parallel),
    STATE(wait_barrier_implicit_workshare),
    STATE(wait_barrier_explicit),
    STATE(wait_taskwait),
    STATE(wait_taskgroup),
    STATE(wait_lock),
    STATE(wait_critical),
    STATE(wait_atomic),
    STATE(wait_ordered),
    STATE(wait_target),
    STATE(wait_target_map),
    STATE(wait_target_update),
    STATE(idle),
    STATE(overhead),
};

/* COUNT_OF(STATES) if it is none of them. */
static size_t state_index(ompd_word_t state)
{
    size_t index = 0;
    while (index < COUNT_OF(STATES) && STATES[index].value != state)
        index++;
    return index;
}

ompd_rc_t ompd_enumerate_states(ompd_address_space_handle_t *handle, ompd_word_t current_state,
                                ompd_word_t *next_state, const char **next_state_name,
                                ompd_word_t *more_enums)
{
    size_t next = state_index(current_state) + 1;
    TRY(gompd_admit(handle,
                    next_state && next_state_name && more_enums && next < COUNT_OF(STATES)));
    TRY(gompd_copy_string(STATES[next].name, next_state_name));
    *next_state = STATES[next].value;
    *more_enums = next + 1 < COUNT_OF(STATES);
    return ompd_rc_ok;
}

ompd_rc_t ompd_get_state(ompd_thread_handle_t *thread_handle, ompd_word_t *state,
                         ompd_wait_id_t *wait_id)
{
    ENTER_THREAD(thread_handle, state);
    ompd_word_t found;
    ompd_wait_id_t id;
    TRY(gompd_state_of(space, &thread, &found, &id));
    /* The agent's records are the target's memory, and may be damaged. */
    if (state_index(found) == COUNT_OF(STATES))
        return ompd_rc_error;
    *state = found;
    if (wait_id)
        *wait_id = id;
    return ompd_rc_ok;
}

ompd_rc_t gompd_get_wait(ompd_address_space_handle_t *handle, gompd_lwp_t lwp,
                         gompd_wait_info_t *info)
{
    ENTER_SPACE(handle, HAS_ROOM(info));
    struct gompd_native native;
    TRY(gompd_native_by_lwp(space->target, lwp, &native));
    struct gompd_thread thread;
    TRY(gompd_thread_read(space, &native, &thread));
    gompd_wait_info_t full;
    TRY(gompd_wait_of(space, &thread, &full));
    gompd_fill(info, &full);
    return ompd_rc_ok;
}

ompd_rc_t gompd_get_futex_wait(ompd_address_space_context_t *context, const char *architecture,
                               gompd_lwp_t lwp, gompd_wait_info_t *info)
{
    if (!context || !architecture || !HAS_ROOM(info))
        return ompd_rc_bad_input;
    if (!gompd_tool.initialized)
        return ompd_rc_callback_error;
    struct gompd_target *target;
    TRY(gompd_target_open_bare(context, architecture, &target));
    gompd_wait_info_t full;
    ompd_rc_t rc = gompd_futex_wait_of(target, lwp, &full);
    gompd_target_close(target);
    if (rc == ompd_rc_ok)
        gompd_fill(info, &full);
    return rc;
}
