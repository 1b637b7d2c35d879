/* SPDX-License-Identifier: MIT */
#include "sampler.h"

#include "inspect/sampling/sampling.h"
#include "ompstack/common/look.h"
#include "target/live/own_scheduling.h"
#include "target/live/refusal.h"
#include "target/live/ticker.h"
#include "util/clock.h"

#define LONGEST_PROMPT_WAKING (NS_PER_MS / 2)
/* Beyond this, ompstack has been waiting for a CPU, and has displaced no thread yet. */
#define LONGEST_SWITCH (NS_PER_MS / 10)

/* An exec takes a moment, during which the process cannot be read. */
enum { FAILED_TICK_LIMIT = 8 };
/* After the last that saw a brief region, since most may see serial code. */
enum { FOLLOWING_TICKS = 100 };

struct sampler {
    pid_t pid;
    const struct options *options;
    struct catalog catalog;
    bool has_runtime;
    const char *program; /* in the catalog's arena */
    uint64_t last_tick;
    unsigned failed_ticks; /* in a row */
    pid_t followed;        /* the primary thread of a brief region */
    unsigned following_ticks;
    struct sample empty;

    /* For the process's present program. */
    struct live live;
    struct ticker *ticker; /* NULL while these are closed */
    struct sampling *sampling;
    uint64_t refreshes; /* of the modules, that `sampling` knows of */
};

static void close_program(struct sampler *sampler)
{
    if (!sampler->ticker)
        return;
    sampling_close(sampler->sampling);
    ticker_close(sampler->ticker);
    live_close(&sampler->live);
    sampler->ticker = NULL;
}

static size_t choose(void *data, const lwps_t *lwps, bool are_new, const inspect_choice_t **choices)
{
    struct sampler *sampler = data;
    if (are_new)
        sampling_set_threads(sampler->sampling, lwps->items, lwps->count);
    return sampling_choose(sampler->sampling, choices);
}

static bool open_program(struct sampler *sampler, struct failure *failure)
{
    if (!live_open(&sampler->live, sampler->pid, look_settings(sampler->options), failure)) {
        live_close(&sampler->live);
        return false;
    }
    sampler->pid = sampler->live.pid;
    sampler->program = arena_copy(&sampler->catalog.arena, sampler->live.target.program);
    sampler->ticker =
        ticker_open(&sampler->live, !sampler->options->no_stop, (struct chooser){choose, sampler});
    inspect_host_t host = ticker_host(sampler->ticker);
    sampler->sampling = sampling_open(&host, &sampler->catalog);
    sampler->has_runtime |= sampling_has_runtime(sampler->sampling);
    sampler->refreshes = ticker_facts(sampler->ticker).refreshes;
    sampler->last_tick = clock_ns();
    return true;
}

struct sampler *sampler_open(pid_t pid, const struct options *options, struct failure *failure)
{
    struct sampler *sampler = allocate(1, sizeof *sampler);
    sampler->pid = pid;
    sampler->options = options;
    if (open_program(sampler, failure)
        && (options->no_stop || refusal_check_untraced(sampler->pid, failure)))
        return sampler;
    sampler_close(sampler);
    return NULL;
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    close_program(sampler);
    catalog_release(&sampler->catalog);
    free(sampler);
}

const char *sampler_program(const struct sampler *sampler)
{
    return sampler->program;
}

bool sampler_has_runtime(const struct sampler *sampler)
{
    return sampler->has_runtime;
}

enum thread_user sampler_user_of(const struct sampler *sampler, uint64_t lwp)
{
    return sampler->ticker ? sampling_user_of(sampler->sampling, lwp) : USER_UNKNOWN;
}

static const char *unknown_reason(struct capture_facts facts)
{
    switch (facts.stopping) {
    case STOPPING_FORBIDDEN:
        return "With --no-stop, a thread on a CPU may be working, or spinning for a lock or a "
               "task.";
    case STOPPING_UNSAFE:
        return "Its threads were not stopped, since that could make LeakSanitizer fail. Profile a "
               "build without sanitizers.";
    default:
        return facts.has_spared ? "A thread that makes large transfers through a pipe, socket or "
                                  "device was not stopped for a while, since that can shorten them."
                                : NULL;
    }
}

