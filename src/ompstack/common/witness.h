/* A second, idle process of ompstack's, in the same process group.

   The kernel does not say whether a signal was sent to one process or to many.  If the witness has
   got it too, then so has the program, and passing it on would double it.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_WITNESS_H
#define OMPSTACK_COMMON_WITNESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct witness {
    pid_t pid; /* 0 if there is none */
    int channel;
    uint32_t questions;
};

/* The caller has blocked all signals.  `notices` is the socket for those, or -1.  `argv` is the
   rest of ompstack's command line. */
void witness_start(struct witness *witness, pid_t program, int notices, char **argv);
void witness_end(struct witness *witness);

/* Whether it gets this signal from `sender` by `deadline`.  Each signal counts once. */
bool witness_has_seen(struct witness *witness, int signal, pid_t sender, uint64_t deadline);

/* For while ompstack stops itself along with the program: between these two calls, the witness
   continues ompstack if the program is no longer stopped, if a dying process waits to give notice,
   or once `deadline` has passed. */
void witness_start_waking(struct witness *witness, uint64_t deadline);
void witness_stop_waking(struct witness *witness);

#endif
