/* How a program under `ompstack run` says that a signal is about to end it.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_CRASH_NOTICE_H
#define AGENT_CRASH_NOTICE_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Holds the name of ompstack's abstract socket.  A name, unlike a descriptor, survives a program
   that closes all its files, and is harmless once ompstack has gone. */
#define NOTICE_VARIABLE "OMPSTACK_RUN_SOCKET"

/* The thread then waits.  When ompstack hangs up, the signal takes its course; if ompstack sends a
   byte first, it takes over ending the program, and the thread goes on. */
struct notice {
    uint64_t context; /* address of the ucontext_t that the signal interrupted */
    uint64_t fault_address;
    int32_t has_fault_address;
    int32_t signal;
    int32_t lwp;
    int32_t reserved;
};

/* Notice is given of these, and of SIGTERM. */
static inline bool notice_is_crash(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE
           || number == SIGABRT || number == SIGTRAP || number == SIGSYS;
}

/* Gives the length of the address. */
static inline socklen_t notice_address(const char *name, struct sockaddr_un *address)
{
    size_t length = strnlen(name, sizeof address->sun_path - 1);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

#endif
