/* The agent's descriptor, and the constructs behind its thunks. */
#include "../query/layout.h"
#include "private.h"

static ompd_rc_t read_descriptor(struct gompd_agent *agent)
{
    ompd_addr_t at = agent->descriptor;
    uint64_t magic, mode;
    TRY(AGENT_READ(
        agent, {F_AGENT_MAGIC, at, &magic}, {F_AGENT_MODE, at, &mode},
        {F_AGENT_VERSION, at, &agent->version}, {F_AGENT_MODULE_START, at, &agent->module_start},
        {F_AGENT_MODULE_END, at, &agent->module_end},
        {F_AGENT_THREAD_OFFSET, at, &agent->thread_offset}, {F_AGENT_THUNKS, at, &agent->thunks},
        {F_AGENT_THUNK_COUNT, at, &agent->thunk_count},
        {F_AGENT_CONSTRUCTS, at, &agent->constructs}, {F_AGENT_DISOWNED, at, &agent->disowned},
        {F_AGENT_SKIPS_TASKS, at, &agent->skips_tasks}));
    if (magic != AGENT_MAGIC || mode > AGENT_DEBUG_ENABLED
        || agent->thunk_count > GOMPD_AGENT_MAX_THUNKS)
        return ompd_rc_error;
    agent->mode = mode;
    return ompd_rc_ok;
}

