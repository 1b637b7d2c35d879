#include "losses.h"

/* From here on libgomp's workers are joinable, so one that ends keeps its stack. */
enum { GCC_WITH_JOINABLE_WORKERS = 9 };

struct search {
    struct gompd_space *space;
    struct gompd_losses *losses;
    ompd_addr_t address;
    struct gompd_pool pool;
    /* A team's address is 0 if there is none. */
    struct gompd_team team; /* the owner's */
    struct gompd_team last_team;
    bool knows_teams; /* between them, those two name every worker that has ever started */
    bool team_has_started;
    bool has_order; /* the owner has given work to a worker that is gone */
    bool has_survivor;
};

/* One entry of the pool's array. */
struct slot {
    uint64_t number;
    ompd_addr_t state;
    bool is_listed;
    struct gompd_native native;
    struct gompd_thread record; /* empty if it cannot be read */
};

/* ---- Which slots can be trusted ---- */

/* The slot of a worker that has yet to start is garbage, or names one that has retired.  A slot is
   a worker's for sure if a team agrees with it, all of whose members had started. */
static ompd_rc_t read_teams(struct search *search)
{
    struct gompd_space *space = search->space;
    ompd_addr_t state;
    TRY(gompd_pool_owner(space, search->address, &state));
    struct gompd_thread owner;
    TRY(gompd_thread_read_state(space, state, &owner));
    if (owner.pool != search->address)
        return ompd_rc_ok;
    struct gompd_team team = {0};
    TRY(gompd_position_unwind(space, &owner.at, 1));
    if (owner.at.level == 1)
        TRY(gompd_team_read(space, owner.at.team, 1, &team));
    if (team.size > 1)
        search->team = team;
    search->team_has_started = team.arrived_end || team.arrived_inner;

    /* Under a team of level 0, libgomp does not keep `last_team` up to date. */
    TRY(gompd_position_unwind(space, &owner.at, 0));
    if (owner.at.team)
        return ompd_rc_ok;
    if (search->pool.last_team)
        TRY(gompd_team_read(space, search->pool.last_team, 1, &search->last_team));
    search->knows_teams = search->team.address || search->last_team.address;
    if (search->last_team.address)
        return ompd_rc_ok;
    /* The last team is in use again, or this is the first.  That has started if the dock has ever
       opened. */
    uint64_t openings;
    TRY(gompd_read_integer(space->target, gompd_pool_dock_word(space, search->address), 4,
                           &openings));
    search->team_has_started |= openings != 0;
    return ompd_rc_ok;
}

static bool is_member(struct search *search, const struct gompd_team *team, const struct slot *slot)
{
    ompd_addr_t state;
    return gompd_team_member_state(search->space, team, slot->number, &state) == ompd_rc_ok
           && state == slot->state;
}

static bool has_started(struct search *search, const struct slot *slot)
{
    return is_member(search, &search->last_team, slot)
           || (search->team_has_started && is_member(search, &search->team, slot));
}

/* The array is not cleared as it grows. */
static bool is_garbage(struct search *search, const struct slot *slot)
{
    return search->knows_teams && !slot->is_listed && !is_member(search, &search->last_team, slot)
           && !is_member(search, &search->team, slot);
}

/* ---- Whose record it is ---- */

/* The owner has written the next region, or the order to end, into the record. */
static bool holds_order(const struct search *search, const struct slot *slot)
{
    const struct gompd_thread *record = &slot->record;
    return record->has_order
           && (record->data == search->address
               || (record->at.team && record->at.team == search->team.address
                   && record->at.number == slot->number));
}

/* A worker that the pool has gained since has taken over the stack. */
static bool is_other_workers(struct search *search, const struct slot *slot)
{
    const struct gompd_position *at = &slot->record.at;
    ompd_addr_t state = 0;
    return at->level == 1 && at->number && at->number != slot->number
           && at->number < search->pool.used && at->number < search->pool.capacity
           && gompd_read_pointer(search->space->target, search->pool.threads, at->number, &state)
                  == ompd_rc_ok
           && state == slot->state;
}

/* A worker that runs a target region on the host has put its record aside, and looks like any
   thread that is no worker. */
static ompd_rc_t may_be_in_target(struct search *search, const struct slot *slot, bool *may)
{
    *may = slot->native.lwp && !(slot->record.at.number && slot->record.pool);
    return *may ? gompd_program_may_import(search->space->target, "GOMP_target", may) : ompd_rc_ok;
}

/* ---- Why a worker is gone ---- */

static ompd_rc_t add_loss(struct search *search, const struct slot *slot, bool by_fork,
                          bool is_proven)
{
    struct gompd_losses *losses = search->losses;
    TRY(gompd_reserve(&losses->items, &losses->capacity, losses->count + 1, sizeof *losses->items));
    losses->items[losses->count++] =
        (struct gompd_loss){.number = slot->number,
                            .state = slot->state,
                            .presence = by_fork ? gompd_member_lost_in_fork : gompd_member_exited,
                            .is_proven = is_proven};
    return ompd_rc_ok;
}

/* For a worker whose record is still as it left it.  A thread that ends stays in the C library's
   list until it is joined or detached, and is marked as ending.  A fork does neither. */
static ompd_rc_t add_with_record(struct search *search, const struct slot *slot)
{
    bool ended = slot->is_listed || gompd_native_has_exited(search->space->target, slot->state);
    return add_loss(search, slot, !ended, true);
}

