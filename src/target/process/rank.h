/* A process's MPI rank, as its launcher put it in the environment.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_PROCESS_RANK_H
#define TARGET_PROCESS_RANK_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define RANK_NONE (-1)

/* All zeroes is one that has found nothing. */
struct rank_search {
    size_t merit; /* of the variable that gave the rank: higher is better */
    uint64_t rank;
};

/* `entry` is one NAME=VALUE of the environment, or NULL. */
void rank_consider(struct rank_search *search, const char *entry);

/* RANK_NONE also if the environment cannot be read. */
int64_t rank_of_process(pid_t pid);
/* The same, with the merit of the variable that gives it. */
struct rank_search rank_search_process(pid_t pid);

#endif
