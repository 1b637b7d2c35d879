/* Parallel regions.  libgomp is given the agent's function as the body, and a record of
   the region as its data. */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "region_pool.h"
#include "wrapper.h"

/* ---- Holding the workers for ompd_bp_parallel_begin ----

   One of libgomp's barriers would not do: it would run tasks, and a cancellation could strand a
   thread in it. */

static void futex(uint32_t *word, int operation, uint32_t value)
{
    int saved_errno = errno;
    syscall(SYS_futex, word, operation, value, NULL);
    errno = saved_errno;
}

static void await(uint32_t *word, uint32_t wanted)
{
    for (uint32_t value; (value = __atomic_load_n(word, __ATOMIC_ACQUIRE)) != wanted;)
        futex(word, FUTEX_WAIT_PRIVATE, value);
}

static void advance(uint32_t *word)
{
    __atomic_fetch_add(word, 1, __ATOMIC_RELEASE);
    futex(word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* Another stack of this thread may have taken the frame over, while this one was switched out. */
static void set_stage(const struct agent_region *region, enum agent_frame_kind stage)
{
    struct agent_frame *frame = region->frame;
    if (frame->kind >= FRAME_REGION && frame->kind <= FRAME_REGION_END
        && frame->region == region->brief->id)
        frame->kind = stage;
    PUBLISH();
}

static void begin_as_primary(struct agent_region *region, const struct brief *brief)
{
    region->briefs[!brief->turn].id = 0;
    uint32_t team_size = brief->runtime->get_num_threads();
    region->frame->team_size = team_size;
    if (UNLIKELY(brief->holds_workers))
        await(&region->workers_held, team_size - 1);
    region->frame->kind = FRAME_REGION_BEGIN;
    ompd_bp_parallel_begin();
    region->frame->kind = FRAME_REGION;
    if (UNLIKELY(brief->holds_workers))
        advance(&region->workers_released);
}

static void begin_as_worker(struct agent_region *region, const struct brief *brief)
{
    agent_use_runtime(brief->runtime);
    if (UNLIKELY(brief->holds_workers)) {
        advance(&region->workers_held);
        await(&region->workers_released, 1);
    }
}

/* ---- Barrier events ---- */

/* `arrivals` names the barrier in its upper half.  A count that began late, because the event was
   turned on meanwhile, never becomes complete and does not spoil the next. */
static bool arrives_last(struct agent_region *region, enum agent_barrier barrier, bool *wanted)
{
    const uint64_t wanted_bit = 1u << 31;
    uint32_t name = agent_self.member.barriers * 2 + (barrier == BARRIER_REGION_END);
    uint64_t old = __atomic_load_n(&region->arrivals, __ATOMIC_RELAXED);
    uint64_t new;
    do {
        new = (old >> 32 == name ? old : (uint64_t)name << 32) + 1;
        new |= *wanted ? wanted_bit : 0;
    } while (!__atomic_compare_exchange_n(&region->arrivals, &old, new, true, __ATOMIC_ACQ_REL,
                                          __ATOMIC_RELAXED));
    *wanted = new &wanted_bit;
    return new % wanted_bit == (uint64_t)region->brief->runtime->get_num_threads();
}

void agent_raise_arrival(struct agent_runtime *runtime, enum agent_barrier barrier,
                         const void *site)
{
    bool explicit = barrier == BARRIER_EXPLICIT;
    agent_event(explicit ? gompd_event_explicit_barrier_enter : gompd_event_implicit_barrier_enter,
                NULL, site);

    gompd_event_t all = explicit ? gompd_event_explicit_barrier_all_entered
                                 : gompd_event_implicit_barrier_all_entered;
    if (!agent_armed(1u << all))
        return;
    struct agent_region *region = agent_self.member.region;
    bool wanted = agent_wants(all);
    bool last = runtime->get_num_threads() == 1;
    if (!last && region && region->brief->runtime == runtime
        && region->brief->level == (uint32_t)runtime->get_level())
        last = arrives_last(region, barrier, &wanted);
    if (last && wanted)
        agent_raise(all, NULL, site);
}

/* ---- Parallel regions ---- */

static void describe_region(struct agent_frame *frame, const struct brief *brief)
{
    frame->region = brief->id;
    frame->level = brief->level;
    frame->requested_size = brief->requested_size;
    frame->team_size = 0;
}

static void run_implicit_task(void *data)
{
    struct brief *brief = data;
    struct agent_region *region = (struct agent_region *)(brief - brief->turn);
    struct agent_thread *record = &agent_self.record;
    struct agent_runtime *runtime = brief->runtime;
    bool is_primary = brief->primary == record;

    struct agent_membership outer_member = agent_self.member;
    struct agent_loop outer_loop = record->loop;
    agent_self.member = (struct agent_membership){region, 0};
    record->loop = (struct agent_loop){0};
    if (brief->has_loop)
        record->loop = (struct agent_loop){runtime, brief->site, region->loop_first, false};

    struct agent_frame *frame = agent_next_frame(CFA);
    frame->id = 0;
    describe_region(frame, brief);
    agent_publish(frame, FRAME_IMPLICIT, runtime, brief->body, brief->site, NULL);
    if (is_primary)
        begin_as_primary(region, brief);
    else
        begin_as_worker(region, brief);

    frame->id = agent_new_id();
    frame->cfa = CFA;
    ompd_bp_task_begin();
    brief->body(brief->data);
    ompd_bp_task_end();

    record->loop.runtime = NULL;
    if (is_primary) {
        set_stage(region, FRAME_REGION_JOIN);
    } else {
        record->left_runtime = runtime;
        record->left_primary = brief->primary;
        record->left_region = brief->id;
    }
    agent_pop(frame);
    agent_arrive(runtime, BARRIER_REGION_END, brief->site);
    agent_self.member = outer_member;
    record->loop = outer_loop;
}

/* Gives the number of threads to ask libgomp for. */
static inline __attribute__((always_inline)) unsigned
begin_region(struct agent_region *region, struct agent_runtime *runtime, agent_body_t body,
             void *data, unsigned threads, const void *site, const void *cfa)
{
    uint64_t id = agent_new_id();
    agent_self.turn = !agent_self.turn;
    struct brief *brief = region->brief = &region->briefs[agent_self.turn];
    uint32_t level = runtime->get_level() + 1;
    brief->body = body;
    brief->data = data;
    brief->runtime = runtime;
    brief->primary = &agent_self.record;
    brief->site = site;
    brief->id = id;
    brief->requested_size = threads;
    brief->level = level;
    brief->turn = agent_self.turn;
    brief->holds_workers = __atomic_load_n(&agent_process.hold_workers, __ATOMIC_RELAXED);
    brief->has_loop = false;
    region->workers_held = 0;
    region->workers_released = 0;
    region->arrivals = 0;
    region->frame = agent_next_frame(cfa);
    describe_region(region->frame, brief);
    agent_publish(region->frame, FRAME_REGION, runtime, body, site, cfa);
    return agent_armed(1u << AGENT_SERIALIZE_BIT) && agent_take_serialize() ? 1 : threads;
}

static void end_region(struct agent_region *const *ended)
{
    struct agent_region *region = *ended;
    const struct brief *brief = region->brief;
    set_stage(region, FRAME_REGION_END);
    agent_event(gompd_event_implicit_barrier_exit, NULL, brief->site);
    ompd_bp_parallel_end();
    agent_pop(region->frame);
    /* After a jump out of an inner region, libgomp has ended that one in this one's place, and
       this one's workers may still be on their way. */
    if ((uint32_t)brief->runtime->get_level() + 1 == brief->level)
        agent_return_region(region);
}

/* As RESOLVE.  Also declares `region`, which ends with the block, and may lower `threads`. */
#define BEGIN_REGION(name, arguments)                                                              \
    RESOLVE(name, body, arguments);                                                                \
    struct agent_region *taken = agent_take_region();                                              \
    if (UNLIKELY(!taken))                                                                          \
        return real arguments;                                                                     \
    struct agent_region *region __attribute__((cleanup(end_region))) = taken;                      \
    threads = begin_region(region, runtime, body, data, threads, SITE, CFA)

WRAPPER(void, GOMP_parallel, (agent_body_t body, void *data, unsigned threads, unsigned flags))
{
    BEGIN_REGION(GOMP_parallel, (body, data, threads, flags));
    real(run_implicit_task, region->brief, threads, flags);
}

WRAPPER(unsigned, GOMP_parallel_reductions,
        (agent_body_t body, void *data, unsigned threads, unsigned flags))
{
    BEGIN_REGION(GOMP_parallel_reductions, (body, data, threads, flags));
    region->brief->first_word = *(void **)data;
    return real(run_implicit_task, region->brief, threads, flags);
}

#define COMBINED_WRAPPER(name, first, parameters, ...)                                             \
    WRAPPER(void, name, parameters)                                                                \
    {                                                                                              \
        BEGIN_REGION(name, (body, data, threads, __VA_ARGS__));                                    \
        region->brief->has_loop = true;                                                            \
        region->loop_first = first;                                                                \
        real(run_implicit_task, region->brief, threads, __VA_ARGS__);                              \
    }

#define CHUNKED_LOOP_WRAPPER(schedule)                                                             \
    COMBINED_WRAPPER(GOMP_parallel_loop_##schedule, start,                                         \
                     (agent_body_t body, void *data, unsigned threads, long start, long end,       \
                      long step, long chunk, unsigned flags),                                      \
                     start, end, step, chunk, flags)

#define RUNTIME_LOOP_WRAPPER(schedule)                                                             \
    COMBINED_WRAPPER(GOMP_parallel_loop_##schedule, start,                                         \
                     (agent_body_t body, void *data, unsigned threads, long start, long end,       \
                      long step, unsigned flags),                                                  \
                     start, end, step, flags)

CHUNKED_LOOP_WRAPPER(static)
CHUNKED_LOOP_WRAPPER(dynamic)
CHUNKED_LOOP_WRAPPER(guided)
CHUNKED_LOOP_WRAPPER(nonmonotonic_dynamic)
CHUNKED_LOOP_WRAPPER(nonmonotonic_guided)
RUNTIME_LOOP_WRAPPER(runtime)
RUNTIME_LOOP_WRAPPER(nonmonotonic_runtime)
RUNTIME_LOOP_WRAPPER(maybe_nonmonotonic_runtime)
COMBINED_WRAPPER(GOMP_parallel_sections, 1,
                 (agent_body_t body, void *data, unsigned threads, unsigned count, unsigned flags),
                 count, flags)
