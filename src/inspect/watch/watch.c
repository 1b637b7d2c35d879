/* SPDX-License-Identifier: MIT */
#include "watch.h"

#include "barriers.h"
#include "contention.h"
#include "diagnose/rules/crowding.h"
#include "diagnose/rules/thresholds.h"
#include "load.h"
#include "util/clock.h"

enum {
    LOCK_INTERVAL_MS = 12,
    CHECKS_BEFORE_GIVING_UP = 3,
    MAX_PERIODS = 4,
    MAX_QUOTA_WATCH_MS = 1500,
    US_PER_MS = 1000
};

/* What a thread's samples have shown. */
struct habits {
    int32_t spinning;
    VECTOR(struct report_lateness) lateness; /* one for each construct */
};

struct watch_state {
    struct load_meter *load;
    struct lock_counts *locks;
    struct map habits; /* by LWP */
    struct arena arena;
    int32_t active_samples;
    int32_t last_active_sample;
    size_t ready; /* at the latest stop */
};

static struct watch_state *state_of(struct session *session)
{
    if (!session->watch) {
        session->watch = allocate(1, sizeof *session->watch);
        session->watch->locks = contention_open();
    }
    return session->watch;
}

static void free_habits(void *habits)
{
    free(((struct habits *)habits)->lateness.items);
    free(habits);
}

void watch_release(struct session *session)
{
    struct watch_state *state = session->watch;
    if (!state)
        return;
    load_close(state->load);
    contention_close(state->locks);
    map_clear(&state->habits, free_habits);
    arena_release(&state->arena);
    free(state);
    session->watch = NULL;
}

/* ---- Samples ---- */

static void count_lateness(struct watch_state *state, struct habits *habits,
                           const struct report_lateness *now)
{
    FOR_EACH (known, habits->lateness)
        if (lateness_has_same_place(known, now)) {
            known->samples++;
            known->activity = now->activity;
            return;
        }
    VECTOR_ADD(habits->lateness,
               (struct report_lateness){.activity = now->activity,
                                        .lasted_ms = REPORT_NONE,
                                        .queued_ms = REPORT_NONE,
                                        .samples = 1,
                                        .function = arena_copy(&state->arena, now->function),
                                        .file = arena_copy(&state->arena, now->file),
                                        .line = now->line});
}

/* The construct in which it was late most often.  What was just measured stays if it is of that. */
static void describe_lateness(struct report *report, struct report_thread *thread,
                              const struct habits *habits)
{
    const struct report_lateness *most = habits->lateness.items;
    FOR_EACH (known, habits->lateness)
        most = known->samples > most->samples ? known : most;
    struct report_lateness *lateness = arena_duplicate(&report->arena, most, 1, sizeof *most);
    lateness->function = report_copy(report, most->function);
    lateness->file = report_copy(report, most->file);
    if (thread->lateness && lateness_has_same_place(thread->lateness, most)) {
        lateness->lasted_ms = thread->lateness->lasted_ms;
        lateness->queued_ms = thread->lateness->queued_ms;
    }
    thread->lateness = lateness;
}

static void add_habits(struct watch_state *state, struct report *report,
                       struct report_thread *thread)
{
    struct habits *habits = map_get(&state->habits, thread->lwp);
    if (!habits && !thread->spinning && !thread->lateness)
        return;
    if (!habits)
        map_put(&state->habits, thread->lwp, habits = allocate(1, sizeof *habits));
    habits->spinning += thread->spinning != NULL;
    if (habits->spinning && !thread->spinning) {
        thread->spinning = report_alloc(report, 1, sizeof *thread->spinning);
        thread->spinning->lasted_ms = thread->spinning->cpu_ms = REPORT_NONE;
    }
    if (habits->spinning)
        thread->spinning->samples = habits->spinning;
    if (thread->lateness)
        count_lateness(state, habits, thread->lateness);
    if (habits->lateness.count)
        describe_lateness(report, thread, habits);
}

static void add_sample(struct watch_state *state, struct report *report)
{
    if (report_has_active_region(report)) {
        state->active_samples++;
        state->last_active_sample = report->samples;
    }
    report->active_samples = state->active_samples;
    report->last_active_sample = state->last_active_sample;
    FOR_EACH (thread, report->threads)
        if (report->watched)
            add_habits(state, report, thread);
}

/* ---- CPUs ---- */

/* NULL for a process that does not live on this machine. */
static struct load_meter *meter_of(struct session *session)
{
    struct watch_state *state = state_of(session);
    inspect_process_t process = {0};
    if (!state->load && ASK_HOST(session, get_process, &process) && process.local_pid)
        state->load = load_open(process.local_pid, clock_epoch_ms());
    return state->load;
}

