/* Which of a pool's workers no longer exist, and why.

   A worker goes without leaving its pool in two ways: it is unwound, by pthread_exit or a
   cancellation, or a fork leaves it behind.  Either can free its stack, where libgomp's record of
   it lies, for another thread.  See "Missing workers" in docs/architecture.md. */
#ifndef GOMPD_RUNTIME_LOSSES_H
#define GOMPD_RUNTIME_LOSSES_H

#include "region.h"

struct gompd_loss {
    uint64_t number;
    ompd_addr_t state;
    gompd_presence_t presence; /* exited, or lost in a fork */
    bool is_proven;            /* else the worker is surely gone, and that is the likelier cause */
};

struct gompd_losses {
    struct gompd_memo memo;
    struct gompd_loss *items; /* by ascending number */
    size_t count;
    size_t capacity;
};

ompd_rc_t gompd_losses_of(struct gompd_space *space, ompd_addr_t pool,
                          const struct gompd_losses **losses);

/* NULL unless the worker of that number had this gomp_thread, and is gone. */
const struct gompd_loss *gompd_loss_find(const struct gompd_losses *losses, uint64_t number,
                                         ompd_addr_t state);

#endif
