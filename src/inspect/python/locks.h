/* Waits on the locks of `threading`, and on what is built from them.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_PYTHON_LOCKS_H
#define INSPECT_PYTHON_LOCKS_H

#include "gil.h"
#include "states.h"

struct lock_wait {
    const struct seen_thread *thread;
    enum wait_kind kind;
    const char *name;
    const char *description;
    const struct seen_thread *holder;
};

typedef VECTOR(struct lock_wait) lock_waits_t;

/* The states have their frames.  `active` is threading._active. */
void lock_waits_copy(const struct cpython *python, const struct snapshot *snapshot,
                     const python_states_t *states, const gils_t *gils, ompd_addr_t active,
                     lock_waits_t *waits);
void lock_waits_describe(const struct cpython *python, const struct snapshot *snapshot,
                         const lock_waits_t *waits);

#endif
