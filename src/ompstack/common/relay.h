/* ompstack stands where the program would.  This takes the signals that were meant for the program,
   and shows ompstack's parent what happens to it.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_RELAY_H
#define OMPSTACK_COMMON_RELAY_H

#include <signal.h>

#include "util/clock.h"
#include "util/failure.h"
#include "util/vector.h"
#include "witness.h"

/* A batch system signals every process of a job, in any order, within this time. */
#define TERMINATION_SPREAD (100 * NS_PER_MS)

struct relay {
    int fd; /* can be read when a signal has come */
    pid_t program;
    struct witness witness;
    /* What ompstack inherited and has changed, for the program to inherit instead. */
    sigset_t old_mask;
    struct sigaction old_child_action;

    bool has_exited;
    int wait_status;
    int stop_signal;            /* that has stopped the program, until ompstack has followed it */
    bool was_interrupted_alone; /* the last SIGINT was sent to ompstack and nobody else */
    sigset_t merged;            /* the witness has got the next of these as one with the last */
};

struct received {
    int signal;
    pid_t sender; /* 0 for the kernel, or from outside ompstack's namespace */
    int code;
    union sigval value;
    bool was_sent_to_many; /* the process group, or the whole job */
};

typedef VECTOR(struct received) received_t;

bool relay_open(struct relay *relay, struct failure *failure);

/* Collects the children that have ended, and gives the other signals that have come. */
received_t relay_receive(struct relay *relay);

/* Unless the program has had it already. */
void relay_pass_on(struct relay *relay, const struct received *received);

/* Lets a signal that ompstack has blocked stop or end it. */
void relay_take_default_action(int number);

/* Stops ompstack by `stop_signal` if the program is still stopped, until `deadline` at most. */
void relay_follow_stop(struct relay *relay, uint64_t deadline);

/* A shell ends a loop or a script only if its child has died of SIGINT, not if it exits with 130.
   So this does not return if the program has died of one that the shell may have had too. */
void relay_follow_interrupt(const struct relay *relay);

#endif
