/* Running Slurm's commands, none of which may keep ompstack waiting for ever.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_SLURM_COMMAND_H
#define OMPSTACK_SLURM_COMMAND_H

#include <sys/types.h>

#include "util/failure.h"
#include "util/vector.h"

struct child {
    pid_t pid;
    int output;        /* -1 once it has ended */
    int errors;        /* a file */
    VECTOR(char) text; /* what has been read of its output, and not yet taken */
};

/* `argv` ends in NULL. */
bool child_start(struct child *child, const char *const *argv, struct failure *failure);
/* Reads from those that have something, or waits for one.  False at `deadline`, by clock_ns, or
   when all have ended. */
bool children_read(struct child *children, size_t count, uint64_t deadline);
/* Ends those that still run.  Gives whether all have succeeded. */
bool children_end(struct child *children, size_t count);
/* The most telling line of its standard error, or an empty one.  The caller frees it. */
char *child_complaint(const struct child *child);
void child_free(struct child *child);

/* All the output of a command that succeeds.  The caller frees it. */
char *command_output(const char *const *argv, uint64_t deadline, struct failure *failure);

#endif
