/* SPDX-License-Identifier: MIT */
#include "probes.h"

#include <time.h>

#include "ompstack/common/complain.h"
#include "ompstack/common/launcher.h"
#include "ompstack/common/threads.h"
#include "target/live/proc.h"
#include "target/process/rank.h"
#include "util/clock.h"

/* A process cannot be read for a moment while it starts or ends. */
enum { FAILURES_TO_COMPLAIN = 10 };

/* A process that the environment calls a rank is probed until its MPI is found: this often at most,
   with the time between the searches doubling. */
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

/* What `resting_rate` keeps back for processes whose main thread waits for another. */
#define RESERVE ((int64_t)(1000 * NS_PER_MS))
/* A first probe also reads symbols, which must not hold up the next ones for long. */
#define FIRST_PROBE_CHARGE ((int64_t)(10 * NS_PER_MS))
/* Signals and notices wait for a round to end. */
#define ROUND_TIME (100 * NS_PER_MS)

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
    bool is_read = supervised_open(supervisor, process, &failure)
                   && watch_probe(process->watch, &found, &failure);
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
        && supervised_is_worth_a_complaint(process, &failure))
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
            process->activity = PROCESS_RUNNING;
            supervisor->list_is_stale = true;
        } else if (process->activity == PROCESS_RUNNING) {
            process->activity =
                threads_is_main_waiting((pid_t)process->pid) ? PROCESS_WAITING : PROCESS_RESTING;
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

/* Running processes, and any others that are still due, take turns: the allowance may not reach
   for all. */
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
    /* This comes before the listing, so a new process is not probed until the next round.  Most of
       the short-lived ones that a build starts have ended by then. */
    note_cpu_times(supervisor);
    if (supervisor->list_is_stale && supervisor->for_listing.left > 0) {
        int64_t started = own_cpu_time();
        supervisor_list(supervisor);
        supervisor->for_listing.left -= own_cpu_time() - started;
    }

    top_up(&supervisor->for_resting, resting_rate, clock_ns());
    FOR_EACH (process, supervisor->all)
        if (process->activity == PROCESS_WAITING || suspicion_needs_look(&process->suspicion, now)
            || pulse_needs_probe(&process->pulse))
            probe_from(supervisor, process, &supervisor->for_resting, 0);
    FOR_EACH (process, supervisor->all)
        if (process->activity == PROCESS_RESTING)
            probe_from(supervisor, process, &supervisor->for_resting, RESERVE);
    if (!supervisor->options->no_preload)
        search_ranks(supervisor, now);
    top_up(&supervisor->for_running, running_rate, clock_ns());
    probe_running(supervisor);
}
