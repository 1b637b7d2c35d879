/* SPDX-License-Identifier: MIT */
#include "second_look.h"

#include <unistd.h>

#include "diagnose/job/job.h"
#include "look.h"
#include "report/frames.h"
#include "report/mpi_looks.h"
#include "target/live/proc.h"
#include "target/live/returns.h"
#include "util/clock.h"

enum {
    SHORT_DELAY_MS = 20,
    /* A thread that is ready to run shows nothing by standing still until it has had either. */
    FAIR_CHANCE_NS = NS_PER_MS,
    FAIR_CHANCE_TURNS = 8
};

/* A thread in MPI. */
struct caller {
    struct report_thread *thread;
    bool has_schedule;
    struct proc_schedule schedule;
    int returns; /* counts them where the library has no counts of its own; else -1 */
};

struct watched {
    const struct first_look *first;
    VECTOR(struct caller) callers;
    uint64_t since; /* when it was first seen in these calls */
    bool is_seen_twice;
    bool is_lost;
};

static bool is_unsettled(const struct first_look *looks, size_t count)
{
    struct job *job = job_new();
    for (size_t i = 0; i < count; i++)
        job_add(job, looks[i].report);
    bool answer = job_diagnose(job)->is_unsettled;
    job_free(job);
    return answer;
}

static bool has_counts(const struct report *report)
{
    return report->mpi->has_channels || report->mpi->calls >= 0;
}

/* Where its outermost call into MPI returns to; 0 if that is not known. */
static uint64_t return_address(const struct report_thread *thread)
{
    uint64_t address = 0;
    bool is_in_mpi = false;
    FOR_EACH (frame, thread->frames) {
        if ((*frame)->origin == ORIGIN_MPI) {
            is_in_mpi = true;
            address = 0;
        } else if (is_in_mpi && !address && !(*frame)->tail_call) {
            address = (*frame)->pc;
        }
    }
    return address;
}

static void start_watching(struct watched *watched, const struct first_look *first)
{
    *watched = (struct watched){.first = first, .since = first->time};
    FOR_EACH (thread, first->report->threads) {
        if (!first->report->mpi || !thread_waits(thread, WAIT_MPI) || thread->helper)
            continue;
        struct caller caller = {.thread = thread, .returns = -1};
        pid_t lwp = (pid_t)thread->lwp;
        caller.has_schedule = proc_read_schedule(first->pid, lwp, &caller.schedule);
        /* Having a schedule also shows that the LWP is still one of that process's. */
        if (caller.has_schedule && !has_counts(first->report) && return_address(thread))
            caller.returns = returns_watch(lwp, return_address(thread));
        VECTOR_ADD(watched->callers, caller);
    }
}

static bool callers_have_had_cpu(const struct watched *watched)
{
    FOR_EACH (caller, watched->callers) {
        pid_t lwp = (pid_t)caller->thread->lwp;
        struct proc_stat stat;
        struct proc_schedule now;
        if (caller->has_schedule && proc_read_stat(watched->first->pid, lwp, &stat)
            && stat.state == 'R' && proc_read_schedule(watched->first->pid, lwp, &now)
            && now.running_ns - caller->schedule.running_ns < FAIR_CHANCE_NS
            && now.turns - caller->schedule.turns < FAIR_CHANCE_TURNS)
            return false;
    }
    return true;
}

/* A call counts as lasting from the first look that was taken while its returns were counted. */
static void note_returns(struct watched *watched, double apart_ms)
{
    struct report_mpi *mpi = watched->first->report->mpi;
    FOR_EACH (caller, watched->callers) {
        uint64_t count;
        if (caller->returns < 0 || !returns_count(caller->returns, &count))
            continue;
        mpi->moved |= count > 0;
        if (!mpi->moved && watched->is_seen_twice && callers_have_had_cpu(watched))
            caller->thread->wait->mpi.lasted_ms = apart_ms;
    }
}

static void look_again(struct watched *watched, const struct options *options)
{
    struct report *report = watched->first->report;
    double apart_ms = (double)(clock_ns() - watched->since) / NS_PER_MS;
    bool is_fair = callers_have_had_cpu(watched);
    int64_t now_ms = clock_epoch_ms();
    struct failure failure;
    struct report *later = look_at_process(watched->first->pid, options, &failure);
    watched->is_lost = !later;
    if (!later)
        return;
    double unchanged_ms = report->mpi->unchanged_ms;
    bool is_compared = mpi_compare_looks(report, later, is_fair ? apart_ms : unchanged_ms);
    report->pause_ms = MAX(report->pause_ms, later->pause_ms);
    report_free(later);
    /* A thread may have left its call before its returns were counted, and only a look tells. */
    if (!is_compared)
        return;
    note_returns(watched, apart_ms);
    report->mpi->watched_until_ms = now_ms;
    if (!has_counts(report) && !watched->is_seen_twice)
        watched->since = clock_ns();
    watched->is_seen_twice = true;
}

static bool is_watched(const struct watched *watched)
{
    return watched->callers.count && !watched->is_lost && !watched->first->report->mpi->moved;
}

/* The delay begins after all have been seen, so that their times overlap. */
static void take_round(struct watched *all, size_t count, uint64_t delay_ms,
                       const struct options *options)
{
    sleep_ns(delay_ms * NS_PER_MS);
    for (size_t i = 0; i < count; i++)
        if (is_watched(&all[i]))
            look_again(&all[i], options);
}

void second_look_take(const struct first_look *looks, size_t count, const struct options *options)
{
    if (!is_unsettled(looks, count))
        return;
    struct options once = *options;
    once.samples = 1;
    once.no_watch = true;
    struct watched *all = allocate(count, sizeof *all);
    for (size_t i = 0; i < count; i++)
        start_watching(&all[i], &looks[i]);
    take_round(all, count, SHORT_DELAY_MS, &once);
    if (is_unsettled(looks, count))
        take_round(all, count, JOB_STALL_MS, &once);
    for (size_t i = 0; i < count; i++) {
        FOR_EACH (caller, all[i].callers)
            if (caller->returns >= 0)
                close(caller->returns);
        free(all[i].callers.items);
    }
    free(all);
}
