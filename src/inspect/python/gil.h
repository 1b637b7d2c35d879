/* Who holds each GIL, and who waits for it.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_PYTHON_GIL_H
#define INSPECT_PYTHON_GIL_H

#include "states.h"

struct gil {
    ompd_addr_t address;
    ompd_addr_t holder_state; /* 0 if it is free, or is changing hands */
    uint64_t switches;
    report_lwp_t holder; /* 0 if that is not known */
    struct map waiters;  /* a set of LWPs */
};

/* They last from one look to the next, since a thread that was seen to wait for a GIL still does
   until the GIL has changed hands. */
typedef VECTOR(struct gil) gils_t;

/* Notes each GIL's turn before a look, to tell whether it ends during one that has no stop. */
void gils_prepare(const struct cpython *python, gils_t *gils);
void gils_copy(const struct cpython *python, const struct snapshot *snapshot,
               const python_states_t *states, gils_t *gils);
/* The states' frames have been placed. */
void gils_describe(const struct cpython *python, const struct snapshot *snapshot,
                   const python_states_t *states, gils_t *gils);
void gils_clear(gils_t *gils);

bool gils_have_waiter(const gils_t *gils, const struct seen_thread *thread);

/* Whether the GIL at `address` has stayed with its holder since it was copied. */
bool gil_is_unchanged(const struct cpython *python, const gils_t *gils, ompd_addr_t address);

#endif
