/* SPDX-License-Identifier: MIT */
#include "pulse.h"

#include <sys/uio.h>

#include "target/live/proc.h"
#include "util/clock.h"

#define PROBING_TIME (300 * NS_PER_MS)
#define HOLDING_TIME (500 * NS_PER_MS)
/* If ompstack has been kept from looking for longer, the job may have been frozen with it. */
#define LONGEST_STEP (500 * NS_PER_MS)

static void restart(struct pulse *pulse, uint64_t calls, uint64_t now)
{
    *pulse = (struct pulse){.rank = pulse->rank, .since = now, .taken = now};
    pulse->rank.calls = calls;
    pulse->rank.waits = false;
}

void pulse_note_probe(struct pulse *pulse, struct rank_probe rank, uint64_t now)
{
    if (rank.counter != pulse->rank.counter || rank.calls != pulse->rank.calls)
        restart(pulse, rank.calls, now);
    pulse->rank = rank;
    pulse->is_probed = true;
}

static bool is_asleep(pid_t pid)
{
    struct proc_stat stat;
    return proc_read_stat(pid, pid, &stat) && stat.state == 'S';
}

void pulse_take(struct pulse *pulse, pid_t pid, bool has_run)
{
    if (!pulse->rank.counter)
        return;
    uint64_t calls;
    struct iovec own = {&calls, sizeof calls};
    struct iovec remote = {(void *)(uintptr_t)pulse->rank.counter, sizeof calls};
    bool is_read = process_vm_readv(pid, &own, 1, &remote, 1, 0) == sizeof calls;
    uint64_t now = clock_ns();
    if (!is_read)
        *pulse = (struct pulse){0};
    else if (calls != pulse->rank.calls)
        restart(pulse, calls, now);
    else if (has_run || (pulse->rank.waits && is_asleep(pid)))
        pulse->still += MIN(now - pulse->taken, LONGEST_STEP);
    pulse->taken = now;
}

bool pulse_is_of_rank(const struct pulse *pulse)
{
    return pulse->rank.counter && pulse->rank.calls;
}

bool pulse_needs_probe(const struct pulse *pulse)
{
    return pulse_is_of_rank(pulse) && !pulse->is_probed
           && pulse->taken - pulse->since >= PROBING_TIME;
}

bool pulse_is_held(const struct pulse *pulse)
{
    return pulse->rank.waits && pulse->still >= HOLDING_TIME;
}

void pulse_confirm(const struct pulse *pulse, uint64_t moment, struct report *report)
{
    struct report_mpi *mpi = report->mpi;
    if (!mpi || mpi->calls < 0 || !pulse->rank.counter)
        return;
    mpi->moved = (uint64_t)mpi->calls != pulse->rank.calls || pulse->since > moment;
    mpi->unchanged_ms = mpi->moved ? REPORT_NONE : (double)pulse->still / NS_PER_MS;
}
