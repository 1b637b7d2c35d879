/* SPDX-License-Identifier: MIT */
#include "launcher.h"

#include "target/live/proc.h"
#include "target/process/rank.h"
#include "util/text.h"

enum { MAX_ANCESTORS = 64 };

static pid_t parent_of(pid_t pid)
{
    struct proc_status status;
    return proc_read_status(pid, pid, &status) ? status.parent : 0;
}

static bool name_starts_with(pid_t pid, const char *prefix)
{
    struct proc_stat stat;
    return proc_read_stat(pid, pid, &stat) && starts_with(stat.name, prefix);
}

pid_t launcher_of(pid_t pid)
{
    struct rank_search own = rank_search_process(pid);
    for (int i = 0; own.merit && i < MAX_ANCESTORS && (pid = parent_of(pid)) > 1; i++) {
        struct rank_search its = rank_search_process(pid);
        if (its.merit == own.merit && its.rank == own.rank)
            continue;
        /* MPICH's launcher starts a proxy for each host name, and several may mean this node. */
        bool is_proxy =
            name_starts_with(pid, "hydra_pmi_proxy") && name_starts_with(parent_of(pid), "mpi");
        return is_proxy ? parent_of(pid) : pid;
    }
    /* In a container, the launcher may be its first process. */
    return own.merit && pid == 1 ? pid : 0;
}