static ompd_rc_t find_runtime(struct gompd_agent *agent)
{
    ompd_addr_t code = gompd_facts(agent->target)->code;
    ompd_addr_t at;
    TRY(gompd_getValue(agent->target, F_AGENT_RUNTIMES, agent->descriptor, &at));
    for (size_t count = 0; at; count++) {
        if (count == GOMPD_AGENT_MAX_RUNTIMES)
            return ompd_rc_error;
        uint64_t next, kind, bit, start, end;
        TRY(AGENT_READ(agent, {F_AGENT_RUNTIME_NEXT, at, &next}, {F_AGENT_RUNTIME_KIND, at, &kind},
                       {F_AGENT_RUNTIME_BIT, at, &bit}, {F_AGENT_RUNTIME_START, at, &start},
                       {F_AGENT_RUNTIME_END, at, &end}));
        if (kind == AGENT_RUNTIME_LIBGOMP && code >= start && code < end) {
            agent->runtime = at;
            agent->runtime_bit = bit;
            break;
        }
        at = next;
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_agent_refresh(struct gompd_agent *agent)
{
    if (agent->mode == AGENT_NOT_STARTED)
        TRY(read_descriptor(agent));
    if (agent->mode == AGENT_NOT_STARTED || agent->mode == AGENT_DISABLED)
        return ompd_rc_needs_state_tracking;
    return agent->runtime ? ompd_rc_ok : find_runtime(agent);
}

/* Every agent has the first version's fields. */
static bool describes_itself(const struct gompd_target *target)
{
    for (enum gompd_field field = F_agent_descriptor; field < GOMPD_FIELD_COUNT; field++)
        if (!gompd_has(target, field) && gompd_fields[field].flag != GOMPD_OPTIONAL)
            return false;
    return true;
}

ompd_rc_t gompd_agent_open(struct gompd_target *target, struct gompd_agent **agent)
{
    const struct gompd_facts *facts = gompd_facts(target);
    *agent = NULL;
    /* No call to a libgomp that is linked statically goes through the agent. */
    if (!facts->agent || facts->is_static || !describes_itself(target))
        return ompd_rc_ok;

    struct gompd_agent opened = {.target = target, .descriptor = facts->agent};
    ompd_rc_t rc = gompd_agent_refresh(&opened);
    bool yet_to_start = rc == ompd_rc_needs_state_tracking && opened.mode == AGENT_NOT_STARTED;
    /* libgomp's own memory can still be read when the agent's is damaged. */
    if (rc != ompd_rc_ok && !yet_to_start)
        return rc == ompd_rc_nomem ? rc : ompd_rc_ok;
    TRY(gompd_alloc(1, sizeof opened, agent));
    **agent = opened;
    return ompd_rc_ok;
}

void gompd_agent_forget(struct gompd_agent *agent)
{
    if (!agent)
        return;
    gompd_agent_forget_locks(agent);
    gompd_map_clear(&agent->searched_primaries);
    gompd_map_clear(&agent->open_regions);
}

void gompd_agent_close(struct gompd_agent *agent)
{
    if (!agent)
        return;
    gompd_agent_forget(agent);
    gompd_map_clear(&agent->thunk_indices);
    gompd_free(agent);
}

bool gompd_agent_debug_enabled(const struct gompd_agent *agent)
{
    return agent->mode == AGENT_DEBUG_ENABLED;
}

bool gompd_agent_records_tasks(const struct gompd_agent *agent)
{
    return !agent->skips_tasks;
}

bool gompd_agent_sees_every_target(struct gompd_agent *agent)
{
    uint64_t misses;
    return gompd_getValue(agent->target, F_AGENT_MISSES_TARGETS, agent->descriptor, &misses)
               == ompd_rc_ok
           && !misses;
}

ompd_rc_t gompd_agent_get_info(struct gompd_agent *agent, gompd_agent_info_t *info)
{
    TRY(gompd_agent_refresh(agent));
    uint64_t tasks_full, locks_full;
    TRY(AGENT_READ(agent, {F_AGENT_TASKS_FULL, agent->descriptor, &tasks_full},
                   {F_AGENT_LOCKS_FULL, agent->descriptor, &locks_full}));
    *info = (gompd_agent_info_t){.size = sizeof *info,
                                 .version = agent->version,
                                 .module_start = agent->module_start,
                                 .module_end = agent->module_end,
                                 .tasks_full = tasks_full != 0,
                                 .locks_full = locks_full != 0,
                                 .records_tasks = !agent->skips_tasks};
    return ompd_rc_ok;
}

ompd_addr_t gompd_agent_shift(const struct gompd_agent *agent, ompd_addr_t address,
                              uint64_t distance)
{
    bool narrow = gompd_facts(agent->target)->pointer_size == sizeof(uint32_t);
    return narrow ? (uint32_t)(address + distance) : address + distance;
}

ompd_addr_t gompd_agent_record_of(const struct gompd_agent *agent,
                                  const struct gompd_native *native)
{
    return gompd_agent_shift(agent, native->pthread, agent->thread_offset);
}

static bool is_agent_code(const struct gompd_agent *agent, ompd_addr_t address)
{
    return address >= agent->module_start && address < agent->module_end;
}

ompd_addr_t gompd_agent_site(const struct gompd_agent *agent, ompd_addr_t site)
{
    return is_agent_code(agent, site) ? 0 : site;
}

static ompd_rc_t index_thunks(struct gompd_agent *agent)
{
    ompd_rc_t rc = ompd_rc_ok;
    gompd_target_hold(agent->target, true);
    for (uint64_t i = 0; rc == ompd_rc_ok && i < agent->thunk_count; i++) {
        ompd_addr_t thunk;
        rc = gompd_read_pointer(agent->target, agent->thunks, i, &thunk);
        if (rc == ompd_rc_ok)
            rc = thunk ? gompd_map_put(&agent->thunk_indices, thunk, i) : ompd_rc_error;
    }
    gompd_target_release(agent->target, true);
    if (rc != ompd_rc_ok)
        gompd_map_clear(&agent->thunk_indices);
    return rc;
}

ompd_rc_t gompd_agent_unwrap(struct gompd_agent *agent, ompd_addr_t fn, ompd_addr_t *function,
                             ompd_addr_t *site)
{
    if (agent->mode == AGENT_NOT_STARTED)
        TRY(read_descriptor(agent));
    if (!fn || !is_agent_code(agent, fn)) {
        *function = fn;
        *site = 0;
        return ompd_rc_ok;
    }
    if (!agent->thunk_indices.count)
        TRY(index_thunks(agent));
    uint64_t index;
    if (!gompd_map_get(&agent->thunk_indices, fn, &index))
        return ompd_rc_error;
    ompd_addr_t at = agent->constructs + index * gompd_sizeof(agent->target, F_agent_construct);
    TRY(AGENT_READ(agent, {F_AGENT_CONSTRUCT_FUNCTION, at, function},
                   {F_AGENT_CONSTRUCT_SITE, at, site}));
    *site = gompd_agent_site(agent, *site);
    return ompd_rc_ok;
}
