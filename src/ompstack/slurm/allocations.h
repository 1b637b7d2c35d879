/* The nodes that a job id stands for, by Slurm's account.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_SLURM_ALLOCATIONS_H
#define OMPSTACK_SLURM_ALLOCATIONS_H

#include "util/arena.h"
#include "util/failure.h"
#include "util/vector.h"

/* A running job, a task of an array or a component of a heterogeneous job. */
struct allocation {
    const char *id;   /* the number that srun takes */
    const char *name; /* "12", or "12_3"; the components of one job have the same */
    LIST(const char *) nodes;
};

typedef LIST(struct allocation) allocations_t;

/* Fails unless at least one is running, and is the user's own. */
bool allocations_find(const char *job, uint64_t deadline, struct arena *arena,
                      allocations_t *allocations, struct failure *failure);

#endif
