/* What a thread waits for, and its state, from registers, the agent and memory. */
#ifndef GOMPD_RUNTIME_WAIT_H
#define GOMPD_RUNTIME_WAIT_H

#include "activity.h"
#include "region.h"

/* What the parts of the answer share. */
struct gompd_waiter {
    struct gompd_space *space;
    const struct gompd_thread *thread;
    bool is_openmp;
    enum gompd_standing standing;
    struct gompd_region region; /* of an active thread */
    gompd_wait_info_t info;
};

/* ompd_rc_needs_state_tracking without registers or the agent. */
ompd_rc_t gompd_wait_of(struct gompd_space *space, const struct gompd_thread *thread,
                        gompd_wait_info_t *info);

/* Falls back on what memory proves. */
ompd_rc_t gompd_state_of(struct gompd_space *space, const struct gompd_thread *thread,
                         ompd_word_t *state, ompd_wait_id_t *wait_id);

/* The parts.  Each fills `waiter->info`. */

/* Sets the kind of wait from the awaited word, and whether the thread is blocked. */
ompd_rc_t gompd_match_wait(struct gompd_waiter *waiter, const struct gompd_activity *activity);
/* Sets the kind only if memory alone proves a wait. */
ompd_rc_t gompd_prove_wait(struct gompd_waiter *waiter);
/* For a thread known to wait in this gomp_taskwait. */
ompd_rc_t gompd_tell_taskwait(struct gompd_waiter *waiter, ompd_addr_t taskwait);
ompd_rc_t gompd_find_holder(struct gompd_waiter *waiter);

#endif
