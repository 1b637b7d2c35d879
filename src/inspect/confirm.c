/* The second look, which a live process gets before it is called deadlocked or stalled.
   SPDX-License-Identifier: MIT */
#include "inspect/snapshot/snapshot.h"

#include <stdlib.h>
#include <time.h>

#define NS_PER_SECOND 1000000000

enum {
    DEADLOCK_DELAY_MS = 5,
    STALL_ROUND_MS = 25,
    MIN_STALL_ROUNDS = 2,
    MAX_STALL_ROUNDS = 20,
    FAIR_CHANCE_NS = 10 * NS_PER_MS, /* of CPU time, for a thread that might end a stall */
    RESTART_SWITCHES = 1,            /* a sleeper runs once after a stop, to go back to sleep */
    MAX_WATCHED = 64
};

uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static void sleep_ms(long ms)
{
    nanosleep(&(struct timespec){.tv_nsec = ms * NS_PER_MS}, NULL);
}

static inspect_thread_details_t details_now(const snapshot_t *snapshot, const thread_t *thread)
{
    const inspect_host_t *host = &snapshot->session->host;
    inspect_thread_details_t details = {0};
    if (!host->get_thread_details
        || host->get_thread_details(host->context, thread->lwp, &details) != ompd_rc_ok)
        details.flags = 0;
    return details;
}

/* On a loaded machine, a lock's holder can go without a CPU for a long time. */
static bool had_a_chance(const snapshot_t *snapshot, const threads_t *releasers)
{
    for (size_t i = 0; i < releasers->count && i < MAX_WATCHED; i++) {
        const thread_t *thread = releasers->items[i];
        inspect_thread_details_t now = details_now(snapshot, thread);
        if (now.flags & INSPECT_DETAILS_RUNNABLE && now.flags & INSPECT_DETAILS_HAS_CPU_TIME
            && now.cpu_time_ns - thread->details.cpu_time_ns < FAIR_CHANCE_NS)
            return false;
    }
    return true;
}

/* A thread that waits, goes on and waits again looks the same, but the scheduler has counted. */
static bool has_woken(const snapshot_t *snapshot, const thread_t *thread)
{
    inspect_thread_details_t now = details_now(snapshot, thread);
    uint64_t allowed = snapshot->report->torn ? 0 : RESTART_SWITCHES;
    return thread->wait.spinning != 1
           && now.flags & thread->details.flags & INSPECT_DETAILS_HAS_SWITCHES
           && now.switches - thread->details.switches > allowed;
}

static bool waits_as_before(const snapshot_t *snapshot, thread_t *thread)
{
    gompd_wait_info_t now = {0};
    capture_registers(snapshot, thread);
    capture_wait(snapshot, thread, &now);
    return now.blocked == 1 && now.address == thread->wait.address
           && now.value == thread->wait.value;
}

/* Gives whether all still wait as they did.  With `decides`, marks those that do not. */
static bool look_again(snapshot_t *snapshot, const threads_t *threads, inspect_stop_t how,
                       bool decides)
{
    const inspect_host_t *host = &snapshot->session->host;
    bool stopped = host->stop(host->context, how) == ompd_rc_ok;
    bool same = true;
    snapshot->session->has_frames = false;
    capture_freeze(snapshot);
    FOR_EACH (thread, *threads) {
        if (stopped && waits_as_before(snapshot, *thread))
            continue;
        same = false;
        if (!decides)
            break;
        (*thread)->doubted = true;
    }
    capture_thaw(snapshot);
    if (!stopped)
        return false;
    host->resume(host->context);

    inspect_process_t process = {0};
    if (how != inspect_stop_none && host->get_process(host->context, &process) == ompd_rc_ok)
        snapshot->report->pause_ms += (double)process.pause_ns / NS_PER_MS;
    return same;
}

bool confirm_waits(snapshot_t *snapshot, const threads_t *threads, const threads_t *releasers)
{
    if (!snapshot->session->host.stop)
        return true;
    sleep_ms(releasers ? 0 : DEADLOCK_DELAY_MS);
    for (int round = 0; releasers && round < MAX_STALL_ROUNDS; round++) {
        if (round >= MIN_STALL_ROUNDS && had_a_chance(snapshot, releasers))
            break;
        sleep_ms(STALL_ROUND_MS);
    }

    bool torn = snapshot->report->torn;
    bool woken = false;
    bool spinning = false;
    FOR_EACH (thread, *threads) {
        spinning |= (*thread)->wait.spinning == 1;
        if ((releasers || torn) && has_woken(snapshot, *thread))
            woken = (*thread)->doubted = true;
    }
    if (woken)
        return false;
    /* The kernel shows a sleeper's wait without a stop, which is then needed only to be sure that
       a thread has moved. */
    if ((torn || !spinning) && look_again(snapshot, threads, inspect_stop_none, torn))
        return true;
    return !torn && look_again(snapshot, threads, inspect_stop_registers, true);
}
