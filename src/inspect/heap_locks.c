/* The pointers that lead to a lock are followed after the stop, so that they lengthen no pause.
   A name is therefore true of that later moment, and is kept only if the wait has lasted until
   then. SPDX-License-Identifier: MIT */
#include "heap_locks.h"

#include "confirm.h"
#include "diagnose/graph/hang.h"
#include "util/text.h"

enum { MAX_NAMED = 64 };

struct wanted {
    size_t count;
    ompd_addr_t addresses[MAX_NAMED];
    const struct seen_thread *waiters[MAX_NAMED]; /* NULL in a target that stands still */
    const char *names[MAX_NAMED];
};

static void want(struct wanted *wanted, struct symbolizer *symbolizer, ompd_addr_t address,
                 const struct seen_thread *waiter)
{
    for (size_t i = 0; i < wanted->count; i++)
        if (wanted->addresses[i] == address)
            return;
    if (!address || wanted->count == MAX_NAMED || symbolizer_variable(symbolizer, address))
        return;
    wanted->addresses[wanted->count] = address;
    wanted->waiters[wanted->count++] = waiter;
}

/* The scheduler cannot tell whether a thread has stopped spinning, but a hang is confirmed. */
static bool spinners_last(const struct snapshot *snapshot)
{
    bool spins = false;
    FOR_EACH (thread, snapshot->report->threads)
        spins |= thread_wait_has(thread, IS_VARIABLE) && thread->wait->spinning;
    if (!spins)
        return false;
    struct hang hang;
    hang_find(&hang, snapshot->report);
    bool hangs = hang.stuck.count || hang.stalled.count;
    hang_free(&hang);
    return hangs;
}

static void list_wanted(const struct snapshot *snapshot, struct symbolizer *symbolizer,
                        struct wanted *wanted)
{
    bool stands_still = !snapshot->session->host.stop || snapshot->report->signal;
    bool trusts_spinners = stands_still || spinners_last(snapshot);
    FOR_EACH (seen, snapshot->threads) {
        const struct report_thread *thread = reported_thread(snapshot, seen);
        if (thread_wait_has(thread, IS_VARIABLE) && !thread->wait->description
            && (stands_still || (thread->blocked && (trusts_spinners || !thread->wait->spinning))))
            want(wanted, symbolizer, thread->wait->address, stands_still ? NULL : seen);
    }
    FOR_EACH (lock, snapshot->held_locks)
        if (stands_still && (lock->kind == gompd_wait_lock || lock->kind == gompd_wait_nest_lock))
            want(wanted, symbolizer, lock->address, NULL);
}

void heap_locks_name(const struct snapshot *snapshot, struct symbolizer *symbolizer)
{
    struct wanted wanted = {0};
    if (!snapshot->is_probe)
        list_wanted(snapshot, symbolizer, &wanted);
    if (!wanted.count
        || !ASK_HOST(snapshot->session, find_lock_paths, wanted.count, wanted.addresses,
                     wanted.names))
        return;
    for (size_t i = 0; i < wanted.count; i++) {
        /* Each thread's own local variable may lead to another lock under one name. */
        size_t namesakes = 0;
        for (size_t j = 0; j < wanted.count; j++)
            namesakes += same_text(wanted.names[i], wanted.names[j]);
        if (namesakes == 1
            && !(wanted.waiters[i] && confirm_has_woken(snapshot, wanted.waiters[i])))
            symbolizer_note_variable(symbolizer, wanted.addresses[i], wanted.names[i]);
    }
}
