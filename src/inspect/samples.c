/* Which threads have moved from one sample to the next.
   SPDX-License-Identifier: MIT */
#include "inspect/snapshot/snapshot.h"

/* Being stopped and resumed costs a sleeping thread a little CPU time too. */
enum { IDLE_NS_PER_SAMPLE = NS_PER_MS / 2 };

/* The innermost frame and the runtime's are left out: a spin loop moves about in them. */
static uint64_t position_of(const snapshot_t *snapshot, const thread_t *thread)
{
    const struct report_thread *shown = thread_report(snapshot, thread);
    uint64_t hash = hash_add(thread->info.region, thread->info.task);
    if (thread->wait.kind != gompd_wait_none && thread->wait.timed != 1)
        hash = hash_add(hash_add(hash, thread->wait.address), (uint64_t)thread->wait.value);
    /* In a larger team the next iteration may be moved on by the others alone. */
    else if (thread->has_loop && thread->region >= 0
             && thread_region(snapshot, thread)->info.team_size == 1)
        hash = hash_add(hash, (uint64_t)thread->loop.next);
    for (size_t i = 0; i < shown->frame_count; i++)
        if (shown->frames[i]->pc != shown->frames[0]->pc && !shown->frames[i]->runtime)
            hash = hash_add(hash, shown->frames[i]->pc);
    return hash;
}

static void follow(snapshot_t *snapshot, const thread_t *thread, trail_t *trail)
{
    struct report_thread *shown = thread_report(snapshot, thread);
    uint64_t position = position_of(snapshot, thread);
    trail->moved |= position != trail->position;
    trail->position = position;

    bool busy = false;
    if (trail->has_cpu_time && thread->details.flags & INSPECT_DETAILS_HAS_CPU_TIME
        && thread->details.cpu_time_ns >= trail->first_cpu_ns) {
        uint64_t used = thread->details.cpu_time_ns - trail->first_cpu_ns;
        shown->cpu_ms = (int64_t)(used / NS_PER_MS);
        busy = used > (uint64_t)snapshot->session->samples * IDLE_NS_PER_SAMPLE
               && !(shown->blocked && thread->wait.spinning == 1);
    }
    shown->progress = trail->moved ? PROGRESS_MOVED : busy ? PROGRESS_BUSY : PROGRESS_NONE;
}

void samples_record(snapshot_t *snapshot)
{
    struct session *session = snapshot->session;
    uint64_t now = monotonic_ns();
    if (!session->samples++)
        session->first_sample_ns = now;
    snapshot->report->samples = session->samples;
    snapshot->report->sampled_ms = (double)(now - session->first_sample_ns) / NS_PER_MS;

    FOR_EACH (thread, snapshot->threads) {
        int32_t known = table_get(&session->trail_by_lwp, thread->lwp);
        if (known >= 0) {
            follow(snapshot, thread, &session->trails.items[known]);
            continue;
        }
        trail_t *trail = SNAPSHOT_ADD(snapshot, session->trails);
        if (!trail)
            return;
        *trail = (trail_t){.position = position_of(snapshot, thread),
                           .has_cpu_time = thread->details.flags & INSPECT_DETAILS_HAS_CPU_TIME,
                           .first_cpu_ns = thread->details.cpu_time_ns};
        snapshot_put(snapshot, &session->trail_by_lwp, thread->lwp, session->trails.count - 1);
    }
}
