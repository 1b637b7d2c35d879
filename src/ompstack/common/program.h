/* Starts the program that ompstack stands in for.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_PROGRAM_H
#define OMPSTACK_COMMON_PROGRAM_H

#include "relay.h"

/* As a shell has them. */
enum { STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNAL = 128 };

struct program {
    char **argv;
    bool dies_with_ompstack;
    int notices; /* for the witness; or -1 */
    /* Called in the new process, unless it is NULL. */
    void (*prepare)(const void *context);
    const void *context;
};

/* Gives `relay` its program and its witness.  A child that cannot execute the program complains,
   and exits with one of the statuses above. */
bool program_start(const struct program *program, struct relay *relay, struct failure *failure);

/* What a shell makes of the status that waitpid gives. */
int program_shell_status(int wait_status);

#endif
