/* A gomp_team, and the chain of teams that a thread has started. */
#ifndef GOMPD_RUNTIME_TEAM_H
#define GOMPD_RUNTIME_TEAM_H

#include "thread.h"

/* Flags in a team barrier's generation. */
enum { GOMPD_BARRIER_AWAITS_TASKS = 2, GOMPD_BARRIER_CANCELLED = 4, GOMPD_BARRIER_STEP = 8 };

struct gompd_team {
    ompd_addr_t address;
    uint64_t size;
    struct gompd_position outer; /* where its primary thread was */
    uint64_t generation;
    uint64_t arrived_inner;
    uint64_t arrived_end;
};

/* ompd_rc_error unless it is a consistent team; unavailable if it is one level off. */
ompd_rc_t gompd_team_read(struct gompd_space *space, ompd_addr_t address, uint64_t level,
                          struct gompd_team *team);

ompd_addr_t gompd_team_barrier_word(const struct gompd_space *space, ompd_addr_t team);
ompd_addr_t gompd_team_implicit_task(const struct gompd_space *space, ompd_addr_t team,
                                     uint64_t number);
/* The gomp_thread of a member other than the primary; garbage until that member has started. */
ompd_rc_t gompd_team_member_state(struct gompd_space *space, const struct gompd_team *team,
                                  uint64_t number, ompd_addr_t *state);

/* Gives the position its team's level, if the thread has changed only one of the two so far. */
ompd_rc_t gompd_position_settle(struct gompd_space *space, struct gompd_position *position);
/* Moves outward through teams that the thread itself started, to `level` at most. */
ompd_rc_t gompd_position_unwind(struct gompd_space *space, struct gompd_position *position,
                                uint64_t level);

#endif
