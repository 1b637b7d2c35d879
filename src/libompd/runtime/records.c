#include "records.h"

struct records_memo {
    struct gompd_memo memo;
    bool readable;
    struct gompd_agent_thread thread;
};

static ompd_rc_t build_records(struct gompd_space *space, const void *input, void *memo)
{
    struct records_memo *records = memo;
    ompd_rc_t rc = gompd_agent_read_thread(space->agent, input, &records->thread);
    ATTEMPT(rc);
    records->readable = rc == ompd_rc_ok;
    return ompd_rc_ok;
}

static void clear_records(struct gompd_memo *memo)
{
    struct records_memo *records = (struct records_memo *)memo;
    if (records->readable)
        gompd_agent_release_thread(&records->thread);
}

ompd_rc_t gompd_records_of(struct gompd_space *space, const struct gompd_native *native,
                           const struct gompd_agent_thread **records)
{
    static const struct gompd_memo_type type = {GOMPD_MEMO_RECORDS, sizeof(struct records_memo),
                                                build_records, clear_records};
    const struct records_memo *memo = NULL;
    if (space->agent)
        TRY(gompd_memo(space, &type, native->state, native, &memo));
    *records = memo && memo->readable ? &memo->thread : NULL;
    return ompd_rc_ok;
}

ompd_rc_t gompd_primary_records(struct gompd_space *space, const struct gompd_region *region,
                                const struct gompd_agent_thread **records)
{
    *records = NULL;
    if (!space->agent)
        return ompd_rc_ok;
    struct gompd_native primary;
    ompd_rc_t rc = gompd_native_by_state(space->target, region->primary, &primary);
    ATTEMPT(rc);
    return rc == ompd_rc_ok && primary.lwp ? gompd_records_of(space, &primary, records)
                                           : ompd_rc_ok;
}

ompd_rc_t gompd_region_record(struct gompd_space *space, const struct gompd_region *region,
                              const struct gompd_agent_region **record)
{
    *record = NULL;
    const struct gompd_agent_thread *records = NULL;
    if (region->level)
        TRY(gompd_primary_records(space, region, &records));
    if (!records)
        return ompd_rc_ok;

    if (region->ended_size) {
        if (records->phase == GOMPD_PHASE_PARALLEL_END && records->ending.id == region->team)
            *record = &records->ending;
        return ompd_rc_ok;
    }
    const struct gompd_agent_body *body =
        gompd_agent_find_implicit(records, (ompd_word_t)region->level);
    if (body && body->region.id)
        *record = &body->region;
    return ompd_rc_ok;
}

ompd_rc_t gompd_task_agent_record(struct gompd_space *space,
                                  const struct gompd_agent_thread *records,
                                  const struct gompd_task *task,
                                  const struct gompd_agent_body **record)
{
    *record = NULL;
    if (!records)
        return ompd_rc_ok;
    if (!gompd_task_is_explicit(task)) {
        *record = gompd_agent_find_implicit(records, (ompd_word_t)task->region.level);
        return ompd_rc_ok;
    }
    ompd_addr_t data = 0;
    if (task->kind == gompd_task_deferred)
        TRY(gompd_getValue(space->target, F_TASK_FN_DATA, task->address, &data));
    *record = gompd_agent_find_task(records, task->address, data);
    return ompd_rc_ok;
}

ompd_rc_t gompd_shown_region(struct gompd_space *space, const struct gompd_thread *thread,
                             struct gompd_region *region)
{
    const struct gompd_agent_thread *records;
    TRY(gompd_records_of(space, &thread->native, &records));
    TRY(gompd_thread_region(space, thread, region));
    if (!records || records->phase != GOMPD_PHASE_PARALLEL_END)
        return ompd_rc_ok;
    const struct gompd_agent_region *ending = &records->ending;
    if (!ending->id || ending->team_size < 1 || ending->team_size > GOMPD_MAX_TEAM_SIZE
        || (uint64_t)ending->level != region->level + 1)
        return ompd_rc_ok;
    region->team = ending->id;
    region->primary = thread->native.state;
    region->level++;
    region->active_level += ending->team_size > 1;
    region->ended_size = (uint64_t)ending->team_size;
    return ompd_rc_ok;
}

ompd_rc_t gompd_shown_task(struct gompd_space *space, const struct gompd_thread *thread,
                           struct gompd_task *task)
{
    const struct gompd_agent_thread *records;
    TRY(gompd_records_of(space, &thread->native, &records));
    struct gompd_task current;
    TRY(gompd_task_current(space, thread, &current));
    if (records && records->phase == GOMPD_PHASE_PARALLEL_BEGIN
        && current.kind == gompd_task_implicit)
        return gompd_task_parent(space, &current, task);
    *task = current;
    return ompd_rc_ok;
}
