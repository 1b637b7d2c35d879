#include "initial_team.h"

#include "stack.h"

enum { GCC_HAS_HOST_TEAMS = 9 };

/* The record of the thread's innermost initial team, or NULL. */
static ompd_rc_t find_innermost(struct gompd_space *space, const struct gompd_region *region,
                                const struct gompd_agent_body **record)
{
    *record = NULL;
    if (region->level)
        return ompd_rc_ok;
    const struct gompd_agent_thread *records;
    TRY(gompd_primary_records(space, region, &records));
    if (records)
        *record = gompd_agent_find_implicit(records, 0);
    return ompd_rc_ok;
}

/* A target region gets a pool of its own, so a region with another pool lies outside it. */
static ompd_rc_t is_outside_target(struct gompd_space *space, const struct gompd_region *region,
                                   struct gompd_thread *primary, bool *outside_target)
{
    TRY(gompd_thread_read_state(space, region->primary, primary));
    *outside_target = region->pool && primary->pool != region->pool;
    return ompd_rc_ok;
}

/* As find_innermost, but past a target region that the primary thread has entered since. */
static ompd_rc_t find_around_region(struct gompd_space *space, const struct gompd_region *region,
                                    const struct gompd_agent_body **record)
{
    TRY(find_innermost(space, region, record));
    const struct gompd_agent_body *target = *record;
    while (target && target->kind != GOMPD_BODY_TARGET)
        target = target->outer_initial;
    if (!target)
        return ompd_rc_ok;
    struct gompd_thread primary;
    bool outside_target;
    TRY(is_outside_target(space, region, &primary, &outside_target));
    if (outside_target)
        *record = target->outer_initial;
    return ompd_rc_ok;
}

static struct gompd_initial_ids ids_of(const struct gompd_agent_body *record)
{
    return record ? (struct gompd_initial_ids){record->region.id, record->id}
                  : (struct gompd_initial_ids){0};
}

ompd_rc_t gompd_initial_region_ids(struct gompd_space *space, const struct gompd_region *region,
                                   struct gompd_initial_ids *ids)
{
    const struct gompd_agent_body *record;
    TRY(find_around_region(space, region, &record));
    *ids = (struct gompd_initial_ids){.region = ids_of(record).region};
    return ompd_rc_ok;
}

ompd_rc_t gompd_initial_task_ids(struct gompd_space *space, const struct gompd_region *region,
                                 struct gompd_initial_ids *ids)
{
    const struct gompd_agent_body *record;
    TRY(find_around_region(space, region, &record));
    bool is_between = record && record->kind == GOMPD_BODY_TEAMS && !record->id;
    *ids = ids_of(is_between ? record->outer_initial : record);
    return ompd_rc_ok;
}

ompd_rc_t gompd_initial_team_find(struct gompd_space *space, const struct gompd_region *region,
                                  struct gompd_initial_ids ids, struct gompd_initial_team *team)
{
    *team = (struct gompd_initial_team){0};
    TRY(find_innermost(space, region, &team->record));
    if (!team->record)
        return ids.region ? ompd_rc_unavailable : ompd_rc_ok;
    for (; team->record; team->record = team->record->outer_initial) {
        const struct gompd_agent_body *record = team->record;
        if (record->region.id == ids.region && (!ids.task || record->id == ids.task))
            return ompd_rc_ok;
        team->is_lent = record->kind == GOMPD_BODY_TEAMS && record->id;
        team->is_hidden |= record->kind == GOMPD_BODY_TARGET;
    }
    return ompd_rc_stale_handle;
}

ompd_rc_t gompd_initial_team_enclosing(struct gompd_space *space, const struct gompd_region *region,
                                       struct gompd_initial_ids ids,
                                       struct gompd_initial_ids *enclosing)
{
    if (!ids.region)
        return ompd_rc_unavailable;
    struct gompd_initial_team team;
    TRY(gompd_initial_team_find(space, region, ids, &team));
    if (!team.record || team.record->kind != GOMPD_BODY_TEAMS)
        return ompd_rc_unavailable;
    *enclosing = ids_of(team.record->outer_initial);
    return ompd_rc_ok;
}

/* From GCC 12 each thread of a team has these; before, the process had one pair. */
static ompd_rc_t read_league(struct gompd_space *space, const struct gompd_region *region,
                             uint64_t *number, uint64_t *size)
{
    struct gompd_target *target = space->target;
    if (!gompd_has(target, F_THREAD_NUM_TEAMS)) {
        TRY(gompd_global_value(target, G_TEAM_NUM, number));
        return gompd_global_value(target, G_NUM_TEAMS, size);
    }
    if (!region)
        return ompd_rc_ok;
    struct gompd_thread primary;
    bool outside_target;
    TRY(is_outside_target(space, region, &primary, &outside_target));
    if (outside_target)
        return ompd_rc_unavailable;
    TRY(READ(space, {F_THREAD_NUM_TEAMS, region->primary, size},
             {F_THREAD_TEAM_NUM, region->primary, number}));
    ++*size;
    return ompd_rc_ok;
}

ompd_rc_t gompd_league_position(struct gompd_space *space, const struct gompd_region *region,
                                const struct gompd_initial_team *team, uint64_t *number,
                                uint64_t *size)
{
    *number = 0;
    *size = 1;
    bool is_outside = team->record && team->record->kind != GOMPD_BODY_TEAMS
                      && gompd_agent_sees_every_target(space->agent);
    if (is_outside || gompd_facts(space->target)->gcc_at_least < GCC_HAS_HOST_TEAMS)
        return ompd_rc_ok;
    if (team->is_hidden)
        return ompd_rc_unavailable;
    TRY(read_league(space, region, number, size));
    /* The number runs past the last team before both are reset. */
    return *number < *size ? ompd_rc_ok : ompd_rc_unavailable;
}

/* Without the agent, a league of several teams shows in memory, and serial code on the stack:
   libgomp has called nothing there. */
static ompd_rc_t deduce_generator(struct gompd_space *space, const struct gompd_region *region,
                                  ompd_team_generator_t *generator)
{
    uint64_t number;
    uint64_t size = 1;
    if (gompd_has(space->target, F_THREAD_NUM_TEAMS))
        TRY(read_league(space, region, &number, &size));
    *generator = size > 1 ? ompd_generator_teams : ompd_generator_program;
    if (size > 1)
        return ompd_rc_ok;
    struct gompd_native primary;
    const struct gompd_stack *stack;
    TRY(gompd_native_by_state(space->target, region->primary, &primary));
    TRY(primary.lwp ? gompd_stack_of(space, primary.lwp, &stack) : ompd_rc_unavailable);
    return stack->complete && stack->count == 0 ? ompd_rc_ok : ompd_rc_unavailable;
}

ompd_rc_t gompd_team_generator(struct gompd_space *space, const struct gompd_region *region,
                               const struct gompd_initial_team *team,
                               ompd_team_generator_t *generator)
{
    const struct gompd_agent_body *record = team->record;
    if (region->level)
        *generator = ompd_generator_parallel;
    else if (record && record->kind == GOMPD_BODY_TEAMS)
        *generator = ompd_generator_teams;
    else if (record && record->kind == GOMPD_BODY_TARGET)
        *generator = ompd_generator_target;
    else if (record && gompd_agent_sees_every_target(space->agent))
        *generator = ompd_generator_program;
    else
        return deduce_generator(space, region, generator);
    return ompd_rc_ok;
}
