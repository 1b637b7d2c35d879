/* SPDX-License-Identifier: MIT */
#include "launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/crash/notice.h"
#include "ompstack/common/complain.h"
#include "util/failure.h"
#include "util/numbers.h"
#include "util/text.h"

/* Looks beside ompstack first, so that a build tree or a moved installation uses its own. */
static char *find_library(const char *subdirectory, const char *name)
{
    char *self = realpath("/proc/self/exe", NULL);
    char *directory = path_directory(self ? self : "/");
    char *candidates[] = {
        text_format("%s/.libs/%s", directory, name),
        text_format("%s/../%s/%s%s", directory, path_base(GOMPD_LIBDIR), subdirectory, name),
        text_format("%s/../lib/%s/%s%s", directory, path_base(GOMPD_LIBDIR), subdirectory, name),
        text_format("%s/%s%s", GOMPD_LIBDIR, subdirectory, name)};
    char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if (!found && access(candidates[i], R_OK) == 0)
            found = realpath(candidates[i], NULL);
        free(candidates[i]);
    }
    if (!found)
        complain("cannot find %s%s in %s/../%s or in %s. Install gompd again.", subdirectory, name,
                 directory, path_base(GOMPD_LIBDIR), GOMPD_LIBDIR);
    free(directory);
    free(self);
    return found;
}

/* LD_PRELOAD has no quoting, so an awkward path is reached through a descriptor of ompstack's. */
static char *preload_name(const char *subdirectory, const char *name)
{
    char *path = find_library(subdirectory, name);
    if (!path || !strpbrk(path, " :$"))
        return path;
    char *parent = path_directory(path);
    int directory = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    char *link = NULL;
    if (directory >= 0)
        link = text_format("/proc/%d/fd/%d/%s", getpid(), directory, path_base(path));
    else
        complain("cannot open %s: %s.", parent, strerror(errno));
    free(parent);
    free(path);
    return link;
}

static void prepend(const char *name, const char *value)
{
    const char *old = getenv(name);
    char *joined = old && old[0] ? text_format("%s:%s", value, old) : text_copy(value);
    setenv(name, joined, 1);
    free(joined);
}

static _Noreturn void become_program(const struct launch *launch, pid_t parent, const char *preload)
{
    /* Whoever kills ompstack outright means to kill the program. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);

    prepend("LD_PRELOAD", preload);
    /* AddressSanitizer otherwise refuses to run behind a preloaded library. */
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
    setenv(NOTICE_VARIABLE, launch->socket_name, 1);
    sigaction(SIGCHLD, &launch->child_action, NULL);
    sigprocmask(SIG_SETMASK, &launch->mask, NULL);

    const char *program = launch->argv[0];
    execvp(program, launch->argv);
    int error = errno;
    bool is_here = !strchr(program, '/') && access(program, X_OK) == 0;
    complain("cannot run %s: %s.%s", program, strerror(error),
             error == ENOENT && is_here ? " It is not in PATH: put ./ before its name." : "");
    _exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE);
}

pid_t launch_program(const struct launch *launch)
{
    char *agent = preload_name("", "libgompd-agent.so");
    char *crash = agent ? preload_name("gompd/", "libgompd-crash.so") : NULL;
    pid_t child = -1;
    if (crash) {
        pid_t parent = getpid();
        child = fork();
        if (child == 0)
            become_program(launch, parent, text_format("%s:%s", agent, crash));
        if (child < 0)
            complain("cannot start a process: %s.", strerror(errno));
    }
    free(agent);
    free(crash);
    return child;
}
