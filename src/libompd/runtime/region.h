/* Parallel regions: which one a thread is in, and how they nest. */
#ifndef GOMPD_RUNTIME_REGION_H
#define GOMPD_RUNTIME_REGION_H

#include "team.h"

/* Serial code is a region of level 0, known by its one thread. */
struct gompd_region {
    ompd_addr_t team;    /* 0 at level 0 */
    ompd_addr_t primary; /* a gomp_thread */
    ompd_addr_t pool;
    uint64_t level;
    uint64_t active_level;
    /* Not 0 at ompd_bp_parallel_end, when only the agent's record is left; `team` is then the
       agent's id. */
    uint64_t ended_size;
};

static inline gompd_id_t gompd_region_id(const struct gompd_region *region)
{
    return region->level ? region->team : region->primary;
}

enum gompd_standing {
    GOMPD_ACTIVE,
    GOMPD_IDLE,
    GOMPD_UNSETTLED /* stopped while its record was half written */
};

/* `region` is set for an active thread only. */
ompd_rc_t gompd_thread_standing(struct gompd_space *space, const struct gompd_thread *thread,
                                enum gompd_standing *standing, struct gompd_region *region);
/* Its innermost region; unavailable unless it is active. */
ompd_rc_t gompd_thread_region(struct gompd_space *space, const struct gompd_thread *thread,
                              struct gompd_region *region);
ompd_rc_t gompd_thread_role(struct gompd_space *space, const struct gompd_thread *thread,
                            gompd_role_t *role);
/* The regions whose bodies the thread runs: those that it started, and the one that it works in. */
ompd_rc_t gompd_count_regions(struct gompd_space *space, const struct gompd_thread *thread,
                              bool *is_worker, uint64_t *count);

/* The gomp_thread of the initial thread that owns a thread's pool. */
ompd_rc_t gompd_pool_owner(struct gompd_space *space, ompd_addr_t pool, ompd_addr_t *owner);

/* ompd_rc_stale_handle if the region has ended. */
ompd_rc_t gompd_region_check(struct gompd_space *space, const struct gompd_region *region);
/* At level 0: a team of one whose address is 0, unless libgomp made one there to queue tasks. */
ompd_rc_t gompd_region_team(struct gompd_space *space, const struct gompd_region *region,
                            struct gompd_team *team);
/* Unavailable at level 0.  `number`, which may be NULL, is the primary's number out there. */
ompd_rc_t gompd_region_enclosing(struct gompd_space *space, const struct gompd_region *region,
                                 struct gompd_region *enclosing, uint64_t *number);

/* Visits each active region once, parents first, until `visit` gives true. */
ompd_rc_t gompd_region_walk(struct gompd_space *space,
                            bool (*visit)(const struct gompd_region *region, void *data),
                            void *data);

#endif
