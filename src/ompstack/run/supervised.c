/* SPDX-License-Identifier: MIT */
#include "supervised.h"

#include <string.h>
#include <unistd.h>

#include "ompstack/common/complain.h"
#include "ompstack/common/descriptors.h"
#include "ompstack/common/family.h"
#include "ompstack/common/threads.h"
#include "target/live/proc.h"

/* ---- The list ---- */

static void release_list(struct supervisor *supervisor)
{
    FOR_EACH (process, supervisor->all)
        watch_close(process->watch);
    free(supervisor->all.items);
}

void supervisor_release(struct supervisor *supervisor)
{
    release_list(supervisor);
    free(supervisor->outsiders.items);
}

struct supervised *supervisor_find(const struct supervisor *supervisor, pid_t pid)
{
    struct supervised *process = VECTOR_FLOOR(supervisor->all, (uint64_t)pid);
    return process && process->pid == (uint64_t)pid ? process : NULL;
}

/* A process of the job may get the pid of one that has ended. */
static void forget_ended_outsiders(numbers_t *outsiders)
{
    size_t kept = 0;
    FOR_EACH (pid, *outsiders)
        if (getpgid((pid_t)*pid) >= 0)
            outsiders->items[kept++] = *pid;
    outsiders->count = kept;
}

void supervisor_list(struct supervisor *supervisor)
{
    forget_ended_outsiders(&supervisor->outsiders);
    struct supervisor old = *supervisor;
    memset(&supervisor->all, 0, sizeof supervisor->all);
    numbers_t pids = family_descendants(getpid(), supervisor->outsiders);
    FOR_EACH (pid, pids) {
        struct supervised *known = supervisor_find(&old, (pid_t)*pid);
        VECTOR_ADD(supervisor->all, known ? *known : (struct supervised){.pid = (uint64_t)*pid});
        if (known)
            known->watch = NULL;
    }
    VECTOR_SORT(supervisor->all);
    free(pids.items);
    release_list(&old);
    supervisor->list_is_stale = false;
}

/* ---- Looks ---- */

bool supervised_open(const struct supervisor *supervisor, struct supervised *process,
                     struct failure *failure)
{
    if (!process->watch)
        process->watch = watch_open((pid_t)process->pid, supervisor->options, failure);
    return process->watch;
}

static struct report *look(const struct supervisor *supervisor, struct supervised *process,
                           unsigned flags, struct failure *failure)
{
    return supervised_open(supervisor, process, failure)
               ? watch_look(process->watch, flags, failure)
               : NULL;
}

/* Nothing is said of set-user-ID helpers and the like, whose mappings cannot be read either. */
bool supervised_is_worth_a_complaint(const struct supervised *process,
                                     const struct failure *failure)
{
    if (failure->kind != FAILURE_OTHER)
        return false;
    return family_maps((pid_t)process->pid, (const char *[]){"/libgomp", NULL})
           || suspicion_exists(&process->suspicion);
}

struct report *supervised_look(const struct supervisor *supervisor, struct supervised *process,
                               unsigned flags)
{
    struct failure failure;
    struct report *report = look(supervisor, process, flags, &failure);
    if (report)
        pulse_confirm(&process->pulse, NEVER, report);
    if (report || process->has_been_called_unreadable)
        return report;
    if (flags & INSPECT_ANY_PROCESS ? failure.kind == FAILURE_OTHER
                                    : supervised_is_worth_a_complaint(process, &failure)) {
        complain("%s", failure.message);
        process->has_been_called_unreadable = true;
    }
    return NULL;
}

struct report *supervised_look_at_death(const struct supervisor *supervisor,
                                        struct supervised *process, const struct notice *notice)
{
    struct failure failure;
    process->is_dying = true;
    if (notice->kind != NOTICE_MPI_ABORT)
        threads_await_parking((pid_t)process->pid);
    if (notice->kind == NOTICE_SIGNAL && supervised_open(supervisor, process, &failure))
        watch_set_crash(process->watch, notice->lwp, notice->number,
                        notice->has_fault_address ? &notice->fault_address : NULL);
    bool is_wanted = process->pid == (uint64_t)supervisor->program || supervisor->options->force;
    /* A debugger that has attached allows no stop, and frozen threads need none. */
    struct proc_status status;
    bool is_traced =
        proc_read_status((pid_t)process->pid, (pid_t)process->pid, &status) && status.tracer;
    unsigned flags = is_wanted ? INSPECT_ANY_PROCESS : 0;
    /* A stop also takes a thread, which a process that has used them all up does not leave. */
    struct report *report = is_traced ? NULL : look(supervisor, process, flags, &failure);
    return report ? report : supervised_look(supervisor, process, flags | INSPECT_NO_STOP);
}

void supervisor_rehearse(struct supervisor *supervisor)
{
    FOR_EACH (process, supervisor->all) {
        struct failure failure;
        struct report *report = look(supervisor, process, INSPECT_NO_STOP, &failure);
        if (report)
            report_free(report);
    }
}
