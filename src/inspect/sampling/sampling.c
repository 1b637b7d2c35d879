/* SPDX-License-Identifier: MIT */
#include "sampling.h"

#include "activity.h"
#include "arrivals.h"
#include "barriers.h"
#include "call_paths.h"
#include "choice.h"
#include "inspect/capture/enclosing.h"
#include "inspect/capture/icvs.h"
#include "inspect/capture/threads.h"
#include "inspect/capture/waits.h"
#include "inspect/flow/flow.h"
#include "inspect/frames/stacks.h"
#include "inspect/inspect.h"
#include "inspect/libc/waits.h"
#include "inspect/python/reader.h"
#include "inspect/snapshot/runtimes.h"
#include "teams.h"

/* Active waiting sets 30 times as much, which takes minutes. */
#define ENDLESS_SPIN_COUNT UINT64_C(1000000000)

enum {
    ADDRESS_LIMIT = 1 << 15, /* whose names are kept; then all are forgotten */
    RETRY_INTERVAL = 32 /* ticks between attempts at a libgomp or Python that has yet to start */
};

struct sampling {
    struct session *session;
    struct catalog *catalog;
    struct choice choice;
    struct lore lore;
    struct paces paces;
    struct report *report; /* holds the last sample */
    uint64_t ticks;
    uint64_t last_time;
    uint64_t pid;
};

static void forget_lore(struct lore *lore)
{
    if (lore->flow)
        flow_close(lore->flow);
    symbolizer_release(&lore->symbolizer);
    report_free(lore->home.report);
    map_clear(&lore->frames, NULL);
    map_clear(&lore->calls, NULL);
    map_clear(&lore->subjects, NULL);
    map_clear(&lore->words, NULL);
    map_clear(&lore->awaited, NULL);
    map_clear(&lore->locks, NULL);
    map_clear(&lore->enclosing, NULL);
    *lore = (struct lore){0};
}

static void renew_lore(struct lore *lore, struct session *session)
{
    forget_lore(lore);
    lore->home = (struct snapshot){.session = session, .report = report_new()};
    lore->symbolizer.snapshot = &lore->home;
    lore->flow = flow_open(session);
    FOR_EACH (runtime, session->runtimes)
        if (runtime->handle)
            lore->implicit_icv = icvs_find_id(runtime->handle, "implicit-task-var");
}

static const struct runtime *find_unreadable(const struct session *session)
{
    FOR_EACH (runtime, session->runtimes)
        if (runtime->is_libgomp && !runtime->handle)
            return runtime;
    return NULL;
}

/* Each attempt at a libgomp that could not be read lists the files anew. */
void sampling_update_modules(struct sampling *sampling)
{
    struct session *session = sampling->session;
    uint64_t files_hash = session->files_hash;
    bool retries = find_unreadable(session);
    struct failure ignored;
    inspect_prepare(session, true, &ignored);
    if (!sampling->lore.flow || retries || files_hash != session->files_hash)
        renew_lore(&sampling->lore, session);
}

static void prepare(struct sampling *sampling)
{
    const struct map *frames = sampling->lore.symbolizer.frames;
    if (frames[0].count + frames[FRAME_AFTER_CALL].count > ADDRESS_LIMIT)
        renew_lore(&sampling->lore, sampling->session);
    if (sampling->ticks % RETRY_INTERVAL == RETRY_INTERVAL - 1)
        sampling_update_modules(sampling);
}

static void assemble_threads(struct tick *tick)
{
    struct snapshot *snapshot = &tick->snapshot;
    stacks_assemble(snapshot, &tick->lore->symbolizer);
    FOR_EACH (thread, snapshot->threads) {
        struct report_thread *reported = reported_thread(snapshot, thread);
        reported->lwp = (report_lwp_t)thread->lwp;
        reported->region = thread->region;
        reported->on_cpu = !thread->asleep;
        reported->wait = waits_make(snapshot, &tick->lore->symbolizer, &thread->wait);
    }
    libc_waits_reader.describe(snapshot);
    python_reader.copy(snapshot);
    python_reader.describe(snapshot);
}

static report_lwp_t find_owner(const struct snapshot *snapshot, const struct seen_thread *worker)
{
    FOR_EACH (thread, snapshot->threads)
        if (thread->info.role == gompd_role_initial && thread->info.pool == worker->info.pool)
            return (report_lwp_t)thread->lwp;
    return 0;
}

