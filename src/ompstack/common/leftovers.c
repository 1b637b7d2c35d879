/* SPDX-License-Identifier: MIT */
#include "leftovers.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/vector.h"

static VECTOR(const char *) paths;

/* The handler must not see the list while it changes.  Gives the mask to restore. */
static sigset_t block_signals(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    return before;
}

int leftovers_create(char *path)
{
    sigset_t before = block_signals();
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        VECTOR_ADD(paths, path);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return fd;
}

void leftovers_forget(const char *path)
{
    sigset_t before = block_signals();
    for (size_t i = 0; i < paths.count; i++)
        if (paths.items[i] == path)
            paths.items[i] = paths.items[--paths.count];
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static void remove_and_end(int number)
{
    FOR_EACH (path, paths)
        unlink(*path);
    signal(number, SIG_DFL);
    raise(number);
}

void leftovers_remove_on_signal(void)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction inherited;
        /* One that is ignored, as under nohup, stays so. */
        if (sigaction(endings[i], NULL, &inherited) == 0 && inherited.sa_handler == SIG_DFL)
            signal(endings[i], remove_and_end);
    }
}
