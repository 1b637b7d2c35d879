/* SPDX-License-Identifier: MIT */
#include "samples.h"

#include "trails.h"
#include "util/clock.h"
#include "util/hash.h"

/* Being stopped and resumed costs a sleeping thread a little CPU time too. */
#define IDLE_NS_PER_SAMPLE (NS_PER_MS / 2)

/* Over less time than this, it means nothing that a thread stays in a loop. */
enum { SHORTEST_LOOP_MS = 50, SWITCHES_PER_SAMPLE = 2 };

/* A sleeper gets a CPU to stop and to sleep again, and may be preempted on the way. */
enum { SWITCHES_PER_STOP = 3, STRAY_SWITCHES = 2 };

struct history {
    uint64_t position; /* a hash of where the thread last was */
    bool has_cpu_time;
    uint64_t first_cpu_ns;
    uint64_t first_switches;
    uint64_t last_switches;
    uint64_t last_stops;
    bool moved;
    struct trail *trail; /* NULL once it is known not to stay in one loop */
};

/* The innermost frame and the runtime's are left out: a spin loop moves about in them. */
static uint64_t position_of(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    const struct report_thread *reported = reported_thread(snapshot, thread);
    const struct report_region *region = thread_region(snapshot->report, reported);
    uint64_t hash = hash_number(thread->info.region, thread->info.task);
    if (thread->wait.kind != gompd_wait_none && thread->wait.timed != 1)
        hash = hash_number(hash_number(hash, thread->wait.address), (uint64_t)thread->wait.value);
    /* In a larger team the next iteration may be moved on by the others alone. */
    else if (thread->has_loop && region && region->team_size == 1)
        hash = hash_number(hash, (uint64_t)thread->loop.next);
    FOR_EACH (frame, reported->frames)
        if ((*frame)->pc != reported->frames.items[0]->pc && !(*frame)->runtime)
            hash = hash_number(hash, (*frame)->pc);
    /* The evaluator's native frames stay as they are while Python code moves on. */
    FOR_EACH (frame, reported->python_frames)
        hash = hash_number(hash_text(hash, frame->place.function), frame->place.line);
    return hash;
}

/* A semaphore or a futex looks the same at each wait, however often it was passed in between. */
static bool keeps_waking(const struct snapshot *snapshot, const struct seen_thread *thread,
                         const struct history *history)
{
    const struct report_thread *reported = reported_thread(snapshot, thread);
    uint64_t stops = snapshot->session->stops - history->last_stops;
    return reported->blocked && thread_wait_has(reported, HANDLER_MAY_END) && history->has_cpu_time
           && thread->details.switches
                  > history->last_switches + stops * SWITCHES_PER_STOP + STRAY_SWITCHES;
}

static void follow(struct snapshot *snapshot, struct seen_thread *thread, struct history *history)
{
    struct report_thread *reported = reported_thread(snapshot, thread);
    uint64_t position = position_of(snapshot, thread);
    thread->kept_waking = keeps_waking(snapshot, thread, history);
    history->last_switches = thread->details.switches;
    history->last_stops = snapshot->session->stops;
    history->moved |= position != history->position;
    history->position = position;
    if (history->trail)
        trail_follow(history->trail, snapshot, thread);

    bool busy = false;
    if (history->has_cpu_time && thread->details.flags & INSPECT_DETAILS_HAS_CPU_TIME
        && thread->details.cpu_time_ns >= history->first_cpu_ns) {
        uint64_t used = thread->details.cpu_time_ns - history->first_cpu_ns;
        reported->cpu_ms = (int64_t)(used / NS_PER_MS);
        busy = used > (uint64_t)snapshot->session->samples * IDLE_NS_PER_SAMPLE
               && !(reported->blocked && thread->wait.spinning == 1);
    }
    reported->progress = history->moved                ? PROGRESS_MOVED
                         : busy || thread->kept_waking ? PROGRESS_BUSY
                                                       : PROGRESS_NONE;
}

/* ---- Loops ---- */

static void drop_trail(struct history *history)
{
    trail_free(history->trail);
    history->trail = NULL;
}

static bool may_loop(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    const struct report *report = snapshot->report;
    const struct report_thread *reported = reported_thread(snapshot, thread);
    return !report->torn && !report->suspension && thread_in_team(report, reported)
           && !thread_wait_has(reported, FOR_TEAM | FOR_TASKS);
}

/* One long sleep inside a loop is not going round it. */
static bool has_run(const struct snapshot *snapshot, const struct seen_thread *thread,
                    const struct history *history)
{
    uint64_t samples = (uint64_t)snapshot->session->samples;
    return history->has_cpu_time && thread->details.flags & INSPECT_DETAILS_HAS_CPU_TIME
           && (thread->details.cpu_time_ns - history->first_cpu_ns > samples * IDLE_NS_PER_SAMPLE
               || thread->details.switches - history->first_switches
                      > samples * SWITCHES_PER_SAMPLE);
}

/* One member that gets on with its work spares the others' code the analysis. */
static void find_loops_of_team(struct snapshot *snapshot, struct flow *flow,
                               const struct seen_region *region)
{
    FOR_EACH (member, region->members) {
        const struct seen_thread *thread = snapshot_thread(snapshot, member->lwp);
        if (!thread)
            return;
        const struct report_thread *reported = reported_thread(snapshot, thread);
        struct history *history = map_get(&snapshot->session->histories, thread->lwp);
        if (reported->stays_in_loop || (reported->blocked && reported->progress == PROGRESS_NONE))
            continue;
        if (!history->trail || !has_run(snapshot, thread, history))
            return;
        if (!trail_find_loop(history->trail, flow, snapshot, thread)) {
            drop_trail(history);
            return;
        }
    }
}

static void find_loops(struct snapshot *snapshot)
{
    struct flow *flow = flow_open(snapshot->session);
    FOR_EACH (region, snapshot->regions)
        if (region->info.level > 0)
            find_loops_of_team(snapshot, flow, region);
    report_append(snapshot->report, &snapshot->report->warnings,
                  report_copy(snapshot->report, flow_complaint(flow)));
    flow_close(flow);
}

/* ---- A sample ---- */

void samples_record(struct snapshot *snapshot)
{
    struct session *session = snapshot->session;
    uint64_t now = clock_ns();
    if (!session->samples++)
        session->first_sample_ns = now;
    snapshot->report->samples = session->samples;
    snapshot->report->sampled_ms = (double)(now - session->first_sample_ns) / NS_PER_MS;

    FOR_EACH (thread, snapshot->threads) {
        struct history *history = map_get(&session->histories, thread->lwp);
        if (history) {
            if (!may_loop(snapshot, thread))
                drop_trail(history);
            follow(snapshot, thread, history);
            continue;
        }
        history = allocate(1, sizeof *history);
        *history =
            (struct history){.position = position_of(snapshot, thread),
                             .has_cpu_time = thread->details.flags & INSPECT_DETAILS_HAS_CPU_TIME,
                             .first_cpu_ns = thread->details.cpu_time_ns,
                             .first_switches = thread->details.switches,
                             .last_switches = thread->details.switches,
                             .last_stops = session->stops};
        if (session->samples == 1 && may_loop(snapshot, thread))
            history->trail = trail_start(snapshot, thread);
        map_put(&session->histories, thread->lwp, history);
    }
    if (snapshot->report->sampled_ms >= SHORTEST_LOOP_MS)
        find_loops(snapshot);
}

static void free_history(void *history)
{
    drop_trail(history);
    free(history);
}

void samples_release(struct session *session)
{
    map_clear(&session->histories, free_history);
}
