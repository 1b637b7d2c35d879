/* SPDX-License-Identifier: MIT */
#include "preloads.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/crash/notice.h"
#include "ompstack/common/complain.h"
#include "ompstack/common/program.h"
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
    bool hold_sigterm;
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

static void set_environment(const void *context)
{
    const struct preloads *preloads = context;
    if (preloads->mpi)
        prepend("LD_PRELOAD", preloads->mpi);
    /* The later in the list starts first, and gompd-run.so asks the agent about libgomp. */
    if (preloads->agent)
        prepend("LD_PRELOAD", preloads->agent);
    if (preloads->run) {
        char *sigterm_pid = text_format("%d", preloads->hold_sigterm ? 0 : getpid());
        setenv(NOTICE_SOCKET_VARIABLE, preloads->socket_name, 1);
        setenv(NOTICE_SIGTERM_VARIABLE, sigterm_pid, 1);
        free(sigterm_pid);
        prepend("LD_PRELOAD", preloads->run);
    }
    /* AddressSanitizer otherwise refuses to run behind a preloaded library. */
    if (preloads->run || preloads->agent || preloads->mpi)
        prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}

bool preloads_start_program(const struct options *options, const struct notices *notices,
                            struct relay *relay, bool *sees_crashes, struct failure *failure)
{
    struct preloads preloads =
        options->no_preload ? (struct preloads){0} : find_preloads(notices_name(notices));
    preloads.hold_sigterm = options->hold_sigterm;
    *sees_crashes = preloads.run;
    /* Whoever kills ompstack outright means to kill the program. */
    struct program program = {.argv = options->operands,
                              .dies_with_ompstack = true,
                              .notices = notices->fd,
                              .prepare = set_environment,
                              .context = &preloads};
    bool has_started = program_start(&program, relay, failure);
    free(preloads.agent);
    free(preloads.run);
    free(preloads.mpi);
    return has_started;
}
