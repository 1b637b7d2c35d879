/* SPDX-License-Identifier: MIT */
#include "snapshot.h"

#include "util/clock.h"

void snapshot_init(struct snapshot *snapshot, struct session *session, bool is_probe)
{
    struct report *report = report_new();
    report->facts = REPORT_FACTS;
    report->complete = true;
    LIST_ALLOCATE(&report->arena, report->runtimes, session->runtimes.count);
    *snapshot = (struct snapshot){
        .session = session,
        .report = report,
        .is_probe = is_probe,
        .runtimes = allocate(session->runtimes.count, sizeof *snapshot->runtimes)};
    session->snapshot = snapshot;
}

struct report *snapshot_finish(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->session->runtimes.count; i++) {
        map_clear(&snapshot->runtimes[i].region_by_id, NULL);
        map_clear(&snapshot->runtimes[i].task_by_id, NULL);
        free(snapshot->runtimes[i].task_icvs.items);
    }
    free(snapshot->runtimes);
    FOR_EACH (region, snapshot->regions)
        free(region->members.items);
    free(snapshot->regions.items);
    free(snapshot->threads.items);
    map_clear(&snapshot->thread_by_lwp, NULL);
    free(snapshot->pools.items);

    free(snapshot->task_links.items);
    free(snapshot->dependences.items);
    free(snapshot->held_locks.items);
    snapshot->session->snapshot = NULL;
    return snapshot->report;
}

void snapshot_freeze(const struct snapshot *snapshot)
{
    FOR_EACH (runtime, snapshot->session->runtimes)
        if (runtime->handle)
            gompd_freeze(runtime->handle);
}

void snapshot_thaw(const struct snapshot *snapshot)
{
    FOR_EACH (runtime, snapshot->session->runtimes)
        if (runtime->handle)
            gompd_thaw(runtime->handle);
}

bool snapshot_stop_again(const struct snapshot *snapshot, inspect_stop_t how)
{
    if (!ASK_HOST(snapshot->session, stop, how))
        return false;
    snapshot->session->stops += how != inspect_stop_none;
    snapshot->session->has_frames = false;
    snapshot_freeze(snapshot);
    return true;
}

void snapshot_resume_again(const struct snapshot *snapshot, inspect_stop_t how)
{
    const struct session *session = snapshot->session;
    snapshot_thaw(snapshot);
    session->host.resume(session->host.context);
    inspect_process_t process = {0};
    if (how != inspect_stop_none && ASK_HOST(session, get_process, &process))
        snapshot->report->pause_ms += (double)process.pause_ns / NS_PER_MS;
}

struct seen_thread *snapshot_thread(const struct snapshot *snapshot, gompd_lwp_t inner_lwp)
{
    return inner_lwp ? map_get(&snapshot->thread_by_lwp, inner_lwp) : NULL;
}

report_lwp_t snapshot_lwp(const struct snapshot *snapshot, gompd_lwp_t inner_lwp)
{
    const struct seen_thread *thread = snapshot_thread(snapshot, inner_lwp);
    return thread ? (report_lwp_t)thread->lwp : 0;
}

struct report_thread *reported_thread(const struct snapshot *snapshot,
                                      const struct seen_thread *thread)
{
    return &snapshot->report->threads.items[thread - snapshot->threads.items];
}

struct seen_thread *snapshot_seen(const struct snapshot *snapshot,
                                  const struct report_thread *thread)
{
    return &snapshot->threads.items[thread - snapshot->report->threads.items];
}

bool snapshot_details_now(const struct snapshot *snapshot, const struct seen_thread *thread,
                          inspect_thread_details_t *details)
{
    *details = (inspect_thread_details_t){0};
    if (ASK_HOST(snapshot->session, get_thread_details, thread->lwp, details))
        return true;
    *details = (inspect_thread_details_t){0};
    return false;
}

bool seen_in_openmp_wait(const struct seen_thread *thread)
{
    ompd_word_t kind = thread->wait.kind;
    return kind != gompd_wait_none && kind != GOMPD_UNKNOWN && kind != gompd_wait_foreign
           && kind != gompd_wait_dock;
}

void snapshot_set_holder(const struct snapshot *snapshot, struct report_wait *wait,
                         gompd_lwp_t inner_lwp)
{
    wait->holder = snapshot_lwp(snapshot, inner_lwp);
    wait->absent_holder = wait->holder ? 0 : (report_lwp_t)inner_lwp;
}

bool snapshot_mapping(const struct snapshot *snapshot, ompd_addr_t address,
                      inspect_mapping_t *mapping)
{
    *mapping = (inspect_mapping_t){0};
    return ASK_HOST(snapshot->session, get_mapping, address, mapping);
}
