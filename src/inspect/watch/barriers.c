/* SPDX-License-Identifier: MIT */
#include "barriers.h"

#include "diagnose/rules/spinning.h"
#include "diagnose/rules/stragglers.h"
#include "inspect/capture/enclosing.h"
#include "inspect/capture/threads.h"
#include "inspect/snapshot/memory.h"
#include "inspect/snapshot/runtimes.h"
#include "report/names.h"
#include "util/clock.h"

enum {
    FIRST_DELAY_MS = 2,
    LONGEST_DELAY_MS = 20,
    MAX_WATCH_MS = 1500, /* for a late thread that gets little of a CPU */
    MAX_FOLLOWED = 64    /* threads, for each word */
};

/* A thread that is late, or an idle worker. */
struct followed {
    struct seen_thread *seen;
    uint64_t first_cpu_ns;
    uint64_t cpu_ns;
    uint64_t queued_ns;
    bool has_stopped; /* being late, or spinning */
};

struct watched_word {
    const struct seen_thread *waiter;
    bool is_dock;
    bool has_changed;
    VECTOR(struct followed) threads;
};

typedef VECTOR(struct watched_word) words_t;

static bool spins_idle(const struct seen_thread *thread)
{
    return thread->wait.kind == gompd_wait_dock && thread->wait.spinning == 1
           && thread->wait.blocked == 1;
}

void barriers_mark_spinners(const struct snapshot *snapshot)
{
    const struct report_spinning now = {REPORT_NONE, REPORT_NONE, 1};
    FOR_EACH (thread, snapshot->threads)
        if (spins_idle(thread))
            reported_thread(snapshot, thread)->spinning =
                arena_duplicate(&snapshot->report->arena, &now, 1, sizeof now);
}

/* ---- What to watch ---- */

static void follow(const struct snapshot *snapshot, struct watched_word *word,
                   struct seen_thread *thread)
{
    inspect_thread_details_t now;
    if (word->threads.count < MAX_FOLLOWED && snapshot_details_now(snapshot, thread, &now))
        VECTOR_ADD(word->threads,
                   (struct followed){thread, now.cpu_time_ns, now.cpu_time_ns, 0, false});
}

static void add_barriers(const struct snapshot *snapshot, const struct diagnosis *diagnosis,
                         words_t *words)
{
    FOR_EACH (region, snapshot->report->regions) {
        struct finding holdup;
        if (!team_is_held_up(diagnosis, region, &holdup))
            continue;
        struct watched_word word = {.waiter = snapshot_seen(snapshot, holdup.waiters.items[0])};
        FOR_EACH (late, holdup.threads)
            follow(snapshot, &word, snapshot_seen(snapshot, *late));
        VECTOR_ADD(*words, word);
        free(holdup.threads.items);
        free(holdup.waiters.items);
    }
}

static struct watched_word *dock_of(words_t *words, const struct seen_thread *worker)
{
    FOR_EACH (word, *words)
        if (word->waiter->wait.address == worker->wait.address)
            return word;
    VECTOR_ADD(*words, (struct watched_word){.waiter = worker, .is_dock = true});
    return &words->items[words->count - 1];
}

static void add_docks(const struct snapshot *snapshot, words_t *words)
{
    FOR_EACH (thread, snapshot->threads)
        if (spins_idle(thread) && may_spin_long(snapshot->report, thread->runtime))
            follow(snapshot, dock_of(words, thread), thread);
}

/* ---- Watching ---- */

static void read_words(const struct snapshot *snapshot, words_t *words)
{
    const struct session *session = snapshot->session;
    bool is_open = ASK_HOST(session, stop, inspect_stop_none);
    FOR_EACH (word, *words) {
        uint32_t value;
        word->has_changed |=
            !is_open || !session_read(session, word->waiter->wait.address, sizeof value, 1, &value)
            || value != (uint32_t)word->waiter->wait.value;
    }
    if (is_open)
        session->host.resume(session->host.context);
}

/* A thread that is ready at the end of an interval is taken to have been so throughout. */
static void account(const struct snapshot *snapshot, const struct watched_word *word,
                    struct followed *thread, uint64_t interval_ns)
{
    inspect_thread_details_t now = {0};
    thread->has_stopped |= !snapshot_details_now(snapshot, thread->seen, &now);
    bool is_ready = now.flags & INSPECT_DETAILS_RUNNABLE;
    thread->has_stopped |= word->is_dock && !is_ready;
    if (thread->has_stopped || !(now.flags & INSPECT_DETAILS_HAS_CPU_TIME))
        return;
    uint64_t used = now.cpu_time_ns - thread->cpu_ns;
    thread->cpu_ns = now.cpu_time_ns;
    if (is_ready && used < interval_ns)
        thread->queued_ns += interval_ns - used;
}

