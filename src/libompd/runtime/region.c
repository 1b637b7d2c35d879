#include "region.h"

struct owner_search {
    ompd_addr_t pool;
    ompd_addr_t owner;
};

static ompd_rc_t match_owner(struct gompd_space *space, const struct gompd_thread *thread,
                             void *data, bool *stop)
{
    struct owner_search *search = data;
    if (thread->pool != search->pool)
        return ompd_rc_ok;
    gompd_role_t role;
    TRY(gompd_thread_role(space, thread, &role));
    if (role == gompd_role_initial) {
        search->owner = thread->native.state;
        *stop = true;
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_pool_owner(struct gompd_space *space, ompd_addr_t pool, ompd_addr_t *owner)
{
    /* The usual owner, whose record is always mapped and has to be read anyway. */
    struct gompd_thread usual = {0};
    if (space->main_state)
        TRY(gompd_thread_read_state(space, space->main_state, &usual));
    if (space->main_state && usual.pool == pool) {
        *owner = space->main_state;
        return ompd_rc_ok;
    }

    ompd_addr_t named;
    TRY(gompd_pool_named_owner(space, pool, &named));
    struct gompd_native native = {0};
    if (named)
        ATTEMPT(gompd_native_by_state(space->target, named, &native));

    struct owner_search search = {.pool = pool, .owner = native.state};
    ompd_rc_t rc = search.owner ? ompd_rc_ok : gompd_thread_walk(space, match_owner, &search);
    if (!search.owner)
        TRY(rc == ompd_rc_incomplete ? ompd_rc_error : rc);

    /* In a worker's forked child, only the owner's record is left. */
    struct gompd_thread lost = {0};
    if (!search.owner && named)
        TRY(gompd_thread_read_state(space, named, &lost));
    if (!search.owner && lost.pool != pool)
        return ompd_rc_unavailable;
    *owner = search.owner ? search.owner : named;
    return ompd_rc_ok;
}

/* A worker has one owner for life. */
static ompd_rc_t owner_of_worker(struct gompd_space *space, const struct gompd_thread *worker,
                                 ompd_addr_t *owner)
{
    /* Stacks are reused, so the record's address alone does not name a thread. */
    uint64_t key = worker->native.state ^ worker->native.lwp << 42;
    if (gompd_map_get(&space->owners, key, owner))
        return ompd_rc_ok;
    TRY(gompd_pool_owner(space, worker->pool, owner));
    if (space->owners.count >= GOMPD_MAX_TEAM_SIZE)
        gompd_map_clear(&space->owners);
    return gompd_map_put(&space->owners, key, *owner);
}

/* The thread that started the team at `position`: no team names it, but the nearest enclosing
   team in which it is not the primary does. */
static ompd_rc_t find_primary(struct gompd_space *space, struct gompd_position position,
                              ompd_addr_t pool, ompd_addr_t *primary)
{
    position.number = 0;
    TRY(gompd_position_unwind(space, &position, 1));
    if (position.number == 0)
        return gompd_pool_owner(space, pool, primary);
    struct gompd_team team;
    TRY(gompd_team_read(space, position.team, position.level, &team));
    return gompd_team_member_state(space, &team, position.number, primary);
}

/* A target region on the host hides the primary's chain, so the pool has to tell. */
static ompd_rc_t is_active_unhosted(struct gompd_space *space, const struct gompd_region *region,
                                    bool *active)
{
    if (region->level == 1) {
        struct gompd_pool pool;
        TRY(gompd_pool_read(space, region->pool, &pool));
        if (pool.last_team == region->team || (pool.docked && pool.docked + 1 >= pool.used)) {
            *active = false;
            return ompd_rc_ok;
        }
    }
    struct gompd_team team;
    TRY(gompd_team_read(space, region->team, region->level, &team));
    *active = true;
    return ompd_rc_ok;
}

/* Asks the primary, not the team, which may be freed. */
static ompd_rc_t is_active(struct gompd_space *space, const struct gompd_region *region,
                           bool *active)
{
    *active = space->last_active.team == region->team
              && space->last_active.primary == region->primary
              && space->last_active.level == region->level;
    if (*active)
        return ompd_rc_ok;
    struct gompd_thread primary;
    TRY(gompd_thread_read_state(space, region->primary, &primary));
    if (primary.pool != region->pool)
        return is_active_unhosted(space, region, active);
    bool is_in_it = primary.at.level == region->level && primary.at.team == region->team;
    if (!is_in_it && primary.at.level >= region->level)
        ATTEMPT(gompd_position_settle(space, &primary.at));
    TRY(gompd_position_unwind(space, &primary.at, region->level));
    *active = primary.at.level == region->level && primary.at.team == region->team
              && primary.at.number == 0;
    if (*active) {
        space->last_active.team = region->team;
        space->last_active.primary = region->primary;
        space->last_active.level = region->level;
    }
    return ompd_rc_ok;
}

static struct gompd_region region_at(const struct gompd_position *position, ompd_addr_t primary,
                                     ompd_addr_t pool)
{
    return (struct gompd_region){
        .team = position->level ? position->team : 0,
        .primary = primary,
        .pool = pool,
        .level = position->level,
        .active_level = position->active_level,
    };
}

/* Such a task lies on the thread's own stack, and shows that the thread is at work. */
static ompd_rc_t runs_undeferred_task(struct gompd_space *space, const struct gompd_thread *thread,
                                      bool *runs)
{
    uint64_t kind = GOMPD_RAW_IMPLICIT;
    if (thread->has_near_task)
        TRY(gompd_getValue(space->target, F_TASK_KIND, thread->task, &kind));
    *runs = kind == GOMPD_RAW_UNDEFERRED;
    return ompd_rc_ok;
}

/* A worker that is slow to end may find a later team in its own team's memory.  Unavailable then,
   and until a new worker has entered itself in its team. */
static ompd_rc_t check_nested_member(struct gompd_space *space, const struct gompd_thread *thread)
{
    struct gompd_team team;
    TRY(gompd_team_read(space, thread->at.team, thread->at.level, &team));
    ompd_addr_t member;
    TRY(gompd_team_member_state(space, &team, thread->at.number, &member));
    return member == thread->native.state ? ompd_rc_ok : ompd_rc_unavailable;
}

static ompd_rc_t worker_standing(struct gompd_space *space, const struct gompd_thread *thread,
                                 enum gompd_standing *standing, struct gompd_region *region)
{
    if (!thread->pool) { /* it is ending */
        *standing = GOMPD_IDLE;
        return ompd_rc_ok;
    }
    const struct gompd_position *at = &thread->at;
    struct gompd_region found = region_at(at, 0, thread->pool);
    ompd_rc_t rc = at->level == 1 ? owner_of_worker(space, thread, &found.primary)
                                  : find_primary(space, *at, thread->pool, &found.primary);
    bool active = false;
    if (rc == ompd_rc_ok)
        rc = runs_undeferred_task(space, thread, &active);
    if (rc == ompd_rc_ok && !active)
        rc = is_active(space, &found, &active);
    if (rc == ompd_rc_ok && active && at->level > 1)
        rc = check_nested_member(space, thread);
    /* A nested worker outlives its team by a moment, and a primary can be stopped halfway. */
    if (rc == ompd_rc_error || rc == ompd_rc_unavailable) {
        *standing = GOMPD_UNSETTLED;
        return ompd_rc_ok;
    }
    TRY(rc);

    if (active) {
        *standing = GOMPD_ACTIVE;
        *region = found;
    } else if (thread->task == gompd_team_implicit_task(space, at->team, at->number)) {
        *standing = GOMPD_IDLE;
    } else {
        *standing = GOMPD_UNSETTLED;
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_thread_standing(struct gompd_space *space, const struct gompd_thread *thread,
                                enum gompd_standing *standing, struct gompd_region *region)
{
    const struct gompd_position *at = &thread->at;
    if (at->level > GOMPD_MAX_LEVELS || at->number >= GOMPD_MAX_TEAM_SIZE)
        return ompd_rc_error;
    if (at->active_level > at->level || (at->level ? !at->team : at->number != 0)) {
        *standing = GOMPD_UNSETTLED;
        return ompd_rc_ok;
    }
    if (at->number)
        return worker_standing(space, thread, standing, region);
    *standing = GOMPD_ACTIVE;
    *region = region_at(at, thread->native.state, thread->pool);
    return ompd_rc_ok;
}

ompd_rc_t gompd_thread_region(struct gompd_space *space, const struct gompd_thread *thread,
                              struct gompd_region *region)
{
    enum gompd_standing standing;
    TRY(gompd_thread_standing(space, thread, &standing, region));
    return standing == GOMPD_ACTIVE ? ompd_rc_ok : ompd_rc_unavailable;
}

ompd_rc_t gompd_thread_role(struct gompd_space *space, const struct gompd_thread *thread,
                            gompd_role_t *role)
{
    struct gompd_position outermost = thread->at;
    TRY(gompd_position_unwind(space, &outermost, 0));
    if (outermost.number == 0)
        *role = gompd_role_initial;
    else
        *role = outermost.level > 1 ? gompd_role_nested_worker : gompd_role_pool_worker;
    return ompd_rc_ok;
}

ompd_rc_t gompd_count_regions(struct gompd_space *space, const struct gompd_thread *thread,
                              bool *is_worker, uint64_t *count)
{
    struct gompd_position outermost = thread->at;
    TRY(gompd_position_unwind(space, &outermost, 0));
    *is_worker = outermost.number != 0;
    *count = thread->at.level - outermost.level + (*is_worker ? 1 : 0);
    return ompd_rc_ok;
}

ompd_rc_t gompd_region_check(struct gompd_space *space, const struct gompd_region *region)
{
    bool active = true;
    if (region->level && !region->ended_size)
        TRY(is_active(space, region, &active));
    return active ? ompd_rc_ok : ompd_rc_stale_handle;
}

ompd_rc_t gompd_region_team(struct gompd_space *space, const struct gompd_region *region,
                            struct gompd_team *team)
{
    if (region->level && !region->ended_size)
        return gompd_team_read(space, region->team, region->level, team);
    struct gompd_thread primary;
    TRY(gompd_thread_read_state(space, region->primary, &primary));
    if (region->ended_size) {
        *team = (struct gompd_team){.size = region->ended_size, .outer = primary.at};
        return ompd_rc_ok;
    }
    TRY(gompd_position_unwind(space, &primary.at, 0));
    if (primary.at.team)
        return gompd_team_read(space, primary.at.team, 0, team);
    *team = (struct gompd_team){.size = 1};
    return ompd_rc_ok;
}

ompd_rc_t gompd_region_enclosing(struct gompd_space *space, const struct gompd_region *region,
                                 struct gompd_region *enclosing, uint64_t *number)
{
    if (region->level == 0)
        return ompd_rc_unavailable;
    /* Outside level 1 there is only the primary's serial code. */
    struct gompd_team team = {0};
    if (region->level > 1)
        TRY(gompd_region_team(space, region, &team));
    ompd_addr_t primary = region->primary;
    if (team.outer.number)
        TRY(find_primary(space, team.outer, region->pool, &primary));
    *enclosing = region_at(&team.outer, primary, region->pool);
    if (number)
        *number = team.outer.number;
    return ompd_rc_ok;
}

struct region_walk {
    bool (*visit)(const struct gompd_region *region, void *data);
    void *data;
    struct gompd_map seen;
    struct gompd_region *chain;
    size_t capacity;
};

/* Visits those of the thread's regions that no earlier thread shared. */
static ompd_rc_t walk_chain(struct gompd_space *space, const struct gompd_thread *thread,
                            void *data, bool *stop)
{
    struct region_walk *walk = data;
    enum gompd_standing standing;
    struct gompd_region region;
    TRY(gompd_thread_standing(space, thread, &standing, &region));
    if (standing != GOMPD_ACTIVE)
        /* A worker's region is its primary's too, so only a primary can hide one. */
        return standing == GOMPD_UNSETTLED && thread->at.number == 0 ? ompd_rc_error : ompd_rc_ok;

    size_t count = 0;
    while (!gompd_map_get(&walk->seen, gompd_region_id(&region), NULL)) {
        TRY(gompd_reserve(&walk->chain, &walk->capacity, count + 1, sizeof *walk->chain));
        walk->chain[count++] = region;
        if (region.level == 0)
            break;
        struct gompd_team team;
        TRY(gompd_region_team(space, &region, &team));
        TRY(gompd_region_enclosing(space, &walk->chain[count - 1], &region, NULL));
    }
    while (count-- && !*stop) {
        TRY(gompd_map_put(&walk->seen, gompd_region_id(&walk->chain[count]), 0));
        *stop = walk->visit(&walk->chain[count], walk->data);
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_region_walk(struct gompd_space *space,
                            bool (*visit)(const struct gompd_region *region, void *data),
                            void *data)
{
    struct region_walk walk = {.visit = visit, .data = data};
    ompd_rc_t rc = gompd_thread_walk(space, walk_chain, &walk);
    gompd_map_clear(&walk.seen);
    gompd_free(walk.chain);
    return rc;
}
