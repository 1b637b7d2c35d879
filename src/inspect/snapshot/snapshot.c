/* A snapshot's life, and the ways to find things in it.
   SPDX-License-Identifier: MIT */
#include "snapshot.h"

#include "inspect/frames/symbolizer.h"

#include <stdlib.h>

bool snapshot_init(snapshot_t *snapshot, struct session *session)
{
    *snapshot = (snapshot_t){.session = session, .report = report_new()};
    snapshot->views = calloc(session->runtimes.count + 1, sizeof *snapshot->views);
    snapshot->places = places_new(snapshot);
    session->snapshot = snapshot;
    if (!snapshot->report || !snapshot->views || !snapshot->places)
        return false;

    struct report *report = snapshot->report;
    report->complete = true;
    report->runtime_count = session->runtimes.count;
    report->runtimes = report_alloc(report, report->runtime_count, sizeof *report->runtimes);
    return report->runtimes != NULL;
}

void snapshot_free(snapshot_t *snapshot)
{
    for (size_t i = 0; snapshot->views && i < snapshot->session->runtimes.count; i++) {
        table_free(&snapshot->views[i].region_by_id);
        table_free(&snapshot->views[i].task_by_id);
        free(snapshot->views[i].task_icvs.items);
    }
    free(snapshot->views);
    FOR_EACH (region, snapshot->regions)
        free(region->members.items);
    free(snapshot->regions.items);
    free(snapshot->threads.items);
    table_free(&snapshot->thread_by_lwp);
    free(snapshot->pools.items);
    free(snapshot->tasks.items);
    free(snapshot->dependences.items);
    free(snapshot->started_tasks.items);
    places_free(snapshot->places);
    report_free(snapshot->report);
    snapshot->session->snapshot = NULL;
}

void *snapshot_checked(snapshot_t *snapshot, void *pointer)
{
    if (!pointer)
        snapshot->no_memory = true;
    return pointer;
}

void snapshot_put(snapshot_t *snapshot, table_t *table, uint64_t key, size_t index)
{
    if (!table_put(table, key, (int32_t)index))
        snapshot->no_memory = true;
}

void threads_add(snapshot_t *snapshot, threads_t *threads, thread_t *thread)
{
    thread_t **slot = SNAPSHOT_ADD(snapshot, *threads);
    if (slot)
        *slot = thread;
}

void snapshot_warn(snapshot_t *snapshot, const char *sentence)
{
    snapshot->report->complete = false;
    report_append(snapshot->report, &snapshot->report->warnings, sentence);
}

bool snapshot_may_miss_openmp(const snapshot_t *snapshot)
{
    for (size_t i = 0; i < snapshot->session->runtimes.count; i++) {
        const runtime_t *runtime = &snapshot->session->runtimes.items[i];
        if ((runtime->is_libgomp && !runtime->handle)
            || snapshot->views[i].damage & (1u << PART_THREADS | 1u << PART_REGIONS))
            return true;
    }
    return false;
}

thread_t *snapshot_thread(const snapshot_t *snapshot, gompd_lwp_t inner_lwp)
{
    int32_t index = table_get(&snapshot->thread_by_lwp, inner_lwp);
    return index < 0 ? NULL : &snapshot->threads.items[index];
}

report_lwp_t snapshot_lwp(const snapshot_t *snapshot, gompd_lwp_t inner_lwp)
{
    const thread_t *thread = snapshot_thread(snapshot, inner_lwp);
    return thread ? thread->lwp : 0;
}

struct report_thread *thread_report(const snapshot_t *snapshot, const thread_t *thread)
{
    return &snapshot->report->threads[thread - snapshot->threads.items];
}

region_t *thread_region(const snapshot_t *snapshot, const thread_t *thread)
{
    return thread->region < 0 ? NULL : &snapshot->regions.items[thread->region];
}

const gompd_pool_info_t *thread_pool(const snapshot_t *snapshot, const thread_t *thread)
{
    FOR_EACH (pool, snapshot->pools)
        if (pool->info.id == thread->info.pool)
            return &pool->info;
    return NULL;
}

bool thread_in_team(const snapshot_t *snapshot, const thread_t *thread)
{
    const region_t *region = thread_region(snapshot, thread);
    return region && region->info.level > 0;
}

bool thread_in_openmp_wait(const thread_t *thread)
{
    return thread->wait.kind > gompd_wait_foreign && thread->wait.kind != gompd_wait_dock;
}

thread_t *thread_holder(const snapshot_t *snapshot, const thread_t *thread)
{
    return snapshot_thread(snapshot, thread->wait.holder);
}
