/* The processes that a job consists of.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_FAMILY_H
#define OMPSTACK_COMMON_FAMILY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "target/live/proc.h"
#include "util/vector.h"

struct member {
    pid_t pid;
    int64_t rank;
    bool named;                /* on the command line, rather than found as a descendant */
    char name[PROC_NAME_SIZE]; /* empty if there is no such process */
};

typedef VECTOR(struct member) family_t;

/* `pid` may be a thread's.  No process is added twice. */
void family_add(family_t *family, pid_t pid);
/* Adds all that descend from the members, and orders them by rank. */
void family_add_descendants(family_t *family);

/* Only their ids, without the processes in `excluded` and their descendants.  Here as above,
   ompstack is nobody's descendant. */
numbers_t family_descendants(pid_t ancestor, numbers_t excluded);

/* Whether the path of a file that it maps has one of `parts`, which end with NULL.  Paths can be
   had even where its memory cannot. */
bool family_maps(pid_t pid, const char *const *parts);
bool family_maps_openmp(pid_t pid);

#endif