static void add_thread(struct tick *tick, const struct seen_thread *thread,
                       struct known_thread *known)
{
    const struct snapshot *snapshot = &tick->snapshot;
    const struct report_thread *reported = reported_thread(snapshot, thread);
    if (thread->info.level == 1)
        known->number = (int32_t)thread->info.thread_num;
    struct sampled_thread sampled = {
        .lwp = (report_lwp_t)thread->lwp,
        .weight = known->weight,
        .asleep = thread->asleep,
        .is_unwound = reported->frames.count && !reported->frames_cut,
        .number = thread->info.level > 0                          ? (int32_t)thread->info.thread_num
                  : thread->info.role == gompd_role_pool_worker   ? known->number
                  : thread->info.role == gompd_role_nested_worker ? REPORT_NONE
                                                                  : 0,
        .team = thread->region};
    /* Without its team, its time would count as serial code's. */
    if (!tick->sample->unknown_reason && (thread->region >= 0 || thread->info.level < 1))
        activity_find(tick, thread, &sampled);
    if (sampled.activity == ACTIVITY_IDLE)
        sampled.owner = find_owner(snapshot, thread);
    if (sampled.activity == ACTIVITY_WORK && thread->region >= 0)
        sampled.construct =
            enclosing_construct(snapshot->session, reported, &tick->lore->enclosing);
    tick->sample->threads.items[tick->sample->threads.count++] = sampled;
}

/* A nested worker outlives its team by a moment. */
static bool is_sampled(const struct seen_thread *thread)
{
    return thread->runtime >= 0
           && (thread->info.role != gompd_role_nested_worker || thread->region >= 0);
}

static void weigh_new_threads(struct choice *choice, const struct snapshot *snapshot)
{
    size_t members = 0;
    size_t examined = 0;
    FOR_EACH (thread, snapshot->threads) {
        const struct known_thread *known = choice_find(choice, thread->lwp);
        bool counts = known->standing == STANDING_NEW && is_sampled(thread);
        members += counts;
        examined += counts && known->weight > 0;
    }
    choice_weigh_new(choice, members, examined);
}

static void add_threads(struct sampling *sampling, struct tick *tick)
{
    struct snapshot *snapshot = &tick->snapshot;
    struct choice *choice = &sampling->choice;
    /* With room for arrivals_apportion. */
    tick->sample->threads.items =
        report_alloc(snapshot->report, 2 * snapshot->threads.count, sizeof(struct sampled_thread));
    weigh_new_threads(choice, snapshot);
    bool has_libgomp = false;
    FOR_EACH (runtime, snapshot->session->runtimes)
        has_libgomp |= runtime->handle != NULL;
    FOR_EACH (thread, snapshot->threads) {
        struct known_thread *known = choice_find(choice, thread->lwp);
        bool is_alone = !has_libgomp && thread->lwp == sampling->pid;
        bool leads = is_alone || thread->info.role == gompd_role_initial
                     || (thread->info.level > 0 && thread->info.thread_num == 0);
        choice_note(choice, known,
                    leads                  ? STANDING_LEADER
                    : thread->runtime >= 0 ? STANDING_MEMBER
                                           : STANDING_OUTSIDER);
        if (known->weight > 0 && (is_alone || is_sampled(thread)))
            add_thread(tick, thread, known);
    }
    FOR_EACH (region, snapshot->regions) {
        const struct seen_thread *seen = snapshot_thread(snapshot, region->info.primary);
        struct known_thread *primary = choice_find(choice, seen ? seen->lwp : region->info.primary);
        if (primary)
            choice_note(choice, primary, STANDING_LEADER);
        if (sampling->ticks % RETRY_INTERVAL == 0)
            choice_expect(choice, (size_t)region->info.team_size);
    }
}

/* libgomp has read its settings by the time that it has a worker. */
static void read_spin_count(struct tick *tick)
{
    struct snapshot *snapshot = &tick->snapshot;
    FOR_EACH (thread, snapshot->threads) {
        if (tick->lore->has_spin_count || thread->runtime < 0
            || thread->info.role == gompd_role_initial)
            continue;
        ompd_address_space_handle_t *handle =
            snapshot->session->runtimes.items[thread->runtime].handle;
        tick->lore->has_spin_count = true;
        ompd_get_icv_from_scope(handle, ompd_scope_address_space,
                                icvs_find_id(handle, "gomp-spin-count-var"),
                                &tick->lore->spin_count);
    }
    tick->sample->spins_forever = (uint64_t)tick->lore->spin_count >= ENDLESS_SPIN_COUNT;
}

