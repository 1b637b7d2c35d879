/* Reports on one process or core.  The caller frees each report; NULL comes with a failure.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_LOOK_H
#define OMPSTACK_COMMON_LOOK_H

#include "inspect/inspect.h"
#include "options.h"
#include "target/core/core_file.h"
#include "target/process/target.h"
#include "util/failure.h"

struct target_settings look_settings(const struct options *options);

/* `pid` may be the id of any of the process's threads.  Takes options->samples looks. */
struct report *look_at_process(pid_t pid, const struct options *options, struct failure *failure);

/* `executable` may be NULL. */
struct report *look_at_core(const struct core_file *file, const char *executable,
                            const struct options *options, struct failure *failure);

/* For looking at a live process again and again.  It follows dlopen and exec, holds no ptrace
   attachment between calls and never takes the exit status of a child. */
struct watch;

struct watch *watch_open(pid_t pid, const struct options *options, struct failure *failure);
void watch_close(struct watch *watch);

/* As inspect_probe: stops nothing. */
bool watch_probe(struct watch *watch, struct probe *probe, struct failure *failure);

/* Makes the next report a crash's.  `fault_address` may be NULL. */
void watch_set_crash(struct watch *watch, pid_t lwp, int signal, const uint64_t *fault_address);

/* `flags` are inspect_look's. */
struct report *watch_look(struct watch *watch, uint64_t flags, struct failure *failure);

#endif
