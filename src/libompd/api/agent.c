/* The entry points of gompd-agent.h. */
#include "../agent/agent.h"
#include "handles.h"

/* Begins an entry point that needs the agent. */
#define ENTER_AGENT(handle, arguments_good)                                                        \
    ENTER_SPACE(handle, arguments_good);                                                           \
    TRY(space->agent ? ompd_rc_ok : ompd_rc_needs_state_tracking)

/* A frozen target is not to be written to. */
#define IS_WRITABLE(handle) ((handle) && !(handle)->freezes)

static const struct event {
    const char *name;
    const char *symbol; /* NULL if GCC compiles it inline */
} events[] = {
#define EVENT(name) [gompd_event_##name] = {#name, "gompd_bp_" #name},
#define INLINE(name) [gompd_event_##name] = {#name, NULL},
#include "../../agent/events.def"
#undef EVENT
#undef INLINE
};

static bool is_event(gompd_event_t event)
{
    return (size_t)event < COUNT_OF(events) && events[event].name;
}

static ompd_rc_t check_raised(const struct gompd_space *space, gompd_event_t event)
{
    if (!events[event].symbol)
        return ompd_rc_unsupported;
    bool is_about_tasks = event == gompd_event_task_create || event == gompd_event_task_start
                          || event == gompd_event_task_finish;
    bool is_raised = space->agent && (!is_about_tasks || gompd_agent_records_tasks(space->agent));
    return is_raised ? ompd_rc_ok : ompd_rc_needs_state_tracking;
}

ompd_rc_t gompd_get_event_name(gompd_event_t event, const char **name)
{
    if (!is_event(event) || !name)
        return ompd_rc_bad_input;
    *name = events[event].name;
    return ompd_rc_ok;
}

ompd_rc_t gompd_get_event_breakpoint(ompd_address_space_handle_t *handle, gompd_event_t event,
                                     ompd_addr_t *address)
{
    ENTER_SPACE(handle, is_event(event) && address);
    TRY(check_raised(space, event));
    return gompd_find_symbol(space->target, GOMPD_ANYWHERE, events[event].symbol, address);
}

ompd_rc_t gompd_set_event(ompd_address_space_handle_t *handle, gompd_lwp_t lwp, gompd_event_t event,
                          int on)
{
    ENTER_SPACE(handle, is_event(event) && IS_WRITABLE(handle));
    TRY(check_raised(space, event));
    return gompd_agent_set_event(space->agent, lwp, event, on);
}

ompd_rc_t gompd_get_event_info(ompd_address_space_handle_t *handle, gompd_lwp_t lwp,
                               gompd_event_info_t *info)
{
    ENTER_AGENT(handle, HAS_ROOM(info));
    gompd_event_info_t full;
    TRY(gompd_agent_get_event(space->agent, lwp, &full));
    gompd_fill(info, &full);
    return ompd_rc_ok;
}

ompd_rc_t gompd_serialize_next_region(ompd_address_space_handle_t *handle, gompd_lwp_t lwp, int on)
{
    ENTER_AGENT(handle, IS_WRITABLE(handle));
    return gompd_agent_serialize(space->agent, lwp, on);
}

ompd_rc_t gompd_set_hold_workers(ompd_address_space_handle_t *handle, int on)
{
    ENTER_AGENT(handle, IS_WRITABLE(handle));
    return gompd_agent_hold_workers(space->agent, on);
}

ompd_rc_t gompd_get_entry_point(ompd_size_t index, gompd_entry_point_t *entry)
{
    static const gompd_entry_point_t entries[] = {
#define ENTRY(name, construct, argument)                                                           \
    {sizeof(gompd_entry_point_t), "GOMP_" name, gompd_construct_##construct, argument}
        ENTRY("parallel", parallel, 0),
        ENTRY("parallel_reductions", parallel, 0),
        ENTRY("parallel_sections", parallel, 0),
        ENTRY("parallel_loop_static", parallel, 0),
        ENTRY("parallel_loop_dynamic", parallel, 0),
        ENTRY("parallel_loop_guided", parallel, 0),
        ENTRY("parallel_loop_runtime", parallel, 0),
        ENTRY("parallel_loop_nonmonotonic_dynamic", parallel, 0),
        ENTRY("parallel_loop_nonmonotonic_guided", parallel, 0),
        ENTRY("parallel_loop_nonmonotonic_runtime", parallel, 0),
        ENTRY("parallel_loop_maybe_nonmonotonic_runtime", parallel, 0),
        ENTRY("parallel_start", parallel, 0),
        ENTRY("parallel_sections_start", parallel, 0),
        ENTRY("parallel_loop_static_start", parallel, 0),
        ENTRY("parallel_loop_dynamic_start", parallel, 0),
        ENTRY("parallel_loop_guided_start", parallel, 0),
        ENTRY("parallel_loop_runtime_start", parallel, 0),
        ENTRY("task", task, 0),
        ENTRY("taskloop", taskloop, 0),
        ENTRY("taskloop_ull", taskloop, 0),
        ENTRY("teams_reg", teams, 0),
        ENTRY("target", target, 1),
        ENTRY("target_ext", target, 1),
#undef ENTRY
    };
    if (!HAS_ROOM(entry))
        return ompd_rc_bad_input;
    if (index >= COUNT_OF(entries))
        return ompd_rc_unavailable;
    gompd_fill(entry, &entries[index]);
    return ompd_rc_ok;
}

ompd_rc_t gompd_for_each_held_lock(ompd_address_space_handle_t *handle, gompd_lock_visitor_t visit,
                                   void *data)
{
    ENTER_AGENT(handle, visit);
    return gompd_agent_for_each_lock(space->agent, visit, data);
}

ompd_rc_t gompd_get_agent_info(ompd_address_space_handle_t *handle, gompd_agent_info_t *info)
{
    ENTER_AGENT(handle, HAS_ROOM(info));
    gompd_agent_info_t full;
    TRY(gompd_agent_get_info(space->agent, &full));
    gompd_fill(info, &full);
    return ompd_rc_ok;
}
