/* What a process under `ompstack run` tells ompstack, and how.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_CRASH_NOTICE_H
#define AGENT_CRASH_NOTICE_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Holds the name of ompstack's abstract socket.  A name, unlike a descriptor, survives a program
   that closes all its files, and is harmless once ompstack has gone. */
#define NOTICE_SOCKET_VARIABLE "OMPSTACK_RUN_SOCKET"
/* Holds the id of the process that gives notice of SIGTERM, or 0 if all do. */
#define NOTICE_SIGTERM_VARIABLE "OMPSTACK_RUN_SIGTERM"

enum notice_kind {
    /* After these the sender waits until ompstack hangs up, which it also does by dying. */
    NOTICE_SIGNAL,    /* is about to end the frozen process */
    NOTICE_EXIT,      /* the frozen process is about to exit with a failure */
    NOTICE_MPI_ABORT, /* has been called; the other threads run on */

    NOTICE_GROUP_KILL, /* the process is about to send SIGTERM to a process group */
    NOTICE_OTHER_TOOL, /* it will give no notices: another tool tells of its crashes */

    NOTICE_RANK_EXIT /* it has passed MPI_Finalize and is about to exit; the sender waits */
};

/* One to a connection. */
struct notice {
    uint64_t fault_address;
    int32_t has_fault_address;
    int32_t kind;
    int32_t number; /* the signal, or the status */
    int32_t lwp;
};

/* Notice is given of these, and of SIGTERM. */
static inline bool notice_is_crash(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE
           || number == SIGABRT || number == SIGTRAP || number == SIGSYS;
}

#endif
