/* SPDX-License-Identifier: MIT */
#include "stragglers.h"

/* Of the time for which it wanted a CPU.  With less, lateness says nothing of the program. */
#define FAIR_CPU_SHARE 0.7
/* Of the samples. */
#define RECURRENT_SHARE 0.25

/* Whether a member is late for a reason that has its own finding, and is not imbalance. */
static bool lateness_is_explained(const struct diagnosis *diagnosis,
                                  const struct report_region *region)
{
    FOR_EACH (lwp, region->members) {
        const struct report_thread *member = report_find_thread(diagnosis->report, *lwp);
        if (member && (member->abandoned_regions > 0 || member->stays_in_loop))
            return true;
    }
    return false;
}

bool team_is_held_up(const struct diagnosis *diagnosis, const struct report_region *region,
                     struct finding *holdup)
{
    const struct graph *graph = &diagnosis->hang.graph;
    *holdup = (struct finding){
        .kind = FINDING_STRAGGLER,
        .waiters = members_that(diagnosis, region, OUTLOOK_WAITING, waits_at_barrier),
        .region = region};
    size_t waiting = holdup->waiters.count;
    if (waiting && 2 * waiting >= region->members.count
        && !lateness_is_explained(diagnosis, region))
        FOR_EACH (late, graph_need(graph, holdup->waiters.items[waiting - 1])->threads)
            if (!waits_at_barrier(*late) || thread_region(diagnosis->report, *late) != region
                || graph_outlook(graph, *late) != OUTLOOK_WAITING)
                VECTOR_ADD(holdup->threads, *late);
    if (!holdup->threads.count)
        free(holdup->waiters.items);
    return holdup->threads.count > 0;
}

bool thread_is_passing(const struct report_thread *thread)
{
    if (thread->blocked)
        return thread->woke;
    return thread->state == STATE_OVERHEAD || thread_wait_has(thread, IN_OPENMP)
           || (thread->frames.count && thread->frames.items[0]->runtime);
}

/* One moment cannot tell a slow thread from the last of a team to finish.  It does show one that is
   not working at all. */
static bool judge_moment(struct finding *holdup)
{
    bool is_passing = true;
    holdup->is_note = true;
    FOR_EACH (late, holdup->threads) {
        is_passing &= thread_is_passing(*late);
        holdup->is_note &= (*late)->on_cpu || thread_is_passing(*late);
    }
    holdup->reason = REASON_ONE_MOMENT;
    return !is_passing;
}

static bool recurs(const struct report *report, const struct report_lateness *lateness)
{
    return lateness->samples >= RECURRENT_SHARE * report->samples;
}

/* Keeps the threads that stayed late. */
static bool judge_lasting(const struct report *report, struct finding *holdup)
{
    size_t kept = 0;
    holdup->is_note = true;
    FOR_EACH (late, holdup->threads) {
        const struct report_lateness *lateness = (*late)->lateness;
        if (!lateness || lateness->lasted_ms < LASTING_MS
            || (report->samples >= MANY_SAMPLES && !recurs(report, lateness)))
            continue;
        holdup->is_note &= lateness->lasted_ms - MAX(lateness->queued_ms, 0) < LASTING_MS;
        holdup->threads.items[kept++] = *late;
    }
    holdup->threads.count = kept;
    return kept > 0;
}

static bool had_its_cpu(const struct report *report, const struct report_thread *thread)
{
    const struct report_load *load = report->load;
    if (!load || load->checks <= 0)
        return false;
    FOR_EACH (each, load->threads)
        if (each->lwp == thread->lwp)
            return (double)each->cpu_ms
                   >= FAIR_CPU_SHARE * (double)load->lasted_ms * each->ready / load->checks;
    return false;
}

static bool is_often_late(const struct report *report, const struct report_thread *thread)
{
    const struct report_lateness *lateness = thread->lateness;
    return lateness && recurs(report, lateness) && !thread->stays_in_loop
           && thread->abandoned_regions <= 0
           && (lateness->activity == LATE_ASLEEP || lateness->activity == LATE_IO
               || had_its_cpu(report, thread));
}

/* The last sample may have caught the program anywhere, so these have no region. */
static void find_recurrent(struct diagnosis *diagnosis, struct map *named, size_t room)
{
    const struct report *report = diagnosis->report;
    FOR_EACH (thread, report->threads) {
        if (!room || map_get(named, thread->lwp) || !is_often_late(report, thread))
            continue;
        threads_t threads = {0};
        FOR_EACH (other, report->threads)
            if (other->lateness && lateness_has_same_place(other->lateness, thread->lateness)
                && is_often_late(report, other) && map_add(named, other->lwp))
                VECTOR_ADD(threads, other);
        FINDING_ADD(diagnosis, .kind = FINDING_STRAGGLER, .reason = REASON_SAMPLES,
                    .threads = threads);
        room--;
    }
}

void find_stragglers(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    if (diagnosis->hang.stalled.count)
        return;
    struct map named = {0};
    size_t room = MAX_PER_KIND;
    FOR_EACH (region, report->regions) {
        struct finding holdup;
        if (!room || !team_is_held_up(diagnosis, region, &holdup))
            continue;
        if (report->watched ? judge_lasting(report, &holdup) : judge_moment(&holdup)) {
            FOR_EACH (late, holdup.threads)
                map_add(&named, (*late)->lwp);
            VECTOR_ADD(diagnosis->findings, holdup);
            room--;
        } else {
            free(holdup.threads.items);
            free(holdup.waiters.items);
        }
    }
    if (report->watched && report->samples >= MANY_SAMPLES)
        find_recurrent(diagnosis, &named, room);
    map_clear(&named, NULL);
}
