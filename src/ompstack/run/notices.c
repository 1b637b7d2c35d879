/* SPDX-License-Identifier: MIT */
#include "notices.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "ompstack/common/descriptors.h"
#include "util/clock.h"

/* For a process that has connected to say why. */
#define SENDING_TIME (2 * NS_PER_SECOND)

/* The kernel picks an unused abstract name. */
bool notices_open(struct notices *notices, struct failure *failure)
{
    *notices = (struct notices){socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                                {.sun_family = AF_UNIX}};
    struct sockaddr *address = (struct sockaddr *)&notices->address;
    socklen_t size = sizeof notices->address;
    if (notices->fd >= 0 && bind(notices->fd, address, sizeof(sa_family_t)) == 0
        && getsockname(notices->fd, address, &size) == 0 && listen(notices->fd, SOMAXCONN) == 0)
        return true;
    failure_set(failure, FAILURE_OTHER, "cannot open a socket: %s.", strerror(errno));
    notices_close(notices);
    return false;
}

const char *notices_name(const struct notices *notices)
{
    return notices->fd >= 0 ? notices->address.sun_path + 1 : NULL;
}

void notices_close(struct notices *notices)
{
    if (notices->fd < 0)
        return;
    /* The witness has the socket too, so closing it would not be enough. */
    shutdown(notices->fd, SHUT_RDWR);
    for (struct caller caller; notices_accept(notices, &caller);)
        close(caller.channel);
    close(notices->fd);
    notices->fd = -1;
}

bool notices_accept(const struct notices *notices, struct caller *caller)
{
    int channel = accept4(notices->fd, NULL, NULL, SOCK_CLOEXEC);
    if (channel < 0)
        return false;
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    *caller = (struct caller){peer.pid, channel};
    return true;
}

bool notices_read(const struct caller *caller, bool is_stranger, struct notice *notice)
{
    return descriptors_await(&caller->channel, 1, is_stranger ? 0 : clock_ns() + SENDING_TIME)
           && recv(caller->channel, notice, sizeof *notice, MSG_DONTWAIT) == sizeof *notice;
}
