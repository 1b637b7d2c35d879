/* A running process as a target.  Nothing is ever written to it, and no code is run in it.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_LIVE_H
#define TARGET_LIVE_LIVE_H

#include "details.h"
#include "target/process/target.h"

struct live {
    struct target target; /* first: it is the host's context */
    pid_t pid;
    pid_t reader; /* a thread that lives; a main thread that has ended shows no memory */
    bool in_namespace;
    char *auxv;
    size_t auxv_size;
    uint64_t refreshed_at; /* its CPU time at the last refresh, or 0 */
    uint64_t memory_use;   /* as proc_hash_memory_use gave it before the mappings were read */
    struct details details;
    struct tracer *tracer;
    inspect_stop_t how;
    struct failure failure; /* why a stop failed */
};

/* `id` is that of any of its threads.  Whatever the result, live_close follows. */
bool live_open(struct live *live, pid_t id, struct target_settings settings,
               struct failure *failure);
void live_close(struct live *live);

/* Whether it has replaced its program since live_open, or has ended. */
bool live_is_replaced(struct live *live);

/* Brings modules and all else up to date, before a look.  It is cheap if they have not changed.
   A full stop updates the modules too, so a sampler need not call this each time. */
bool live_refresh(struct live *live, struct failure *failure);

inspect_host_t live_host(struct live *live);

#endif
