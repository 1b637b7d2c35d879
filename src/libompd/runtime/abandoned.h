/* Regions that a thread has left without ending them, as longjmp does.  libgomp still has the
   thread in them, and its stack does not. */
#ifndef GOMPD_RUNTIME_ABANDONED_H
#define GOMPD_RUNTIME_ABANDONED_H

#include "thread.h"

struct gompd_abandoned {
    struct gompd_memo memo;
    uint64_t count;          /* that many are proven */
    struct gompd_map levels; /* of those that can be told from the rest */
};

/* For an active thread.  Without its whole stack, none is proven. */
ompd_rc_t gompd_abandoned_by(struct gompd_space *space, const struct gompd_thread *thread,
                             const struct gompd_abandoned **abandoned);

static inline bool gompd_is_abandoned(const struct gompd_abandoned *abandoned, uint64_t level)
{
    return gompd_map_get(&abandoned->levels, level, NULL);
}

#endif
