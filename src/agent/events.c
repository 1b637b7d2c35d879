/* The functions on which a debugger breaks. */
#include "agent.h"

/* Each must keep its own address and be called, although all are empty. */
#define BREAKPOINT(name)                                                                           \
    EXPORT __attribute__((noinline)) void name(void)                                               \
    {                                                                                              \
        __asm__ volatile("/* " #name " */" ::: "memory");                                          \
    }

BREAKPOINT(ompd_dll_locations_valid)
BREAKPOINT(ompd_bp_thread_begin)
BREAKPOINT(ompd_bp_thread_end)
BREAKPOINT(ompd_bp_parallel_begin)
BREAKPOINT(ompd_bp_parallel_end)
BREAKPOINT(ompd_bp_task_begin)
BREAKPOINT(ompd_bp_task_end)
BREAKPOINT(ompd_bp_teams_begin)
BREAKPOINT(ompd_bp_teams_end)
BREAKPOINT(ompd_bp_target_begin)
BREAKPOINT(ompd_bp_target_end)
BREAKPOINT(ompd_bp_device_begin)
BREAKPOINT(ompd_bp_device_end)

#define INLINE(name)
#define EVENT(name) BREAKPOINT(gompd_bp_##name)
#include "events.def"
#undef EVENT

static void (*const breakpoints[])(void) = {
#define EVENT(name) [gompd_event_##name] = gompd_bp_##name,
#include "events.def"
#undef EVENT
};

bool agent_wants(gompd_event_t event)
{
    uint32_t for_all = __atomic_load_n(&agent_process.events, __ATOMIC_RELAXED);
    return (for_all | __atomic_load_n(&agent_self.record.events, __ATOMIC_RELAXED)) & (1u << event);
}

void agent_raise(gompd_event_t event, const void *object, const void *site)
{
    struct agent_thread *record = &agent_self.record;
    record->event_object = object;
    record->event_site = site;
    PUBLISH();
    record->event = event;
    breakpoints[event]();
    record->event = 0;
}

void agent_raise_if_wanted(gompd_event_t event, const void *object, const void *site)
{
    if (agent_wants(event))
        agent_raise(event, object, site);
}

static bool take_request(uint32_t *events)
{
    const uint32_t bit = 1u << AGENT_SERIALIZE_BIT;
    return (__atomic_load_n(events, __ATOMIC_RELAXED) & bit)
           && (__atomic_fetch_and(events, ~bit, __ATOMIC_RELAXED) & bit);
}

bool agent_take_serialize(void)
{
    bool own = take_request(&agent_self.record.events);
    return take_request(&agent_process.events) || own;
}
