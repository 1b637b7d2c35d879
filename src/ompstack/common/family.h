/* The processes that a job consists of.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_FAMILY_H
#define OMPSTACK_COMMON_FAMILY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define FAMILY_NAME_SIZE 64

struct member {
    pid_t pid;
    pid_t parent;
    int64_t rank;
    bool named;                  /* on the command line, rather than found as a descendant */
    char name[FAMILY_NAME_SIZE]; /* empty if there is no such process */
};

/* Zero it to begin. */
struct family {
    struct member *members;
    size_t count;
};

/* `pid` may be a thread's.  No process is added twice.  Both give false if there is no memory. */
bool family_add(struct family *family, pid_t pid);
/* Adds all that descend from the members, except ourselves, and orders them by rank. */
bool family_add_descendants(struct family *family);

void family_release(struct family *family);

#endif
