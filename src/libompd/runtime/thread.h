/* A thread's gomp_thread, and the pools that keep workers. */
#ifndef GOMPD_RUNTIME_THREAD_H
#define GOMPD_RUNTIME_THREAD_H

#include "space.h"

/* A gomp_team_state: where a thread is, or was before it started a team. */
struct gompd_position {
    ompd_addr_t address;
    ompd_addr_t team;
    uint64_t number;
    uint64_t level;
    uint64_t active_level;
};

/* The slots that READ needs for a position whose address is set. */
#define POSITION_SLOTS(p)                                                                          \
    {F_STATE_TEAM, (p).address, &(p).team}, {F_STATE_TEAM_ID, (p).address, &(p).number},           \
        {F_STATE_LEVEL, (p).address, &(p).level},                                                  \
    {                                                                                              \
        F_STATE_ACTIVE_LEVEL, (p).address, &(p).active_level                                       \
    }

/* libgomp's gomp_task_kind. */
enum gompd_raw_kind {
    GOMPD_RAW_IMPLICIT,
    GOMPD_RAW_UNDEFERRED,
    GOMPD_RAW_WAITING,
    GOMPD_RAW_TIED,
    GOMPD_RAW_OFFLOADED,
    GOMPD_RAW_DETACHED
};

/* As libgomp left it: an idle worker's position and task are stale. */
struct gompd_thread {
    struct gompd_native native;
    struct gompd_position at;
    ompd_addr_t task;
    ompd_addr_t pool;
    ompd_addr_t data;   /* of the last order that it had from its pool's owner */
    bool has_order;     /* and has not taken yet */
    bool has_near_task; /* `task` lies at the top of its own stack */
};

ompd_rc_t gompd_thread_read(struct gompd_space *space, const struct gompd_native *native,
                            struct gompd_thread *thread);
/* The same for a gomp_thread whose thread may be gone; only `state` of `native` is set. */
ompd_rc_t gompd_thread_read_state(struct gompd_space *space, ompd_addr_t state,
                                  struct gompd_thread *thread);

/* Whether libgomp has a record of it. */
bool gompd_thread_used_openmp(const struct gompd_thread *thread);
/* Unavailable if it is not an OpenMP thread.  The main thread always is one. */
ompd_rc_t gompd_thread_check(struct gompd_space *space, const struct gompd_thread *thread);

/* Calls `visit` for each live OpenMP thread, until `*stop`.  A visit that fails, for anything but
   memory, makes the result ompd_rc_incomplete. */
typedef ompd_rc_t gompd_thread_step(struct gompd_space *space, const struct gompd_thread *thread,
                                    void *data, bool *stop);
ompd_rc_t gompd_thread_walk(struct gompd_space *space, gompd_thread_step *visit, void *data);

struct gompd_pool {
    ompd_addr_t threads;
    ompd_addr_t last_team;
    uint64_t capacity;
    uint64_t used; /* the owner counts */
    uint64_t docked;
};

ompd_rc_t gompd_pool_read(struct gompd_space *space, ompd_addr_t address, struct gompd_pool *pool);
/* Its gomp_thread: 0 if the pool does not say; garbage while its array is being reallocated. */
ompd_rc_t gompd_pool_named_owner(struct gompd_space *space, ompd_addr_t pool, ompd_addr_t *owner);
ompd_addr_t gompd_pool_dock_word(const struct gompd_space *space, ompd_addr_t pool);

#endif