static const struct sample *follow_exec(struct sampler *sampler, struct failure *failure)
{
    close_program(sampler);
    if (open_program(sampler, failure)) {
        sampler->failed_ticks = 0;
        return &sampler->empty;
    }
    return refusal_check_alive(sampler->pid, failure) && ++sampler->failed_ticks < FAILED_TICK_LIMIT
               ? &sampler->empty
               : NULL;
}

/* Then the others may have come to wait for that thread by the time that they are stopped. */
static bool displaces_a_thread(const struct sample *sample, double room)
{
    double threads = 0;
    FOR_EACH (thread, sample->threads)
        threads += thread->team >= 0 ? thread->weight : 0;
    return threads >= room;
}

static void judge_disturbance(struct sampler *sampler, struct sample *sample, double room)
{
    bool displaces = displaces_a_thread(sample, room);
    FOR_EACH (team, sample->teams) {
        team->brief &= displaces;
        team->barrier_rate = displaces ? team->barrier_rate : 0;
    }
    uint64_t delay = sampling_plan_recount(sampler->sampling, sample);
    if (delay) {
        sleep_ns(delay);
        ticker_read_afresh(sampler->ticker);
    }
    sampling_recount(sampler->sampling, sample);
}

/* A displaced worker would soon hold its primary in a region, and serial code would never be seen.
   A displaced primary stays where it was, so at least the elapsed time is shared out fairly. */
static void choose_thread_to_displace(struct sampler *sampler, const struct sample *sample)
{
    if (sampler->following_ticks)
        sampler->following_ticks--;
    FOR_EACH (team, sample->teams) {
        if (!team->brief || !team->primary)
            continue;
        sampler->followed = (pid_t)team->primary;
        sampler->following_ticks = FOLLOWING_TICKS;
        break;
    }
}

static const struct sample *read_sample(struct sampler *sampler, uint64_t time, double room)
{
    struct capture_facts facts = ticker_facts(sampler->ticker);
    if (facts.refreshes != sampler->refreshes)
        sampling_update_modules(sampler->sampling);
    sampler->refreshes = facts.refreshes;
    sampler->has_runtime |= sampling_has_runtime(sampler->sampling);

    struct sample *sample =
        sampling_read(sampler->sampling, facts.ended_at, facts.stopping == STOPPING_ALLOWED);
    /* A thread that was slow to stop has stayed as it was, so that wait counts for this sample. */
    sample->weight_ns = facts.ended_at - sampler->last_tick;
    sample->time_ns = sampler->last_tick = facts.ended_at;
    sample->standstill_ns = facts.ended_at - facts.began_at;
    sample->is_delayed = facts.began_at > time + LONGEST_PROMPT_WAKING;
    if (!sample->unknown_reason)
        sample->unknown_reason = unknown_reason(facts);
    if (facts.has_cut_transfer)
        sample->disturbance =
            "A stop may have made a large read or write return only a part, as a signal does. If "
            "the program does not then go on with the rest, as stdio does, use --no-stop.";
    uint64_t waking = MIN(facts.began_at - MIN(time, facts.began_at), LONGEST_SWITCH);
    sample->lag_ns = waking + facts.halted_at - facts.began_at;
    judge_disturbance(sampler, sample, room);
    choose_thread_to_displace(sampler, sample);
    return sample;
}

const struct sample *sampler_tick(struct sampler *sampler, uint64_t time, double room,
                                  struct failure *failure)
{
    if (!sampler->ticker)
        return follow_exec(sampler, failure);
    own_scheduling_follow(sampler->pid, sampler->following_ticks ? sampler->followed : 0);
    switch (ticker_capture(sampler->ticker, time, failure)) {
    case CAPTURE_TAKEN:
        return read_sample(sampler, time, room);
    case CAPTURE_EMPTY:
        sampler->last_tick = clock_ns();
        return &sampler->empty;
    case CAPTURE_REPLACED:
        return follow_exec(sampler, failure);
    default:
        return NULL;
    }
}
