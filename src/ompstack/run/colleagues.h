/* Under `mpirun ompstack run`, the other ompstacks that the launcher has started on this node.
   Each may look only at its own descendants, so they ask each other, over local sockets.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_COLLEAGUES_H
#define OMPSTACK_RUN_COLLEAGUES_H

#include <stdio.h>
#include <sys/types.h>

#include "util/vector.h"

struct colleague {
    uint64_t rank;
    pid_t pid;
};

struct colleagues {
    int fd;   /* can be read when one has a request; -1 if this ompstack has none */
    int turn; /* -1 unless it is this one's turn to report on the job */
    pid_t launcher;
    uint64_t job; /* a hash that only colleagues share */
    struct colleague own;
    VECTOR(struct colleague) others; /* by rank, as of colleagues_list */
};

/* It has none if `launcher` is 0, or if there is no socket to be had. */
void colleagues_open(struct colleagues *colleagues, pid_t launcher, int64_t rank);
void colleagues_close(struct colleagues *colleagues);
void colleagues_list(struct colleagues *colleagues);

/* False if another has the turn.  It ends with the process at the latest. */
bool colleagues_take_turn(struct colleagues *colleagues);
void colleagues_end_turn(struct colleagues *colleagues);

/* Each gives a connection to a process of the same user, on which no read or write lasts for long,
   or -1.  The first has sent `request` on it, and the second has read one. */
int colleagues_ask(const struct colleagues *colleagues, const struct colleague *colleague,
                   const void *request, size_t size);
int colleagues_accept(const struct colleagues *colleagues, void *request, size_t size);

#endif
