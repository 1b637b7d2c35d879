/* Plain system calls are used because they are not cancellation points.
   SPDX-License-Identifier: MIT */
#include "watcher.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "parked.h"
#include "preload.h"

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static socklen_t address_length;
static pid_t sigterm_pid = -1;

bool watcher_find(void)
{
    const char *name = getenv(NOTICE_SOCKET_VARIABLE);
    const char *sigterm = getenv(NOTICE_SIGTERM_VARIABLE);
    if (!name)
        return false;
    size_t length = strnlen(name, sizeof address.sun_path - 1);
    memcpy(address.sun_path + 1, name, length);
    address_length = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    if (sigterm)
        sigterm_pid = (pid_t)strtol(sigterm, NULL, 10);
    return true;
}

bool watcher_wants_sigterm(void)
{
    return sigterm_pid == 0 || sigterm_pid == getpid();
}

/* Gives the connection, or -1.  Once ompstack has gone, anyone may have taken its name. */
static int send_notice(const struct notice *notice, int flags)
{
    int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0);
    if (channel < 0)
        return -1;
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (syscall(SYS_connect, channel, &address, address_length) == 0
        && getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0
        && (peer.uid == getuid() || peer.uid == 0)
        && syscall(SYS_sendto, channel, notice, sizeof *notice, MSG_NOSIGNAL, NULL, 0) > 0)
        return channel;
    syscall(SYS_close, channel);
    return -1;
}

void watcher_tell(struct notice notice, const ucontext_t *context)
{
    notice.lwp = (int32_t)syscall(SYS_gettid);
    int channel = send_notice(&notice, 0);
    if (channel < 0 && errno == EMFILE && notice.kind == NOTICE_SIGNAL) {
        syscall(SYS_close, STDIN_FILENO); /* nothing more will be read */
        channel = send_notice(&notice, 0);
    }
    if (channel < 0)
        return;
    char none;
    TEMP_FAILURE_RETRY(syscall(SYS_read, channel, &none, 1, 0, context, (long)PARKED_MARK));
    syscall(SYS_close, channel, 0, 0, 0, 0, 0L); /* takes the mark out of its register */
}

void watcher_mention(enum notice_kind kind)
{
    int saved_errno = errno;
    int channel = send_notice(&(struct notice){.kind = kind}, SOCK_NONBLOCK);
    if (channel >= 0)
        syscall(SYS_close, channel);
    errno = saved_errno;
}

/* `kill 0` reaches ompstack too, which must not take it for the end of the job.  By the time that
   it asks who the sender was, that process may be gone. */
EXPORT int kill(pid_t pid, int sig)
{
    if (pid <= 0 && sig == SIGTERM && preload_is_active())
        watcher_mention(NOTICE_GROUP_KILL);
    return overridden()->kill(pid, sig);
}

EXPORT int killpg(pid_t pgrp, int sig)
{
    if (sig == SIGTERM && preload_is_active())
        watcher_mention(NOTICE_GROUP_KILL);
    return overridden()->killpg(pgrp, sig);
}
