/* Starts the program, with the agent in its environment.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_LAUNCH_H
#define OMPSTACK_RUN_LAUNCH_H

#include <signal.h>
#include <sys/types.h>

/* As a shell has them. */
enum { STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNAL = 128 };

struct launch {
    char **argv;
    const char *socket_name;
    /* What ompstack inherited and has changed, for the program to inherit instead. */
    sigset_t mask;
    struct sigaction child_action;
};

/* Complains and gives -1 if there is no child.  A child that cannot execute the program complains,
   and exits with one of the statuses above. */
pid_t launch_program(const struct launch *launch);

#endif
