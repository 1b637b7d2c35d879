#include "member.h"

#include "losses.h"
#include "stack.h"

/* Once anyone is at its barrier, every member has started.  A nested team also starts and ends
   on the inner counter, which therefore proves nothing. */
static bool is_formed(const struct gompd_region *region, const struct gompd_team *team)
{
    return team->arrived_end || (region->level == 1 && team->arrived_inner);
}

static ompd_rc_t holds_place(struct gompd_space *space, const struct gompd_region *region,
                             uint64_t number, const struct gompd_thread *thread, bool *holds)
{
    struct gompd_position at = thread->at;
    TRY(gompd_position_unwind(space, &at, region->level));
    /* A nested worker that ends properly clears its task, and leaves the rest. */
    *holds = thread->task && thread->pool == region->pool && at.team == region->team
             && at.number == number;
    return ompd_rc_ok;
}

/* Whether `state` is the pool's thread of that number. */
static ompd_rc_t is_pooled(struct gompd_space *space, const struct gompd_region *region,
                           uint64_t number, ompd_addr_t state, bool *pooled)
{
    *pooled = false;
    if (region->level != 1)
        return ompd_rc_ok;
    struct gompd_pool pool;
    TRY(gompd_pool_read(space, region->pool, &pool));
    ompd_addr_t listed = 0;
    if (number < pool.used && pool.threads)
        TRY(gompd_read_pointer(space->target, pool.threads, number, &listed));
    *pooled = listed == state;
    return ompd_rc_ok;
}

/* Leaves `*presence` as it is unless the member is a worker that its pool has lost. */
static ompd_rc_t check_loss(struct gompd_space *space, const struct gompd_region *region,
                            uint64_t number, ompd_addr_t state, gompd_presence_t *presence)
{
    const struct gompd_losses *losses = NULL;
    if (region->level == 1)
        ATTEMPT(gompd_losses_of(space, region->pool, &losses));
    const struct gompd_loss *loss = losses ? gompd_loss_find(losses, number, state) : NULL;
    if (loss)
        *presence = loss->presence;
    return ompd_rc_ok;
}

/* For a member whose record belongs to a thread that runs. */
static ompd_rc_t read_live(struct gompd_space *space, const struct gompd_region *region,
                           const struct gompd_team *team, uint64_t number,
                           struct gompd_member *member)
{
    const struct gompd_thread *thread = &member->thread;
    bool holds = false;
    ompd_rc_t rc = holds_place(space, region, number, thread, &holds);
    ATTEMPT(rc);
    if (rc != ompd_rc_ok || (thread->pool != region->pool && thread->at.team != region->team)) {
        bool pooled;
        TRY(is_pooled(space, region, number, thread->native.state, &pooled));
        member->is_hidden = pooled || is_formed(region, team);
    }
    member->presence = holds || member->is_hidden ? gompd_member_present : gompd_member_pending;
    return holds ? ompd_rc_ok
                 : check_loss(space, region, number, thread->native.state, &member->presence);
}

/* A thread that exits stays in the C library's list until it is joined, unless it is detached, as
   workers are before GCC 9.  A fork empties the list. */
static ompd_rc_t read_absent(struct gompd_space *space, const struct gompd_region *region,
                             const struct gompd_team *team, uint64_t number, ompd_addr_t state,
                             bool listed, struct gompd_member *member)
{
    bool gone = is_formed(region, team);
    if (!gone && !listed)
        TRY(is_pooled(space, region, number, state, &gone));
    /* Before a member starts its slot is garbage, so the record must confirm it. */
    if (!is_formed(region, team) && (gone || listed)) {
        struct gompd_thread thread;
        ompd_rc_t rc = gompd_thread_read_state(space, state, &thread);
        ATTEMPT(rc);
        gone = false;
        if (rc == ompd_rc_ok)
            ATTEMPT(holds_place(space, region, number, &thread, &gone));
    }
    if (!gone)
        member->presence = gompd_member_pending;
    else if (listed || gompd_native_has_exited(space->target, state))
        member->presence = gompd_member_exited;
    else
        member->presence = gompd_member_lost_in_fork;
    return check_loss(space, region, number, state, &member->presence);
}

ompd_rc_t gompd_member_read(struct gompd_space *space, const struct gompd_region *region,
                            const struct gompd_team *team, uint64_t number,
                            struct gompd_member *member)
{
    if (number && region->ended_size) {
        *member = (struct gompd_member){.presence = gompd_member_pending};
        return ompd_rc_ok;
    }
    ompd_addr_t state = region->primary;
    if (number)
        TRY(gompd_team_member_state(space, team, number, &state));
    struct gompd_native native;
    ompd_rc_t rc = gompd_native_by_state(space->target, state, &native);
    bool listed = rc == ompd_rc_ok;
    if (rc != ompd_rc_unavailable)
        TRY(rc);

    struct gompd_member read = {.presence = gompd_member_present};
    if (listed && native.lwp) {
        TRY(gompd_thread_read(space, &native, &read.thread));
        if (number)
            TRY(read_live(space, region, team, number, &read));
        else
            read.is_hidden = region->level && read.thread.pool != region->pool;
    } else if (number) {
        TRY(read_absent(space, region, team, number, state, listed, &read));
    } else {
        read.presence = listed ? gompd_member_exited : gompd_member_lost_in_fork;
    }
    if (read.presence != gompd_member_present)
        read = (struct gompd_member){.presence = read.presence};
    *member = read;
    return ompd_rc_ok;
}

ompd_rc_t gompd_member_position(struct gompd_space *space, const struct gompd_region *region,
                                const struct gompd_member *member, struct gompd_position *position)
{
    if (member->presence != gompd_member_present || member->is_hidden)
        return ompd_rc_unavailable;
    *position = member->thread.at;
    return gompd_position_unwind(space, position, region->level);
}

ompd_rc_t gompd_workers_function(struct gompd_space *space, const struct gompd_region *region,
                                 struct gompd_workers workers, ompd_addr_t *function)
{
    *function = 0;
    struct gompd_team team;
    TRY(gompd_region_team(space, region, &team));
    /* The last to arrive sets the count back, even if tasks still hold the barrier. */
    bool may_have_returned = team.arrived_end || team.generation & GOMPD_BARRIER_AWAITS_TASKS;
    for (uint64_t number = workers.first; number < workers.end && number < team.size && !*function;
         number++) {
        struct gompd_member member;
        TRY(gompd_member_read(space, region, &team, number, &member));
        /* Until it has taken its order, a worker may still be at the last region's barrier. */
        if (member.presence == gompd_member_present && !member.is_hidden
            && !member.thread.has_order)
            ATTEMPT(gompd_worker_function(space, member.thread.native.lwp, may_have_returned,
                                          function));
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_team_in_transition(struct gompd_space *space, const struct gompd_region *region,
                                   const struct gompd_team *team, bool *in_transition)
{
    bool pending = false;
    bool gone = false;
    for (uint64_t number = 0; number < team->size && !pending; number++) {
        struct gompd_member member;
        TRY(gompd_member_read(space, region, team, number, &member));
        pending = member.presence == gompd_member_pending;
        gone |= gompd_member_is_gone(member.presence);
    }
    /* Workers on the dock of a team that is still the owner's are about to start, or are done. */
    struct gompd_pool pool = {0};
    if (!pending && !gone && region->level == 1 && team->size > 1 && !is_formed(region, team))
        TRY(gompd_pool_read(space, region->pool, &pool));
    *in_transition = pending || pool.docked || region->ended_size;
    return ompd_rc_ok;
}
