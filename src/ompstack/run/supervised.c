/* SPDX-License-Identifier: MIT */
#include "supervised.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "ompstack/common/complain.h"
#include "ompstack/common/family.h"
#include "target/live/proc.h"
#include "threads.h"
#include "util/clock.h"

enum {
    /* A process cannot be read for a moment while it starts or ends. */
    FAILURES_TO_COMPLAIN = 10,
    /* Each of the three allowances is one part in this many of a CPU, however large the job. */
    ALLOWANCE_SHARE = 250
};

/* How much can be saved up.  A process at rest is probed only once, and is the likeliest to hang,
   so hundreds of them may be probed at a time. */
#define SMALL_SAVINGS (50 * NS_PER_MS)
#define LARGE_SAVINGS (1000 * NS_PER_MS)

/* ---- The list ---- */

void supervisor_release(struct supervisor *supervisor)
{
    FOR_EACH (process, supervisor->all)
        watch_close(process->watch);
    free(supervisor->all.items);
}

struct supervised *supervisor_find(const struct supervisor *supervisor, pid_t pid)
{
    struct supervised *process = VECTOR_FLOOR(supervisor->all, (uint64_t)pid);
    return process && process->pid == (uint64_t)pid ? process : NULL;
}

void supervisor_list(struct supervisor *supervisor)
{
    struct supervisor old = *supervisor;
    memset(&supervisor->all, 0, sizeof supervisor->all);
    numbers_t pids = family_descendants(getpid());
    FOR_EACH (pid, pids) {
        if (*pid == supervisor->witness)
            continue;
        struct supervised *known = supervisor_find(&old, (pid_t)*pid);
        VECTOR_ADD(supervisor->all, known ? *known : (struct supervised){.pid = (uint64_t)*pid});
        if (known)
            known->watch = NULL;
    }
    VECTOR_SORT(supervisor->all);
    free(pids.items);
    supervisor_release(&old);
    supervisor->list_is_stale = false;
}

/* ---- Looks ---- */

static bool open_watch(const struct supervisor *supervisor, struct supervised *process,
                       struct failure *failure)
{
    if (!process->watch)
        process->watch = watch_open((pid_t)process->pid, supervisor->options, failure);
    return process->watch;
}

static struct report *look(const struct supervisor *supervisor, struct supervised *process,
                           unsigned flags, struct failure *failure)
{
    return open_watch(supervisor, process, failure) ? watch_look(process->watch, flags, failure)
                                                    : NULL;
}

/* Nothing is said of set-user-ID helpers and the like, of which not even this can be read. */
static bool is_worth_a_complaint(const struct supervised *process, const struct failure *failure)
{
    if (failure->kind != FAILURE_OTHER)
        return false;
    char *maps = proc_read((pid_t)process->pid, (pid_t)process->pid, "maps", NULL);
    bool has_libgomp = maps && strstr(maps, "/libgomp");
    free(maps);
    return has_libgomp || suspicion_exists(&process->suspicion);
}

struct report *supervised_look(const struct supervisor *supervisor, struct supervised *process,
                               unsigned flags)
{
    struct failure failure;
    struct report *report = look(supervisor, process, flags, &failure);
    if (report || process->has_been_called_unreadable)
        return report;
    if (flags & INSPECT_ANY_PROCESS ? failure.kind == FAILURE_OTHER
                                    : is_worth_a_complaint(process, &failure)) {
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
    if (notice->kind == NOTICE_SIGNAL && open_watch(supervisor, process, &failure))
        watch_set_crash(process->watch, notice->lwp, notice->number,
                        notice->has_fault_address ? &notice->fault_address : NULL);
    bool is_wanted = process->pid == (uint64_t)supervisor->program || supervisor->options->force;
    return supervised_look(supervisor, process, is_wanted ? INSPECT_ANY_PROCESS : 0);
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

/* ---- Probes ---- */

static int64_t own_cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * (int64_t)NS_PER_SECOND + time.tv_nsec;
}

static void top_up(struct allowance *allowance, uint64_t most, uint64_t now)
{
    int64_t earned =
        allowance->updated ? (int64_t)(now - allowance->updated) / ALLOWANCE_SHARE : (int64_t)most;
    *allowance = (struct allowance){MIN(allowance->left + earned, (int64_t)most), now};
}

static void probe(const struct supervisor *supervisor, struct supervised *process)
{
    struct failure failure;
    struct probe found = {0};
    bool is_read =
        open_watch(supervisor, process, &failure) && watch_probe(process->watch, &found, &failure);
    suspicion_note_probe(&process->suspicion, supervisor->options, found, clock_ns());

    process->failures = is_read || failure.kind != FAILURE_OTHER ? 0 : process->failures + 1;
    if (process->failures == FAILURES_TO_COMPLAIN && is_worth_a_complaint(process, &failure))
        complain("a deadlock in process %d would go unnoticed: %s", (pid_t)process->pid,
                 failure.message);
    bool must_retry = process->failures > 0 && process->failures < FAILURES_TO_COMPLAIN;
    if (!must_retry && clock_ns() >= process->suspicion.settled)
        process->probed_cpu_time = process->cpu_time;
}

static void probe_if_allowed(struct supervisor *supervisor, struct supervised *process)
{
    bool is_urgent = process->is_at_rest || suspicion_needs_look(&process->suspicion, clock_ns());
    struct allowance *allowance = is_urgent ? &supervisor->for_resting : &supervisor->for_running;
    if (process->is_dying || process->cpu_time == process->probed_cpu_time || allowance->left <= 0)
        return;
    bool is_first = !process->watch && supervisor->for_resting.left > 0;
    int64_t started = own_cpu_time();
    probe(supervisor, process);
    /* The first probe of a process reads its symbols, which must not hold up the next ones. */
    struct allowance *payer = is_first ? &supervisor->for_resting : allowance;
    payer->left -= own_cpu_time() - started;
    if (!is_urgent)
        supervisor->next_turn = process->pid + 1;
}

static void note_cpu_times(struct supervisor *supervisor)
{
    FOR_EACH (process, supervisor->all) {
        uint64_t cpu_time = proc_cpu_time_ns((pid_t)process->pid);
        process->is_at_rest = cpu_time == process->cpu_time;
        process->cpu_time = cpu_time;
        supervisor->list_is_stale |= !process->is_at_rest;
    }
}

void supervisor_probe(struct supervisor *supervisor)
{
    uint64_t now = clock_ns();
    top_up(&supervisor->for_listing, SMALL_SAVINGS, now);
    top_up(&supervisor->for_running, SMALL_SAVINGS, now);
    top_up(&supervisor->for_resting, LARGE_SAVINGS, now);

    note_cpu_times(supervisor);
    if (supervisor->list_is_stale && supervisor->for_listing.left > 0) {
        int64_t started = own_cpu_time();
        supervisor_list(supervisor);
        supervisor->for_listing.left -= own_cpu_time() - started;
    }

    /* A new process waits for the next round, which most of a build's do not live to see. */
    uint64_t first = supervisor->next_turn;
    FOR_EACH (process, supervisor->all)
        if (process->pid >= first)
            probe_if_allowed(supervisor, process);
    FOR_EACH (process, supervisor->all)
        if (process->pid < first)
            probe_if_allowed(supervisor, process);
}
