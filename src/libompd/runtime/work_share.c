#include "work_share.h"

enum { CACHE_LINE = 64, MAX_DOACROSS_DEPTH = 64, TURN_SIZE = 4 };

ompd_rc_t gompd_work_share_read(struct gompd_space *space, const struct gompd_position *position,
                                struct gompd_work_share *work_share)
{
    struct gompd_work_share read = {0};
    TRY(READ(space, {F_STATE_WORK_SHARE, position->address, &read.address},
             {F_STATE_LAST_WORK_SHARE, position->address, &read.previous}));
    ompd_addr_t at = read.address;
    if (at)
        TRY(READ(space, {F_WORK_SHARE_SCHED, at, &read.schedule},
                 {F_WORK_SHARE_MODE, at, &read.mode}, {F_WORK_SHARE_CHUNK_SIZE, at, &read.chunk},
                 {F_WORK_SHARE_END, at, &read.end}, {F_WORK_SHARE_INCR, at, &read.step},
                 {F_WORK_SHARE_NEXT, at, &read.next},
                 {F_WORK_SHARE_ORDERED_TEAM_IDS, at, &read.turns},
                 {F_WORK_SHARE_ORDERED_NUM_USED, at, &read.turn_count},
                 {F_WORK_SHARE_ORDERED_CUR, at, &read.turn_first}));
    *work_share = read;
    return ompd_rc_ok;
}

ompd_rc_t gompd_work_share_doacross(struct gompd_space *space,
                                    const struct gompd_work_share *work_share, uint64_t team_size,
                                    struct gompd_doacross *doacross)
{
    if (!work_share->address || !work_share->turns || work_share->step != 1
        || work_share->turns
               == gompd_at(space->target, F_WORK_SHARE_INLINE_ORDERED_TEAM_IDS,
                           work_share->address))
        return ompd_rc_unavailable;
    /* A large team's turns are allocated too; a doacross record points just past itself. */
    struct gompd_doacross read;
    uint64_t depth;
    TRY(READ(space, {F_DOACROSS_ELT_SZ, work_share->turns, &read.stride},
             {F_DOACROSS_NCOUNTS, work_share->turns, &depth},
             {F_DOACROSS_ARRAY, work_share->turns, &read.array}));
    uint64_t header = gompd_sizeof(space->target, F_DOACROSS) + depth * TURN_SIZE;
    if (!depth || depth > MAX_DOACROSS_DEPTH || !read.stride || read.stride % CACHE_LINE
        || read.array - work_share->turns > header + CACHE_LINE)
        return ompd_rc_unavailable;

    if (work_share->schedule == gompd_schedule_static)
        read.entries = team_size;
    else if (work_share->schedule == gompd_schedule_dynamic && work_share->chunk)
        read.entries = (work_share->end - 1) / work_share->chunk + 1;
    else
        read.entries = work_share->end;
    *doacross = read;
    return ompd_rc_ok;
}

ompd_rc_t gompd_work_share_turn(struct gompd_space *space,
                                const struct gompd_work_share *work_share, uint64_t team_size,
                                uint64_t *number)
{
    /* A static schedule keeps only the current turn; the others keep a ring. */
    bool is_ring = work_share->schedule != gompd_schedule_static;
    if (!work_share->turns || work_share->turn_first >= team_size
        || work_share->turn_count > team_size || is_ring != (work_share->turn_count != 0))
        return ompd_rc_unavailable;
    uint64_t turn;
    TRY(gompd_read_integer(space->target, work_share->turns + work_share->turn_first * TURN_SIZE,
                           TURN_SIZE, &turn));
    if (turn >= team_size)
        return ompd_rc_unavailable;
    *number = turn;
    return ompd_rc_ok;
}
