/* Whether processes have more busy threads than CPUs, each alone or together.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_CROWDING_H
#define PROFILE_CROWDING_H

#include "profile.h"

/* So many threads for each CPU, on average, are too many. */
#define MIN_CROWDING 1.25

/* A process, and all that may use none but its CPUs.  The reals are as in a profile_cpu. */
struct crowd {
    const struct profile_process *process;
    size_t count;
    int threads; /* OpenMP's */
    double used;
    double wanted;
    double others;
};

/* The worst.  Its `process` is NULL if there are enough CPUs. */
struct crowd crowd_find(const struct profile *profile);

/* The part of the time that threads wanted a CPU in which they had none; 0 if it is not known. */
double cpu_starvation(const struct profile_cpu *cpu);

#endif