void watch_before_sample(struct session *session)
{
    if (!session->host.stop)
        return;
    contention_note_wakeups(state_of(session)->locks, session);
    if (meter_of(session))
        load_check(meter_of(session));
}

/* Its group has been throttled at some time, and it has more threads than the quota can run. */
static bool may_exceed_quota(const struct report *report)
{
    double quota = report_cpu_quota(report);
    return quota > 0 && report->limits->cpu_throttled_periods > 0
           && (int64_t)report->threads.count > threads_for_quota(quota);
}

static bool needs_more_periods(const struct report *report, const struct report_load *load,
                               uint64_t watched_ms)
{
    uint64_t longest = (MAX_PERIODS + 1) * (uint64_t)report->limits->cpu_period_us / US_PER_MS;
    return load->cpu_throttled_periods < THROTTLED_PERIODS && load->cpu_periods < MAX_PERIODS
           && watched_ms < MIN(longest, MAX_QUOTA_WATCH_MS);
}

static bool needs_more_checks(const struct report *report, const struct report_load *load,
                              uint64_t watched_ms)
{
    bool is_early = load->checks < CHECKS_BEFORE_GIVING_UP;
    double ready = load_demand(load, report, false).ready;
    if (may_exceed_quota(report) && (is_early || ready > report_cpu_quota(report)))
        return load->checks < LOAD_CHECKS || needs_more_periods(report, load, watched_ms);
    return load->checks < LOAD_CHECKS && (is_early || ready > (double)report_count_cpus(report));
}

static void watch_load(struct session *session, struct report *report, bool may_wait)
{
    struct watch_state *state = state_of(session);
    int64_t cpus = report_count_cpus(report);
    bool is_suspect = (cpus > 0 && (int64_t)state->ready > cpus) || may_exceed_quota(report);
    if (!(state->load || (is_suspect && may_wait)) || !meter_of(session))
        return;
    if (report_cpu_quota(report) > 0)
        load_count_periods(state->load);
    uint64_t start = clock_ns();
    report->load = load_describe(state->load, report);
    while (is_suspect && may_wait
           && needs_more_checks(report, report->load, (clock_ns() - start) / NS_PER_MS)) {
        int32_t checks = report->load->checks;
        sleep_ns(LOAD_INTERVAL_MS * NS_PER_MS);
        load_check(state->load);
        report->load = load_describe(state->load, report);
        if (report->load->checks == checks) /* it has ended */
            break;
    }
}

/* ---- Locks ---- */

static void watch_locks(struct session *session, struct report *report, bool may_wait,
                        struct report *(*stop_again)(struct session *session))
{
    struct lock_counts *locks = state_of(session)->locks;
    while (may_wait && contention_is_open(locks)) {
        sleep_ns(LOCK_INTERVAL_MS * NS_PER_MS);
        if (contention_count_sleepers(locks, session))
            continue;
        struct report *later = stop_again(session);
        if (!later)
            break;
        contention_count(locks, session, later);
        if (!report->torn)
            report->pause_ms += later->pause_ms;
        report_free(later);
    }
    contention_describe(locks, report);
}

/* ---- A look ---- */

void watch_snapshot(struct snapshot *snapshot, bool is_sample, bool may_wait)
{
    struct session *session = snapshot->session;
    struct report *report = snapshot->report;
    barriers_mark_spinners(snapshot);
    if (!session->host.stop)
        return;
    struct watch_state *state = state_of(session);
    struct diagnosis diagnosis = {.report = report};
    hang_find(&diagnosis.hang, report);
    report->watched = diagnosis.hang.release == RELEASE_NOT_NEEDED && !report->signal
                      && !report->suspension && !report->exit_thread && !report->unconfirmed;
    if (report->watched) {
        state->ready = 0;
        FOR_EACH (thread, snapshot->threads)
            state->ready += reported_thread(snapshot, thread)->on_cpu
                            || thread->details.flags & INSPECT_DETAILS_RUNNABLE;
        contention_count(state->locks, session, report);
        if (may_wait || is_sample)
            barriers_watch(snapshot, &diagnosis, !may_wait);
    }
    hang_free(&diagnosis.hang);
    if (is_sample)
        add_sample(state, report);
}

void watch_report(struct session *session, struct report *report, bool may_wait,
                  struct report *(*stop_again)(struct session *session))
{
    if (report->watched) {
        watch_load(session, report, may_wait);
        watch_locks(session, report, may_wait, stop_again);
    }
}