/* The reason, if no thread's activity can be told. */
static const char *find_obstacle(const struct session *session)
{
    if (find_unreadable(session))
        return "Its libgomp cannot be read. Run ompstack PID to learn why.";
    if (runtimes_have_other(session) && !runtimes_have_libgomp(session))
        return "It uses LLVM's or Intel's OpenMP runtime, and only GCC's libgomp can be profiled.";
    return NULL;
}

struct sample *sampling_read(struct sampling *sampling, uint64_t time, bool may_stop)
{
    struct session *session = sampling->session;
    prepare(sampling);
    struct tick tick = {.lore = &sampling->lore,
                        .paces = &sampling->paces,
                        .catalog = sampling->catalog,
                        .number = ++sampling->ticks,
                        .time = time,
                        .last_time = sampling->last_time};
    sampling->last_time = time;
    struct snapshot *snapshot = &tick.snapshot;
    snapshot_init(snapshot, session, false);
    snapshot->is_tick = true;
    tick.sample = report_alloc(snapshot->report, 1, sizeof *tick.sample);
    tick.sample->unknown_reason = find_obstacle(session);

    snapshot_freeze(snapshot);
    threads_list(snapshot);
    threads_capture_listed(snapshot);
    teams_capture(&tick);
    assemble_threads(&tick);
    teams_assemble(&tick);
    add_threads(sampling, &tick);
    barriers_place(&tick);
    call_paths_assemble(&tick);
    read_spin_count(&tick);
    if (tick.met_other_runtime)
        tick.sample->unknown_reason =
            "LLVM's or Intel's OpenMP runtime is loaded beside libgomp, and the time in its "
            "regions is unknown: only libgomp's can be profiled. See whether LD_PRELOAD names it.";
    if (!may_stop)
        arrivals_apportion(&tick);
    snapshot_thaw(snapshot);

    report_free(sampling->report);
    sampling->report = snapshot_finish(snapshot);
    return tick.sample;
}

uint64_t sampling_plan_recount(struct sampling *sampling, const struct sample *sample)
{
    return paces_plan_recount(&sampling->paces, sample);
}

void sampling_recount(struct sampling *sampling, struct sample *sample)
{
    paces_recount(&sampling->paces, sample);
}

void sampling_set_threads(struct sampling *sampling, const uint64_t *lwps, size_t count)
{
    choice_set_threads(&sampling->choice, lwps, count);
    struct known_thread *main_thread = choice_find(&sampling->choice, sampling->pid);
    if (main_thread && !sampling->ticks)
        choice_note(&sampling->choice, main_thread, STANDING_LEADER);
}

size_t sampling_choose(struct sampling *sampling, const inspect_choice_t **choices)
{
    choice_make(&sampling->choice);
    *choices = sampling->choice.chosen.items;
    return sampling->choice.chosen.count;
}

bool sampling_has_runtime(const struct sampling *sampling)
{
    return sampling->session->runtimes.count > 0;
}

enum thread_user sampling_user_of(const struct sampling *sampling, uint64_t lwp)
{
    const struct known_thread *thread = choice_find(&sampling->choice, lwp);
    if (!thread || thread->standing == STANDING_NEW)
        return USER_UNKNOWN;
    return thread->standing == STANDING_OUTSIDER ? USER_OTHER : USER_OPENMP;
}

struct sampling *sampling_open(const inspect_host_t *host, struct catalog *catalog)
{
    struct sampling *sampling = allocate(1, sizeof *sampling);
    inspect_process_t process = {0};
    host->get_process(host->context, &process);
    sampling->pid = process.pid;
    sampling->session = inspect_open(host);
    sampling->session->has_frames = true;
    sampling->catalog = catalog;
    sampling_update_modules(sampling);
    return sampling;
}

void sampling_close(struct sampling *sampling)
{
    forget_lore(&sampling->lore);
    report_free(sampling->report);
    paces_release(&sampling->paces);
    choice_release(&sampling->choice);
    inspect_close(sampling->session);
    free(sampling);
}