/* For a worker whose stack has been given to another thread, or unmapped. */
static ompd_rc_t add_without_record(struct search *search, const struct slot *slot, bool ordered)
{
    struct gompd_target *target = search->space->target;
    enum gompd_stack_past past = gompd_native_stack_past(target, slot->state);
    search->has_order |= ordered;
    if (past == GOMPD_PAST_NEVER_UNWOUND)
        return add_loss(search, slot, true, true);
    /* A joinable worker's stack is freed only by a fork, or if the program joins or detaches a
       thread that is not its own.  But a worker that is unwound usually is so within the region,
       and a thread that is still running has not made the mark. */
    bool is_joinable = gompd_facts(target)->gcc_at_least >= GCC_WITH_JOINABLE_WORKERS;
    bool mark_is_others = ordered && !slot->native.lwp;
    return add_loss(search, slot, mark_is_others || (is_joinable && past == GOMPD_PAST_UNKNOWN),
                    false);
}

static ompd_rc_t examine_own_record(struct search *search, struct slot *slot)
{
    if (!slot->native.lwp) {
        ATTEMPT(gompd_position_unwind(search->space, &slot->record.at, 1));
        return slot->record.task && slot->record.at.number == slot->number
                   ? add_with_record(search, slot)
                   : ompd_rc_ok;
    }
    if (is_other_workers(search, slot))
        return has_started(search, slot) ? add_without_record(search, slot, false) : ompd_rc_ok;
    /* The main thread may be the worker that forked, and a new member may be the child's own. */
    const struct gompd_team *older = search->last_team.address ? &search->last_team : &search->team;
    search->has_survivor =
        search->has_survivor
        || (!slot->native.is_main && has_started(search, slot) && is_member(search, older, slot));
    return ompd_rc_ok;
}

static ompd_rc_t examine_slot(struct search *search, struct slot *slot)
{
    ompd_rc_t rc = gompd_native_by_state(search->space->target, slot->state, &slot->native);
    slot->is_listed = rc == ompd_rc_ok;
    if (rc != ompd_rc_unavailable)
        TRY(rc);
    if (is_garbage(search, slot))
        return ompd_rc_ok;
    rc = gompd_thread_read_state(search->space, slot->state, &slot->record);
    ATTEMPT(rc);
    if (slot->record.pool == search->address)
        return examine_own_record(search, slot);
    if (holds_order(search, slot))
        return add_without_record(search, slot, true);

    bool has_retired = slot->record.data == search->address;
    if (has_retired || (slot->is_listed && rc != ompd_rc_ok) || !has_started(search, slot))
        return ompd_rc_ok;
    bool may_be_there;
    TRY(may_be_in_target(search, slot, &may_be_there));
    return may_be_there ? ompd_rc_ok : add_without_record(search, slot, false);
}

/* A fork takes all workers at once, so what is proven of one holds for the rest. */
static void share_proof(struct search *search)
{
    struct gompd_losses *losses = search->losses;
    bool forked = false;
    for (size_t i = 0; i < losses->count; i++)
        forked |=
            losses->items[i].is_proven && losses->items[i].presence == gompd_member_lost_in_fork;
    /* Outside a region, the owner may be ending its pool, whose workers then rightly go. */
    bool may_be_ending = !search->team.address && !search->has_order;

    size_t kept = 0;
    for (size_t i = 0; i < losses->count; i++) {
        struct gompd_loss loss = losses->items[i];
        if (!loss.is_proven && may_be_ending && (search->has_survivor || !forked))
            continue;
        if (search->has_survivor)
            loss.presence = gompd_member_exited;
        else if (forked && !loss.is_proven)
            loss.presence = gompd_member_lost_in_fork;
        loss.is_proven |= search->has_survivor || forked;
        losses->items[kept++] = loss;
    }
    losses->count = kept;
}

static ompd_rc_t build_losses(struct gompd_space *space, const void *input, void *memo)
{
    struct search search = {.space = space, .losses = memo, .address = *(const ompd_addr_t *)input};
    const struct gompd_pool *pool = &search.pool;
    TRY(gompd_pool_read(space, search.address, &search.pool));
    if (pool->used < 2 || !pool->threads)
        return ompd_rc_ok;
    ATTEMPT(read_teams(&search));
    /* The count grows a moment before the array does. */
    for (uint64_t number = 1; number < pool->used && number < pool->capacity; number++) {
        struct slot slot = {.number = number};
        TRY(gompd_read_pointer(space->target, pool->threads, number, &slot.state));
        if (slot.state)
            TRY(examine_slot(&search, &slot));
    }
    share_proof(&search);
    return ompd_rc_ok;
}

static void clear_losses(struct gompd_memo *memo)
{
    gompd_free(((struct gompd_losses *)memo)->items);
}

ompd_rc_t gompd_losses_of(struct gompd_space *space, ompd_addr_t pool,
                          const struct gompd_losses **losses)
{
    static const struct gompd_memo_type type = {GOMPD_MEMO_LOSSES, sizeof(struct gompd_losses),
                                                build_losses, clear_losses};
    return gompd_memo(space, &type, pool, &pool, losses);
}

const struct gompd_loss *gompd_loss_find(const struct gompd_losses *losses, uint64_t number,
                                         ompd_addr_t state)
{
    size_t low = 0;
    for (size_t high = losses->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (losses->items[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    const struct gompd_loss *loss = low < losses->count ? &losses->items[low] : NULL;
    return loss && loss->number == number && loss->state == state ? loss : NULL;
}
