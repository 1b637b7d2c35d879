/* SPDX-License-Identifier: MIT */
#include "confirm.h"

#include "diagnose/graph/hang.h"
#include "inspect/capture/threads.h"
#include "inspect/python/reader.h"
#include "util/clock.h"

enum {
    MAX_SECOND_LOOKS = 3,
    DEADLOCK_DELAY_MS = 5,
    STALL_ROUND_MS = 25,
    MIN_STALL_ROUNDS = 2,
    MAX_STALL_ROUNDS = 20,
    FAIR_CHANCE_MS = 10,  /* of CPU time, for a thread that might end a stall */
    RESTART_SWITCHES = 1, /* a sleeper runs once after a stop, to go back to sleep */
    MAX_WATCHED = 64
};

enum outcome { OUTCOME_SAME, OUTCOME_CHANGED, OUTCOME_FAILED };

static bool lacks_cpu(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    inspect_thread_details_t now;
    snapshot_details_now(snapshot, thread, &now);
    return now.flags & INSPECT_DETAILS_RUNNABLE && now.flags & INSPECT_DETAILS_HAS_CPU_TIME
           && now.cpu_time_ns - thread->details.cpu_time_ns < FAIR_CHANCE_MS * NS_PER_MS;
}

static bool handler_may_release(const struct report *report, const threads_t *waiters)
{
    FOR_EACH (waiter, *waiters)
        if (thread_wait_has(*waiter, HANDLER_MAY_END))
            return hang_useful_handlers(report) != 0;
    return false;
}

/* On a loaded machine, a lock's holder can go without a CPU for a long time.  So can the thread
   that is to run a signal handler, which may be any. */
static bool releaser_lacks_cpu(const struct snapshot *snapshot, const struct hang *hang)
{
    for (size_t i = 0; i < MIN(hang->releasers.count, MAX_WATCHED); i++)
        if (lacks_cpu(snapshot, snapshot_seen(snapshot, hang->releasers.items[i])))
            return true;
    if (handler_may_release(snapshot->report, hang_waiters(hang)))
        for (size_t i = 0; i < MIN(snapshot->threads.count, MAX_WATCHED); i++)
            if (lacks_cpu(snapshot, &snapshot->threads.items[i]))
                return true;
    return false;
}

static void give_time(const struct snapshot *snapshot, const struct hang *hang)
{
    if (hang->is_deadlock) {
        sleep_ns(DEADLOCK_DELAY_MS * NS_PER_MS);
        return;
    }
    for (int round = 0; round < MAX_STALL_ROUNDS; round++) {
        if (round >= MIN_STALL_ROUNDS && !releaser_lacks_cpu(snapshot, hang))
            break;
        sleep_ns(STALL_ROUND_MS * NS_PER_MS);
    }
}

/* A thread that waits, goes on and waits again looks the same, but the scheduler has counted. */
bool confirm_has_woken(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    inspect_thread_details_t now;
    snapshot_details_now(snapshot, thread, &now);
    uint64_t allowed = snapshot->report->torn ? 0 : RESTART_SWITCHES;
    return thread->wait.spinning != 1 && !thread_waits(reported_thread(snapshot, thread), WAIT_GIL)
           && now.flags & thread->details.flags & INSPECT_DETAILS_HAS_SWITCHES
           && now.switches - thread->details.switches > allowed;
}

static bool waits_as_before(const struct snapshot *snapshot, struct seen_thread *thread)
{
    if (thread_waits(reported_thread(snapshot, thread), WAIT_GIL))
        return python_still_waits(snapshot, thread);
    gompd_wait_info_t now = {0};
    threads_read_registers(snapshot, thread);
    report_index_t runtime;
    threads_read_wait(snapshot, thread, &now, &runtime);
    return now.blocked == 1 && now.address == thread->wait.address
           && now.value == thread->wait.value;
}

/* With `marks`, those that no longer wait as they did are recorded as woken. */
static enum outcome look_again(struct snapshot *snapshot, const threads_t *threads,
                               inspect_stop_t how, bool marks)
{
    if (!snapshot_stop_again(snapshot, how))
        return OUTCOME_FAILED;
    enum outcome outcome = OUTCOME_SAME;
    FOR_EACH (thread, *threads) {
        struct seen_thread *seen = snapshot_seen(snapshot, *thread);
        if (waits_as_before(snapshot, seen))
            continue;
        outcome = OUTCOME_CHANGED;
        if (!marks)
            break;
        reported_thread(snapshot, seen)->woke = true;
    }
    snapshot_resume_again(snapshot, how);
    return outcome;
}

/* Whether a thread that has woken may have gone on.  If only a handler can end the hang, only the
   waits that a handler can end count: a signal merely interrupts the others. */
static bool waking_counts(const struct hang *hang, const struct report_thread *thread)
{
    return hang->stalled.count
           || (hang->release == RELEASE_HANDLER && thread_wait_has(thread, HANDLER_MAY_END));
}

static enum outcome confirm(struct snapshot *snapshot, const struct hang *hang)
{
    const threads_t *threads = hang_waiters(hang);
    if (!threads->count)
        return OUTCOME_SAME;
    give_time(snapshot, hang);

    bool torn = snapshot->report->torn;
    bool woken = false;
    bool spinning = false;
    FOR_EACH (thread, *threads) {
        const struct seen_thread *seen = snapshot_seen(snapshot, *thread);
        spinning |= seen->wait.spinning == 1;
        if ((torn || waking_counts(hang, *thread))
            && (seen->kept_waking || confirm_has_woken(snapshot, seen)))
            woken = reported_thread(snapshot, seen)->woke = true;
    }
    if (woken)
        return OUTCOME_CHANGED;
    if (torn)
        return look_again(snapshot, threads, inspect_stop_none, true);
    /* The kernel shows a sleeper's wait without a stop, which is then needed only to be sure that
       a thread has moved. */
    if (!spinning && look_again(snapshot, threads, inspect_stop_none, false) == OUTCOME_SAME)
        return OUTCOME_SAME;
    return look_again(snapshot, threads, inspect_stop_registers, true);
}

/* A thread that has woken counts as running, which may leave a smaller deadlock. */
void confirm_hang(struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    if (report->signal)
        return;
    if (!snapshot->session->host.stop) {
        struct hang hang;
        hang_find(&hang, report);
        report->unconfirmed = hang.stalled.count || hang.release == RELEASE_HANDLER;
        hang_free(&hang);
        return;
    }
    enum outcome outcome = OUTCOME_CHANGED;
    for (int looks = 0; outcome == OUTCOME_CHANGED && looks < MAX_SECOND_LOOKS; looks++) {
        struct hang hang;
        hang_find(&hang, report);
        outcome = confirm(snapshot, &hang);
        hang_free(&hang);
    }
    /* Where threads keep waking, none is trusted to stay blocked. */
    FOR_EACH (thread, report->threads)
        thread->woke |= outcome == OUTCOME_CHANGED && thread->blocked;
    report->unconfirmed = outcome == OUTCOME_FAILED;
    if (report->unconfirmed)
        report_warn(report,
                    "The process could not be read again, so it is not confirmed that these "
                    "waits last. It may have ended, or a debugger may have attached to it.");
}
