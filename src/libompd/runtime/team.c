#include "team.h"

static uint64_t arrivals(uint64_t total, uint64_t awaited)
{
    /* Cancellation leaves arrivals uncounted, so the counter can pass zero. */
    return awaited <= total ? total - awaited : 0;
}

/* The members' semaphores follow their implicit tasks. */
static ompd_addr_t release_array(const struct gompd_space *space, const struct gompd_team *team)
{
    return gompd_team_implicit_task(space, team->address, team->size);
}

struct team_memo {
    struct gompd_memo memo;
    struct gompd_team team;
    bool has_shortcut;
    struct gompd_position shortcut; /* see gompd_position_unwind */
};

static ompd_rc_t build_team(struct gompd_space *space, const void *input, void *memo)
{
    ompd_addr_t address = *(const ompd_addr_t *)input;
    struct gompd_team read = {.address = address};
    read.outer.address = gompd_at(space->target, F_TEAM_PREV_TS, address);
    ompd_addr_t barrier = gompd_at(space->target, F_TEAM_BARRIER, address);
    ompd_addr_t releases;
    uint64_t total;
    uint64_t awaited;
    uint64_t awaited_final;
    TRY(READ(space, {F_TEAM_NTHREADS, address, &read.size}, POSITION_SLOTS(read.outer),
             {F_TEAM_ORDERED_RELEASE, address, &releases}, {F_BARRIER_TOTAL, barrier, &total},
             {F_BARRIER_GENERATION, barrier, &read.generation},
             {F_BARRIER_AWAITED, barrier, &awaited},
             {F_BARRIER_AWAITED_FINAL, barrier, &awaited_final}));

    if (read.size == 0 || read.size > GOMPD_MAX_TEAM_SIZE || total != read.size
        || releases != release_array(space, &read))
        return ompd_rc_error;
    read.arrived_inner = arrivals(total, awaited);
    read.arrived_end = arrivals(total, awaited_final);
    ((struct team_memo *)memo)->team = read;
    return ompd_rc_ok;
}

static const struct gompd_memo_type team_memo_type = {GOMPD_MEMO_TEAM, sizeof(struct team_memo),
                                                      build_team, NULL};

/* A primary thread changes its team and its level one after the other. */
static bool is_halfway(const struct gompd_team *team, uint64_t level)
{
    return team->outer.level == level || team->outer.level + 2 == level;
}

static ompd_rc_t find_team(struct gompd_space *space, ompd_addr_t address, uint64_t level,
                           struct team_memo **found)
{
    if (!address || level > GOMPD_MAX_LEVELS)
        return ompd_rc_error;
    struct team_memo *memo;
    TRY(gompd_memo(space, &team_memo_type, address, &address, &memo));
    if (memo->team.outer.level != (level ? level - 1 : 0))
        return is_halfway(&memo->team, level) ? ompd_rc_unavailable : ompd_rc_error;
    *found = memo;
    return ompd_rc_ok;
}

ompd_rc_t gompd_team_read(struct gompd_space *space, ompd_addr_t address, uint64_t level,
                          struct gompd_team *team)
{
    struct team_memo *memo;
    TRY(find_team(space, address, level, &memo));
    *team = memo->team;
    return ompd_rc_ok;
}

ompd_rc_t gompd_position_settle(struct gompd_space *space, struct gompd_position *position)
{
    if (!position->team || !position->level)
        return ompd_rc_ok;
    struct team_memo *memo;
    TRY(gompd_memo(space, &team_memo_type, position->team, &position->team, &memo));
    if (is_halfway(&memo->team, position->level))
        position->level = memo->team.outer.level + 1;
    return ompd_rc_ok;
}

ompd_addr_t gompd_team_barrier_word(const struct gompd_space *space, ompd_addr_t team)
{
    return gompd_at(space->target, F_BARRIER_GENERATION,
                    gompd_at(space->target, F_TEAM_BARRIER, team));
}

ompd_addr_t gompd_team_implicit_task(const struct gompd_space *space, ompd_addr_t team,
                                     uint64_t number)
{
    return gompd_at(space->target, F_TEAM_IMPLICIT_TASK, team)
           + number * gompd_sizeof(space->target, F_TASK);
}

ompd_rc_t gompd_team_member_state(struct gompd_space *space, const struct gompd_team *team,
                                  uint64_t number, ompd_addr_t *state)
{
    if (number == 0 || number >= team->size)
        return ompd_rc_error;
    ompd_addr_t release;
    TRY(gompd_read_pointer(space->target, release_array(space, team), number, &release));
    *state = release - gompd_at(space->target, F_THREAD_RELEASE, 0);
    return ompd_rc_ok;
}

/* Every question about a region unwinds its primary to it, which team by team would be quadratic
   in the depth of nesting.  So a team remembers where unwinding leads that ends at its own level
   with the lowest set bit cleared: 12 leads to 8, and 8 to 0. */
ompd_rc_t gompd_position_unwind(struct gompd_space *space, struct gompd_position *position,
                                uint64_t level)
{
    while (position->level > level && position->number == 0) {
        struct team_memo *memo;
        TRY(find_team(space, position->team, position->level, &memo));
        uint64_t shortcut_level = position->level & (position->level - 1);
        if (shortcut_level < level) {
            *position = memo->team.outer;
            continue;
        }
        if (!memo->has_shortcut) {
            memo->shortcut = memo->team.outer;
            TRY(gompd_position_unwind(space, &memo->shortcut, shortcut_level));
            memo->has_shortcut = true;
        }
        *position = memo->shortcut;
    }
    return ompd_rc_ok;
}
