/* A message that would end a wait, had its sender or its receiver named another rank.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_JOB_MISADDRESSED_H
#define DIAGNOSE_JOB_MISADDRESSED_H

#include "causes.h"
#include "traffic.h"

/* It has the tag and the communicator of a receive of `waiter`, and no posted receive takes it.
   It may as well be meant for a later one. */
struct misaddressed {
    const struct incoming *message; /* NULL if there is none */
    const struct process *destination;
    const struct process *waiter;
};

/* One that is at the waiter and from another rank, or else from the awaited rank and at another. */
struct misaddressed misaddressed_find(const struct cause *cause);

#endif
