/* SPDX-License-Identifier: MIT */
#include "descriptors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/text.h"
#include "util/vector.h"

bool descriptors_await(const int *descriptors, size_t count, uint64_t deadline)
{
    struct pollfd *sources = allocate(count, sizeof *sources);
    for (size_t i = 0; i < count; i++)
        sources[i] = (struct pollfd){.fd = descriptors[i], .events = POLLIN};
    int ready;
    do {
        struct timespec left = time_until(deadline);
        ready = ppoll(sources, count, &left, NULL);
    } while (ready < 0 && errno == EINTR);
    free(sources);
    return ready > 0;
}

static numbers_t list_descriptors(void)
{
    numbers_t descriptors = {0};
    DIR *directory = opendir("/proc/self/fd");
    if (!directory) /* without /proc, at least these */
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            VECTOR_ADD(descriptors, fd);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            VECTOR_ADD(descriptors, strtol(entry->d_name, NULL, 10));
    if (directory)
        closedir(directory);
    return descriptors;
}

static bool is_programs(int fd, const char *output)
{
    struct stat open;
    struct stat named;
    if (fd == STDERR_FILENO || fcntl(fd, F_GETFD) != 0 || fstat(fd, &open) != 0
        || !(S_ISFIFO(open.st_mode) || S_ISSOCK(open.st_mode)))
        return false;
    if (same_text(output, "-"))
        return fd != STDOUT_FILENO;
    return !output || stat(output, &named) != 0 || named.st_dev != open.st_dev
           || named.st_ino != open.st_ino;
}

void descriptors_leave_to_program(const char *output)
{
    /* Their numbers stay taken, so that no file of ompstack's becomes a standard stream. */
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    numbers_t descriptors = list_descriptors();
    FOR_EACH (fd, descriptors)
        if (is_programs((int)*fd, output))
            dup2(nothing, (int)*fd);
    free(descriptors.items);
    close(nothing);
}

void descriptors_close_all_but(int kept, int also_kept)
{
    numbers_t descriptors = list_descriptors();
    FOR_EACH (fd, descriptors)
        if (*fd != kept && *fd != also_kept)
            close((int)*fd);
    free(descriptors.items);
}

void descriptors_allow_more(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
