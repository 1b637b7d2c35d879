/* The socket on which gompd-run.so gives notice that a process is about to die.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_NOTICES_H
#define OMPSTACK_RUN_NOTICES_H

#include <sys/socket.h>
#include <sys/un.h>

#include "agent/crash/notice.h"
#include "util/failure.h"

struct notices {
    int fd; /* can be read when a process has connected; -1 if there is no socket */
    struct sockaddr_un address;
};

/* A process that waits until `channel` is closed. */
struct caller {
    pid_t pid;
    int channel;
};

bool notices_open(struct notices *notices, struct failure *failure);
const char *notices_name(const struct notices *notices);
/* Lets all go that still wait to be accepted. */
void notices_close(struct notices *notices);

/* False if nobody is waiting.  Anyone on the machine can connect. */
bool notices_accept(const struct notices *notices, struct caller *caller);
/* A stranger is not waited for. */
bool notices_read(const struct caller *caller, bool is_stranger, struct notice *notice);

#endif
