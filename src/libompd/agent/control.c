/* The switches that a debugger sets in the agent: the library's only writes to the target. */
#include "private.h"

static ompd_rc_t write_word(struct gompd_agent *agent, enum gompd_field field, ompd_addr_t base,
                            uint32_t value)
{
    const ompd_callbacks_t *tool = &gompd_tool.standard;
    ompd_address_space_context_t *context = gompd_facts(agent->target)->context;
    ompd_address_t where = {OMPD_SEGMENT_UNSPECIFIED, gompd_at(agent->target, field, base)};
    uint32_t bytes;
    if (gompd_sizeof(agent->target, field) != sizeof bytes)
        return ompd_rc_error;
    if (!tool->write_memory || !tool->host_to_device
        || tool->host_to_device(context, &value, sizeof value, 1, &bytes) != ompd_rc_ok
        || tool->write_memory(context, NULL, &where, sizeof bytes, &bytes) != ompd_rc_ok)
        return ompd_rc_device_write_error;
    return ompd_rc_ok;
}

/* Turns `set` on and `clear` off in a mask, and adds the result to `armed`. */
static ompd_rc_t change_mask(struct gompd_agent *agent, enum gompd_field field, ompd_addr_t base,
                             uint32_t set, uint32_t clear, uint32_t *armed)
{
    uint64_t old;
    TRY(gompd_getValue(agent->target, field, base, &old));
    uint32_t mask = (old | set) & ~clear;
    *armed |= mask;
    return mask == old ? ompd_rc_ok : write_word(agent, field, base, mask);
}

static ompd_rc_t find_thread(struct gompd_agent *agent, gompd_lwp_t lwp, ompd_addr_t *record)
{
    struct gompd_native native;
    TRY(gompd_native_by_lwp(agent->target, lwp, &native));
    *record = gompd_agent_record_of(agent, &native);
    return ompd_rc_ok;
}

ompd_rc_t gompd_agent_set_event(struct gompd_agent *agent, gompd_lwp_t lwp, unsigned bit, bool on)
{
    TRY(gompd_agent_refresh(agent));
    ompd_addr_t chosen = 0;
    if (lwp)
        TRY(find_thread(agent, lwp, &chosen));
    const struct gompd_native *threads;
    size_t count;
    TRY(gompd_native_list(agent->target, &threads, &count));

    uint32_t set = on ? 1u << bit : 0;
    uint32_t clear = on ? 0 : 1u << bit;
    uint32_t armed = 0;
    TRY(change_mask(agent, F_AGENT_EVENTS, agent->descriptor, lwp ? 0 : set, lwp ? 0 : clear,
                    &armed));
    for (size_t i = 0; i < count; i++) {
        ompd_addr_t record = gompd_agent_record_of(agent, &threads[i]);
        if (threads[i].lwp)
            TRY(change_mask(agent, F_AGENT_THREAD_EVENTS, record, record == chosen ? set : 0,
                            record == chosen || !lwp ? clear : 0, &armed));
    }
    return write_word(agent, F_AGENT_ARMED, agent->descriptor, armed);
}

ompd_rc_t gompd_agent_serialize(struct gompd_agent *agent, gompd_lwp_t lwp, bool on)
{
    return gompd_agent_set_event(agent, lwp, AGENT_SERIALIZE_BIT, on);
}

ompd_rc_t gompd_agent_hold_workers(struct gompd_agent *agent, bool on)
{
    TRY(gompd_agent_refresh(agent));
    return write_word(agent, F_AGENT_HOLD_WORKERS, agent->descriptor, on);
}

ompd_rc_t gompd_agent_get_event(struct gompd_agent *agent, gompd_lwp_t lwp,
                                gompd_event_info_t *info)
{
    TRY(gompd_agent_refresh(agent));
    ompd_addr_t at;
    TRY(find_thread(agent, lwp, &at));
    uint64_t event, object, site;
    TRY(AGENT_READ(agent, {F_AGENT_THREAD_EVENT, at, &event},
                   {F_AGENT_THREAD_EVENT_OBJECT, at, &object},
                   {F_AGENT_THREAD_EVENT_SITE, at, &site}));
    if (!event)
        return ompd_rc_unavailable;
    *info = (gompd_event_info_t){sizeof *info, event, object, gompd_agent_site(agent, site)};
    return ompd_rc_ok;
}
