/* SPDX-License-Identifier: MIT */
#include "colleagues.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "util/hash.h"
#include "util/text.h"

enum { TRANSFER_SECONDS = 5 };

/* The launcher's pid does not tell jobs apart: containers may share the network and have the same
   pids, and one daemon may start several jobs.  A deadlock in one must not end the others. */
static uint64_t hash_job(pid_t launcher)
{
    struct stat namespace = {0};
    stat("/proc/self/ns/pid", &namespace);
    uint64_t hash = hash_number(hash_number(geteuid(), namespace.st_ino), (uint64_t)launcher);
    return hash_text(hash, getenv("PMIX_NAMESPACE"));
}

/* The release is part of the name, since requests are not versioned. */
static char *name_prefix(const struct colleagues *colleagues)
{
    return text_format("ompstack-" PACKAGE_VERSION "-job-%" PRIx64 "-", colleagues->job);
}

/* An abstract address, which leaves no file behind.  With NULL for `colleague` it is the job's
   lock: whoever has bound it has the turn to report. */
static socklen_t address_of(const struct colleagues *colleagues, const struct colleague *colleague,
                            struct sockaddr_un *address)
{
    char *prefix = name_prefix(colleagues);
    char *name = colleague
                     ? text_format("%s%" PRIu64 "-%d", prefix, colleague->rank, colleague->pid)
                     : text_format("%sturn", prefix);
    size_t length = MIN(strlen(name), sizeof address->sun_path - 1);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    free(name);
    free(prefix);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* Gives `fd` if it is usable.  Else it closes it, if it is open, and gives -1. */
static int close_unless(bool is_usable, int fd)
{
    if (!is_usable && fd >= 0)
        close(fd);
    return is_usable ? fd : -1;
}

static int bind_as(const struct colleagues *colleagues, const struct colleague *colleague)
{
    struct sockaddr_un address;
    socklen_t size = address_of(colleagues, colleague, &address);
    int fd = new_socket();
    return close_unless(fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0, fd);
}

void colleagues_open(struct colleagues *colleagues, pid_t launcher, int64_t rank)
{
    *colleagues = (struct colleagues){.fd = -1,
                                      .turn = -1,
                                      .launcher = launcher,
                                      .job = hash_job(launcher),
                                      .own = {(uint64_t)rank, getpid()}};
    int fd = launcher ? bind_as(colleagues, &colleagues->own) : -1;
    colleagues->fd = close_unless(fd >= 0 && listen(fd, SOMAXCONN) == 0, fd);
}

void colleagues_close(struct colleagues *colleagues)
{
    colleagues_end_turn(colleagues);
    colleagues->fd = close_unless(false, colleagues->fd);
    free(colleagues->others.items);
    memset(&colleagues->others, 0, sizeof colleagues->others);
}

/* A name is listed once more for each connection that has been accepted under it. */
static void add_other(struct colleagues *colleagues, struct colleague colleague)
{
    FOR_EACH (known, colleagues->others)
        if (known->pid == colleague.pid && known->rank == colleague.rank)
            return;
    if (colleague.rank != colleagues->own.rank)
        VECTOR_ADD(colleagues->others, colleague);
}

void colleagues_list(struct colleagues *colleagues)
{
    colleagues->others.count = 0;
    FILE *sockets = colleagues->fd >= 0 ? fopen("/proc/net/unix", "re") : NULL;
    if (!sockets)
        return;
    char *prefix = name_prefix(colleagues);
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, sockets) > 0;) {
        char *name = strchr(line, '@');
        if (!name || !starts_with(name + 1, prefix))
            continue;
        char *rest;
        uint64_t rank = strtoull(name + 1 + strlen(prefix), &rest, 10);
        if (*rest == '-')
            add_other(colleagues, (struct colleague){rank, (pid_t)strtol(rest + 1, NULL, 10)});
    }
    free(line);
    free(prefix);
    fclose(sockets);
    VECTOR_SORT(colleagues->others);
}

bool colleagues_take_turn(struct colleagues *colleagues)
{
    if (colleagues->turn < 0)
        colleagues->turn = bind_as(colleagues, NULL);
    return colleagues->turn >= 0;
}

void colleagues_end_turn(struct colleagues *colleagues)
{
    colleagues->turn = close_unless(false, colleagues->turn);
}

/* Anyone on the machine can take an abstract address, or connect to one. */
static bool prepare_connection(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    struct timeval limit = {.tv_sec = TRANSFER_SECONDS};
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid()
           && fcntl(fd, F_SETFL, 0) == 0
           && setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0
           && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0;
}

int colleagues_ask(const struct colleagues *colleagues, const struct colleague *colleague,
                   const void *request, size_t size)
{
    struct sockaddr_un address;
    socklen_t address_size = address_of(colleagues, colleague, &address);
    int fd = new_socket();
    return close_unless(fd >= 0 && connect(fd, (struct sockaddr *)&address, address_size) == 0
                            && prepare_connection(fd)
                            && send(fd, request, size, MSG_NOSIGNAL) == (ssize_t)size,
                        fd);
}

int colleagues_accept(const struct colleagues *colleagues, void *request, size_t size)
{
    int fd = colleagues->fd >= 0 ? accept4(colleagues->fd, NULL, NULL, SOCK_CLOEXEC) : -1;
    return close_unless(fd >= 0 && prepare_connection(fd)
                            && recv(fd, request, size, MSG_WAITALL) == (ssize_t)size,
                        fd);
}
