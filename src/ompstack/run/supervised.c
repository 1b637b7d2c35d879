/* SPDX-License-Identifier: MIT */
#include "supervised.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "ompstack/common/complain.h"
#include "ompstack/common/descriptors.h"
#include "ompstack/common/family.h"
#include "ompstack/common/launcher.h"
#include "ompstack/common/threads.h"
#include "target/live/proc.h"
#include "target/process/rank.h"
#include "util/clock.h"

/* A process cannot be read for a moment while it starts or ends. */
enum { FAILURES_TO_COMPLAIN = 10 };

/* For the MPI of what may be a rank, with the time between them doubling. */
enum { MAX_SEARCHES = 10 };
#define FIRST_SEARCH_INTERVAL (200 * NS_PER_MS)

/* Watching takes under 2% of a CPU, however large the job.  Each of its three parts earns one part
   in `share` of the time that passes, and can save up `most`.  A process at rest is probed only
   once, and is the likeliest to hang, so hundreds of those may be probed at a time. */
struct rate {
    int64_t share;
    int64_t most;
};

static const struct rate listing_rate = {300, 50 * NS_PER_MS};
static const struct rate running_rate = {160, 50 * NS_PER_MS};
static const struct rate resting_rate = {250, 1500 * NS_PER_MS};

/* Of the last, this much is kept for processes whose main thread waits for another. */
#define RESERVE ((int64_t)(1000 * NS_PER_MS))
/* A first probe also reads symbols, which must not hold up the next ones for long. */
#define FIRST_PROBE_CHARGE ((int64_t)(10 * NS_PER_MS))
/* Signals and notices wait for a round to end. */
#define ROUND_TIME (100 * NS_PER_MS)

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

/* A process of the job may get the id of one. */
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

/* ---- Probes ---- */

static int64_t own_cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * (int64_t)NS_PER_SECOND + time.tv_nsec;
}

static void top_up(struct allowance *allowance, struct rate rate, uint64_t now)
{
    int64_t earned =
        allowance->updated ? (int64_t)(now - allowance->updated) / rate.share : rate.most;
    *allowance = (struct allowance){MIN(allowance->left + earned, rate.most), now};
}

static void probe(const struct supervisor *supervisor, struct supervised *process)
{
    struct failure failure;
    struct probe found = {0};
    bool is_read =
        open_watch(supervisor, process, &failure) && watch_probe(process->watch, &found, &failure);
    suspicion_note_probe(&process->suspicion, supervisor->options, found, clock_ns());

    if (is_read && found.rank.size != process->pulse.rank.size)
        process->launcher = found.rank.size > 1 ? launcher_of((pid_t)process->pid) : 0;
    if (!process->launcher)
        process->launcher = (pid_t)process->pid;
    if (is_read || failure.kind != FAILURE_OTHER)
        pulse_note_probe(&process->pulse, found.rank, clock_ns());
    process->next_search =
        clock_ns() + (FIRST_SEARCH_INTERVAL << MIN(process->searches, MAX_SEARCHES));

    process->failures = is_read || failure.kind != FAILURE_OTHER ? 0 : process->failures + 1;
    if (process->failures == FAILURES_TO_COMPLAIN && !process->is_under_other_tool
        && is_worth_a_complaint(process, &failure))
        complain("a deadlock in process %d would go unnoticed: %s", (pid_t)process->pid,
                 failure.message);
    bool must_retry = process->failures > 0 && process->failures < FAILURES_TO_COMPLAIN;
    if (!must_retry)
        process->probed_cpu_time = process->cpu_time;
}

