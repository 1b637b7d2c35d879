#include "origin.h"

#include "../query/machine.h"

static ompd_rc_t find_stacked_task(struct gompd_space *space, const struct gompd_region *region,
                                   uint64_t number, const struct gompd_stacked_task **stacked)
{
    struct gompd_team team;
    TRY(gompd_region_team(space, region, &team));
    struct gompd_member member;
    TRY(gompd_member_read(space, region, &team, number, &member));
    if (member.presence != gompd_member_present || member.is_hidden)
        return ompd_rc_unavailable;
    const struct gompd_task_stack *task_stack;
    TRY(gompd_task_stack_of(space, &member.thread, &task_stack));
    struct gompd_task implicit = gompd_implicit_task(space, region, number);
    *stacked = gompd_task_stack_find(task_stack, &implicit);
    return ompd_rc_ok;
}

ompd_rc_t gompd_implicit_stacked_task(struct gompd_space *space, const struct gompd_region *region,
                                      uint64_t number, const struct gompd_stacked_task **stacked)
{
    *stacked = NULL;
    if (gompd_sees_bodies(space))
        ATTEMPT(find_stacked_task(space, region, number, stacked));
    return ompd_rc_ok;
}

static ompd_rc_t find_start(struct gompd_space *space, const struct gompd_stacked_task *primary,
                            struct gompd_origin *origin)
{
    struct gompd_runtime_call runtime_call = {.call_site = origin->call_site};
    if (primary && primary->start) {
        runtime_call = *primary->start;
        if (runtime_call.frame)
            origin->start_frame = (ompd_word_t)runtime_call.frame;
    }
    /* After a tail call, the return address is that of another call than the construct's. */
    bool indirect = false;
    if (gompd_tool.extension.get_symbol)
        TRY(gompd_runtime_call_entry(space, &runtime_call, &origin->entry, &indirect));
    /* Outside the body, the primary may be in libgomp for another reason, such as its exit. */
    bool is_doubtful =
        primary && primary->start && !primary->body && origin->entry == GOMPD_ENTRY_UNKNOWN;
    origin->call_site = indirect || is_doubtful ? 0 : runtime_call.call_site;
    return ompd_rc_ok;
}

/* Members that have finished the body no longer have it on their stacks. */
static ompd_rc_t find_function(struct gompd_space *space, const struct gompd_region *region,
                               struct gompd_workers workers, struct gompd_origin *origin)
{
    if (origin->function || !gompd_tool.extension.get_frame)
        return ompd_rc_ok;
    struct gompd_team team;
    TRY(gompd_region_team(space, region, &team));
    for (uint64_t number = 0; number < workers.end && number < team.size && !origin->function;
         number = number ? number + 1 : workers.first) {
        const struct gompd_stacked_task *stacked;
        TRY(gompd_implicit_stacked_task(space, region, number, &stacked));
        if (stacked)
            TRY(gompd_stacked_task_function(space, stacked, &origin->function));
    }
    return ompd_rc_ok;
}

/* When all have finished it, the code that made the call may still show it. */
static ompd_rc_t find_argument(struct gompd_space *space, struct gompd_origin *origin)
{
    if (origin->function || !origin->call_site || !gompd_entry_starts_region(origin->entry))
        return ompd_rc_ok;
    ompd_addr_t argument;
    TRY(gompd_decode_first_argument(space->target, origin->call_site, &argument));
    ompd_addr_t function;
    TRY(gompd_outlined_function(space, argument, &function));
    origin->function = function == argument ? function : 0;
    return ompd_rc_ok;
}

ompd_rc_t gompd_origin_find(struct gompd_space *space, const struct gompd_region *region,
                            struct gompd_workers workers, struct gompd_origin *origin)
{
    origin->start_frame = GOMPD_UNKNOWN;
    if (region->level == 0)
        return ompd_rc_ok;
    const struct gompd_agent_region *record;
    TRY(gompd_region_record(space, region, &record));
    if (record) {
        origin->function = record->function;
        origin->call_site = record->site;
    }
    const struct gompd_stacked_task *primary = NULL;
    if (gompd_tool.extension.get_frame)
        TRY(gompd_implicit_stacked_task(space, region, 0, &primary));
    TRY(find_start(space, primary, origin));
    TRY(find_function(space, region, workers, origin));
    /* This searches the caller's code, which is too slow for a sampler. */
    if (workers.end == GOMPD_ALL_WORKERS.end)
        ATTEMPT(find_argument(space, origin));
    if (!origin->function && gompd_tool.extension.get_frame_register)
        ATTEMPT(gompd_workers_function(space, region, workers, &origin->function));
    return ompd_rc_ok;
}

static ompd_rc_t build_origin(struct gompd_space *space, const void *input, void *memo)
{
    return gompd_origin_find(space, input, GOMPD_ALL_WORKERS, memo);
}

ompd_rc_t gompd_origin_of(struct gompd_space *space, const struct gompd_region *region,
                          const struct gompd_origin **origin)
{
    static const struct gompd_memo_type type = {GOMPD_MEMO_ORIGIN, sizeof(struct gompd_origin),
                                                build_origin, NULL};
    return gompd_memo(space, &type, gompd_region_id(region), region, origin);
}
