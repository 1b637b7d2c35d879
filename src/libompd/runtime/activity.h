/* What a thread's registers show: whose code it runs, and the word in memory that it waits on. */
#ifndef GOMPD_RUNTIME_ACTIVITY_H
#define GOMPD_RUNTIME_ACTIVITY_H

#include "../query/machine.h"
#include "space.h"

enum gompd_truth { GOMPD_NOT_KNOWN, GOMPD_NO, GOMPD_YES };

struct gompd_activity {
    enum gompd_truth in_runtime; /* libgomp's or the agent's code, or a system call made for it */
    bool waits;
    /* The rest is for a thread that waits. */
    struct gompd_word_wait wait;
    bool readable;
    uint32_t value;
};

/* ompd_rc_needs_state_tracking if the tool gives no registers, or they cannot tell. */
ompd_rc_t gompd_activity_of(struct gompd_space *space, gompd_lwp_t lwp,
                            struct gompd_activity *activity);
/* Fills in what the wait of thread `lwp` shows by itself: not its kind, state or holder. */
void gompd_activity_describe(const struct gompd_activity *activity, gompd_lwp_t lwp,
                             gompd_wait_info_t *info);

/* The same for any futex wait, in a target that need have no libgomp. */
ompd_rc_t gompd_futex_wait_of(struct gompd_target *target, gompd_lwp_t lwp,
                              gompd_wait_info_t *info);

#endif