/* Gives false if the allowance is down to `floor`. */
static bool probe_from(const struct supervisor *supervisor, struct supervised *process,
                       struct allowance *allowance, int64_t floor)
{
    if (process->is_dying
        || (process->cpu_time == process->probed_cpu_time && !process->suspicion.is_settling
            && !pulse_needs_probe(&process->pulse)))
        return true;
    if (allowance->left <= floor || clock_ns() > allowance->updated + ROUND_TIME)
        return false;
    int64_t limit = process->watch ? INT64_MAX : FIRST_PROBE_CHARGE;
    int64_t started = own_cpu_time();
    probe(supervisor, process);
    int64_t cost = own_cpu_time() - started;
    allowance->left -= MIN(cost, limit);
    return true;
}

static void note_cpu_times(struct supervisor *supervisor)
{
    FOR_EACH (process, supervisor->all) {
        uint64_t cpu_time = proc_cpu_time_ns((pid_t)process->pid);
        pulse_take(&process->pulse, (pid_t)process->pid, cpu_time != process->cpu_time);
        if (cpu_time != process->cpu_time) {
            process->activity = ACTIVITY_RUNNING;
            supervisor->list_is_stale = true;
        } else if (process->activity == ACTIVITY_RUNNING) {
            process->activity =
                threads_is_main_waiting((pid_t)process->pid) ? ACTIVITY_WAITING : ACTIVITY_RESTING;
        }
        process->cpu_time = cpu_time;
    }
}

static bool may_be_unfound_rank(const struct supervised *process)
{
    return !process->pulse.rank.counter && rank_of_process((pid_t)process->pid) != RANK_NONE;
}

/* Ranks never rest, and there may be hundreds, so their turns would come too late. */
static void search_ranks(struct supervisor *supervisor, uint64_t now)
{
    FOR_EACH (process, supervisor->all) {
        if (process->searches == MAX_SEARCHES || now < process->next_search || !process->cpu_time)
            continue;
        if (!may_be_unfound_rank(process))
            process->searches = MAX_SEARCHES;
        else if (probe_from(supervisor, process, &supervisor->for_resting, RESERVE / 2))
            process->searches++;
        else
            return;
    }
}

void supervisor_take_pulses(struct supervisor *supervisor)
{
    supervisor_list(supervisor);
    FOR_EACH (process, supervisor->all)
        if (!process->is_dying
            && (process->pulse.rank.counter ? !process->pulse.rank.size
                                            : may_be_unfound_rank(process)))
            probe(supervisor, process);
    note_cpu_times(supervisor);
}

/* These, and any that are left over, take turns: the allowance may not reach for all. */
static void probe_running(struct supervisor *supervisor)
{
    for (size_t turns = 0; turns < supervisor->all.count; turns++, supervisor->next_turn++) {
        struct supervised *process =
            &supervisor->all.items[supervisor->next_turn % supervisor->all.count];
        if (!probe_from(supervisor, process, &supervisor->for_running, 0))
            return;
    }
}

void supervisor_probe(struct supervisor *supervisor)
{
    uint64_t now = clock_ns();
    top_up(&supervisor->for_listing, listing_rate, now);
    /* A process that the listing adds waits for the next round, which most of a build's miss. */
    note_cpu_times(supervisor);
    if (supervisor->list_is_stale && supervisor->for_listing.left > 0) {
        int64_t started = own_cpu_time();
        supervisor_list(supervisor);
        supervisor->for_listing.left -= own_cpu_time() - started;
    }

    top_up(&supervisor->for_resting, resting_rate, clock_ns());
    FOR_EACH (process, supervisor->all)
        if (process->activity == ACTIVITY_WAITING || suspicion_needs_look(&process->suspicion, now)
            || pulse_needs_probe(&process->pulse))
            probe_from(supervisor, process, &supervisor->for_resting, 0);
    FOR_EACH (process, supervisor->all)
        if (process->activity == ACTIVITY_RESTING)
            probe_from(supervisor, process, &supervisor->for_resting, RESERVE);
    if (!supervisor->options->no_preload)
        search_ranks(supervisor, now);
    top_up(&supervisor->for_running, running_rate, clock_ns());
    probe_running(supervisor);
}