static bool needs_more_time(const struct watched_word *word, uint64_t lasted_ns)
{
    bool needs = false;
    FOR_EACH (thread, word->threads) {
        if (thread->has_stopped)
            continue;
        if (lasted_ns - (word->is_dock ? 0 : thread->queued_ns) >= LASTING_MS * NS_PER_MS)
            return false;
        needs = true;
    }
    return needs && !word->has_changed;
}

/* Gives the time that it took. */
static uint64_t poll_words(const struct snapshot *snapshot, words_t *words, bool briefly)
{
    uint64_t start = clock_ns();
    uint64_t lasted = 0;
    bool goes_on = true;
    for (uint64_t delay = FIRST_DELAY_MS; goes_on; delay = MIN(2 * delay, LONGEST_DELAY_MS)) {
        sleep_ns(delay * NS_PER_MS);
        uint64_t interval = clock_ns() - start - lasted;
        lasted += interval;
        read_words(snapshot, words);
        goes_on = false;
        FOR_EACH (word, *words) {
            FOR_EACH (thread, word->threads)
                if (!word->has_changed)
                    account(snapshot, word, thread, interval);
            goes_on |= needs_more_time(word, lasted);
        }
        goes_on &= !briefly && lasted < MAX_WATCH_MS * NS_PER_MS;
    }
    return lasted;
}

/* Of several late threads, some may have arrived since.  Only a stop shows one that spins. */
static void drop_arrivals(struct snapshot *snapshot, words_t *words)
{
    bool is_needed = false;
    FOR_EACH (word, *words)
        is_needed |= !word->is_dock && !word->has_changed && word->threads.count > 1;
    inspect_stop_t how = snapshot->report->torn ? inspect_stop_none : inspect_stop_registers;
    if (!is_needed || !snapshot_stop_again(snapshot, how))
        return;
    FOR_EACH (word, *words)
        FOR_EACH (thread, word->threads) {
            gompd_wait_info_t wait = {0};
            report_index_t runtime;
            threads_read_registers(snapshot, thread->seen);
            threads_read_wait(snapshot, thread->seen, &wait, &runtime);
            thread->has_stopped |= !word->is_dock && wait.address == word->waiter->wait.address;
        }
    snapshot_resume_again(snapshot, how);
}

/* ---- The facts ---- */

/* Stripped regions must be told apart too. */
static const char *name_region(struct report *report, const struct report_region *region)
{
    if (region->function || !region->body)
        return region->function;
    char *name = name_by_address(region->body);
    arena_adopt(&report->arena, name);
    return name;
}

static void record(const struct snapshot *snapshot, const struct watched_word *word,
                   const struct followed *thread, uint64_t lasted_ns, bool briefly)
{
    struct report *report = snapshot->report;
    struct report_thread *reported = reported_thread(snapshot, thread->seen);
    uint64_t cpu_ns = thread->cpu_ns - thread->first_cpu_ns;
    if (word->is_dock) {
        reported->spinning->lasted_ms = (int64_t)(lasted_ns / NS_PER_MS);
        reported->spinning->cpu_ms = (int64_t)(cpu_ns / NS_PER_MS);
        return;
    }
    if (briefly && thread_is_passing(reported))
        return;
    bool is_timed = !briefly && thread->seen->details.flags & INSPECT_DETAILS_HAS_CPU_TIME;
    bool computes = is_timed ? 2 * cpu_ns >= lasted_ns - thread->queued_ns : reported->on_cpu;
    const struct report_region *region =
        thread_region(report, reported_thread(snapshot, word->waiter));
    struct map known = {0};
    enum lateness construct =
        computes ? enclosing_construct(snapshot->session, reported, &known) : LATE_WORK;
    map_clear(&known, NULL);
    reported->lateness = report_alloc(report, 1, sizeof *reported->lateness);
    *reported->lateness =
        (struct report_lateness){.activity = thread_lateness(report, reported, computes, construct),
                                 .lasted_ms = (int64_t)(lasted_ns / NS_PER_MS),
                                 .queued_ms = (int64_t)(thread->queued_ns / NS_PER_MS),
                                 .samples = 1,
                                 .function = name_region(report, region),
                                 .file = region->file,
                                 .line = region->line};
}

void barriers_watch(struct snapshot *snapshot, const struct diagnosis *diagnosis, bool briefly)
{
    words_t words = {0};
    add_barriers(snapshot, diagnosis, &words);
    if (!briefly)
        add_docks(snapshot, &words);
    if (!words.count)
        return;
    uint64_t lasted_ns = poll_words(snapshot, &words, briefly);
    if (!briefly)
        drop_arrivals(snapshot, &words);
    FOR_EACH (word, words) {
        FOR_EACH (thread, word->threads)
            if (!word->has_changed && !thread->has_stopped)
                record(snapshot, word, thread, lasted_ns, briefly);
        free(word->threads.items);
    }
    free(words.items);
}
