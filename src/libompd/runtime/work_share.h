/* A gomp_work_share: the record of a loop or sections construct. */
#ifndef GOMPD_RUNTIME_WORK_SHARE_H
#define GOMPD_RUNTIME_WORK_SHARE_H

#include "team.h"

/* libgomp reuses these records and initializes only what each construct needs. */
struct gompd_work_share {
    ompd_addr_t address; /* 0 if the thread has none */
    /* Not 0 only while the thread is in a construct that it began by a call. */
    ompd_addr_t previous;
    uint64_t schedule;
    uint64_t mode;
    uint64_t chunk; /* times the step, under a dynamic schedule */
    uint64_t end;
    uint64_t step;
    uint64_t next;
    ompd_addr_t turns; /* the members' numbers in ordered turn, or a doacross record */
    uint64_t turn_count;
    uint64_t turn_first;
};

ompd_rc_t gompd_work_share_read(struct gompd_space *space, const struct gompd_position *position,
                                struct gompd_work_share *work_share);

/* Where a doacross loop's members post their progress. */
struct gompd_doacross {
    ompd_addr_t array;
    uint64_t stride;
    uint64_t entries;
};

/* Unavailable if it is not a doacross loop. */
ompd_rc_t gompd_work_share_doacross(struct gompd_space *space,
                                    const struct gompd_work_share *work_share, uint64_t team_size,
                                    struct gompd_doacross *doacross);

/* The number of the member whose ordered turn it is; unavailable if it is nobody's. */
ompd_rc_t gompd_work_share_turn(struct gompd_space *space,
                                const struct gompd_work_share *work_share, uint64_t team_size,
                                uint64_t *number);

#endif
