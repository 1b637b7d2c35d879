/* SPDX-License-Identifier: MIT */
#include "launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/crash/notice.h"
#include "descriptors.h"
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

struct preloads {
    char *agent; /* each may be NULL */
    char *run;
    char *mpi;
    const char *socket_name;
};

static struct preloads find_preloads(const char *socket_name)
{
    struct preloads preloads = {.agent = preload_name("gompd/", "gompd-agent.so"),
                                .run = socket_name ? preload_name("gompd/", "gompd-run.so") : NULL,
                                .mpi = preload_name("gompd/", "gompd-mpi.so"),
                                .socket_name = socket_name};
    if (!preloads.agent) /* by the link that users know it by */
        preloads.agent = preload_name("", "libgompd-agent.so");
    static const char remedy[] = "Install gompd whole, or give --no-preload.";
    if (!preloads.agent)
        complain("cannot find the agent, gompd/gompd-agent.so, in ../%s from ompstack or in %s. "
                 "Reports will not say who holds a lock, and stack overflows and failing exits "
                 "will be missed. %s",
                 path_base(GOMPD_LIBDIR), GOMPD_LIBDIR, remedy);
    if (!preloads.run && socket_name)
        complain("cannot find gompd/gompd-run.so in ../%s from ompstack or in %s. Crashes and "
                 "failing exits will be missed. %s",
                 path_base(GOMPD_LIBDIR), GOMPD_LIBDIR, remedy);
    if (!preloads.mpi)
        complain("cannot find gompd/gompd-mpi.so in ../%s from ompstack or in %s. Deadlocks "
                 "between MPI ranks will be missed. %s",
                 path_base(GOMPD_LIBDIR), GOMPD_LIBDIR, remedy);
    return preloads;
}

static void set_environment(const struct options *options, const struct preloads *preloads)
{
    if (preloads->mpi)
        prepend("LD_PRELOAD", preloads->mpi);
    /* The later in the list starts first, and gompd-run.so asks the agent about libgomp. */
    if (preloads->agent)
        prepend("LD_PRELOAD", preloads->agent);
    if (preloads->run) {
        char *sigterm_pid = text_format("%d", options->hold_sigterm ? 0 : getpid());
        setenv(NOTICE_SOCKET_VARIABLE, preloads->socket_name, 1);
        setenv(NOTICE_SIGTERM_VARIABLE, sigterm_pid, 1);
        free(sigterm_pid);
        prepend("LD_PRELOAD", preloads->run);
    }
    /* AddressSanitizer otherwise refuses to run behind a preloaded library. */
    if (preloads->run || preloads->agent || preloads->mpi)
        prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}

static _Noreturn void execute(char **argv)
{
    execvp(argv[0], argv);
    int error = errno;
    bool is_here = !strchr(argv[0], '/') && access(argv[0], X_OK) == 0;
    complain("cannot run %s: %s.%s", argv[0], strerror(error),
             error == ENOENT && is_here ? " It is not in PATH: put ./ before its name." : "");
    _exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE);
}

/* In the child.  It waits for `gate` to close, so that the witness sees all that it does. */
static void prepare_child(const struct relay *relay, pid_t parent, const int gate[2])
{
    /* Whoever kills ompstack outright means to kill the program. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(gate[1]);
    descriptors_await(&gate[0], 1, NEVER);
    if (getppid() != parent)
        raise(SIGKILL);
    sigaction(SIGCHLD, &relay->old_child_action, NULL);
    sigprocmask(SIG_SETMASK, &relay->old_mask, NULL);
}

bool launch_program(const struct options *options, const struct notices *notices,
                    struct relay *relay, bool *sees_crashes, struct failure *failure)
{
    struct preloads preloads =
        options->no_preload ? (struct preloads){0} : find_preloads(notices_name(notices));
    *sees_crashes = preloads.run;
    pid_t parent = getpid();
    int gate[2] = {-1, -1};
    relay->program = pipe2(gate, O_CLOEXEC) == 0 ? fork() : -1;
    if (relay->program == 0) {
        set_environment(options, &preloads);
        prepare_child(relay, parent, gate);
        execute(options->operands);
    }
    if (relay->program > 0)
        witness_start(&relay->witness, relay->program, notices->fd, options->operands);
    else
        failure_set(failure, FAILURE_OTHER, "cannot start a process: %s. Raise ulimit -u or -n.",
                    strerror(errno));
    close(gate[0]);
    close(gate[1]);
    free(preloads.agent);
    free(preloads.run);
    free(preloads.mpi);
    return relay->program > 0;
}
