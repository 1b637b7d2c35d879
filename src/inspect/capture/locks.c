/* SPDX-License-Identifier: MIT */
#include "locks.h"

#include "waits.h"
#include "walk.h"

static int visit_lock(const gompd_lock_info_t *info, void *data)
{
    struct snapshot *snapshot = data;
    VECTOR_ADD(snapshot->held_locks, *info);
    return 0;
}

static void read_locks(struct walk *walk)
{
    if (gompd_for_each_held_lock(walk->handle, visit_lock, walk->snapshot) != ompd_rc_ok)
        walk->snapshot->report->all_locks = false;
}

void locks_capture(struct snapshot *snapshot)
{
    snapshot->report->all_locks = snapshot->session->runtimes.count > 0;
    walk_runtimes(snapshot, read_locks);
}

/* `listed` holds the addresses so far.  A lock whose address is not known stands alone. */
static void add_lock(struct report *report, struct map *listed, const struct report_wait *wait,
                     int32_t depth)
{
    if (wait->address && map_get(listed, wait->address))
        return;
    map_put_index(listed, wait->address, report->locks.count);
    LIST_ADD(&report->arena, report->locks,
             (struct report_lock){.kind = wait->kind,
                                  .description = wait->description,
                                  .address = wait->address,
                                  .name = wait->name,
                                  .holder = wait->holder,
                                  .holder_source = wait->holder_source,
                                  .held_from = wait->held_from,
                                  .depth = depth});
}

void locks_assemble(struct snapshot *snapshot, struct symbolizer *symbolizer)
{
    struct report *report = snapshot->report;
    struct map listed = {0};
    FOR_EACH (info, snapshot->held_locks) {
        /* A lock is named as a wait for it would be. */
        struct report_wait wait = {.kind = wait_kind_from(info->kind),
                                   .address = info->address,
                                   .holder = snapshot_lwp(snapshot, info->holder),
                                   .held_from = symbolizer_call(symbolizer, info->held_from)};
        wait.holder_source = wait.holder ? HOLDER_FROM_AGENT : HOLDER_UNKNOWN;
        waits_describe_one(snapshot, symbolizer, &wait);
        add_lock(report, &listed, &wait, (int32_t)info->depth);
    }
    FOR_EACH (thread, report->threads)
        if (thread_wait_has(thread, FOR_LOCK))
            add_lock(report, &listed, thread->wait, REPORT_NONE);
    map_clear(&listed, NULL);
}
