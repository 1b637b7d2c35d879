/* Barriers, loops, sections, single and ordered.  A loop's calls for its next chunk are left
   alone, for speed, unless they can wait. */
#include <stdarg.h>

#include "wrapper.h"

/* ---- Barriers ---- */

struct barrier_call {
    struct agent_frame *frame;
    enum agent_barrier barrier;
    const void *site;
};

static inline void leave_barrier(const struct barrier_call *call)
{
    if (call->barrier == BARRIER_WORKSHARE)
        agent_self.record.loop.runtime = NULL;
    agent_pop(call->frame);
    agent_event(call->barrier == BARRIER_EXPLICIT ? gompd_event_explicit_barrier_exit
                                                  : gompd_event_implicit_barrier_exit,
                NULL, call->site);
}

#define BARRIER_WRAPPER(type, name, which)                                                         \
    WRAPPER(type, name, (void))                                                                    \
    {                                                                                              \
        RESOLVE(name, NULL, ());                                                                   \
        enum agent_frame_kind kind =                                                               \
            (which) == BARRIER_EXPLICIT ? FRAME_BARRIER : FRAME_WORKSHARE_BARRIER;                 \
        struct barrier_call call __attribute__((cleanup(leave_barrier), unused)) = {               \
            agent_push(kind, runtime, NULL, SITE, CFA), which, SITE};                              \
        agent_arrive(runtime, which, SITE);                                                        \
        return real();                                                                             \
    }

BARRIER_WRAPPER(void, GOMP_barrier, BARRIER_EXPLICIT)
BARRIER_WRAPPER(bool, GOMP_barrier_cancel, BARRIER_EXPLICIT)
BARRIER_WRAPPER(void, GOMP_loop_end, BARRIER_WORKSHARE)
BARRIER_WRAPPER(bool, GOMP_loop_end_cancel, BARRIER_WORKSHARE)
BARRIER_WRAPPER(void, GOMP_sections_end, BARRIER_WORKSHARE)
BARRIER_WRAPPER(bool, GOMP_sections_end_cancel, BARRIER_WORKSHARE)

#define NOWAIT_WRAPPER(name)                                                                       \
    WRAPPER(void, name, (void))                                                                    \
    {                                                                                              \
        RESOLVE(name, NULL, ());                                                                   \
        agent_self.record.loop.runtime = NULL;                                                     \
        ENTER(FRAME_OVERHEAD, NULL);                                                               \
        real();                                                                                    \
    }

NOWAIT_WRAPPER(GOMP_loop_end_nowait)
NOWAIT_WRAPPER(GOMP_sections_end_nowait)

RECORDING_WRAPPER(void, GOMP_workshare_task_reduction_unregister, FRAME_WORKSHARE_BARRIER,
                  (bool cancelled), (cancelled))

/* ---- Single ---- */

WRAPPER(bool, GOMP_single_start, (void))
{
    RESOLVE(GOMP_single_start, NULL, ());
    bool chosen = real();
    if (chosen)
        agent_event(gompd_event_single_begin, NULL, SITE);
    return chosen;
}

/* All but the chosen thread wait here for its values. */
WRAPPER(void *, GOMP_single_copy_start, (void))
{
    RESOLVE(GOMP_single_copy_start, NULL, ());
    void *values;
    {
        ENTER(FRAME_WORKSHARE_BARRIER, NULL);
        values = real();
    }
    if (!values)
        agent_event(gompd_event_single_begin, NULL, SITE);
    return values;
}

RECORDING_WRAPPER(void, GOMP_single_copy_end, FRAME_WORKSHARE_BARRIER, (void *values), (values))

/* ---- Starting loops and sections ---- */

static inline void note_loop(struct agent_runtime *runtime, const void *site, uint64_t first,
                             bool is_unsigned)
{
    struct agent_loop *loop = &agent_self.record.loop;
    *loop = (struct agent_loop){NULL, site, first, is_unsigned};
    PUBLISH();
    loop->runtime = runtime;
}

/* Of doacross loops; GCC's own tests go to 60. */
enum { MAX_NEST = 256 };
static unsigned deepest_nest;

static inline void note_nest(unsigned depth)
{
    if (depth == 0)
        return;
    if (depth > MAX_NEST)
        agent_fail("cannot run a doacross nest of more than 256 loops.", "Run without the agent.");
    unsigned deepest = __atomic_load_n(&deepest_nest, __ATOMIC_RELAXED);
    while (depth > deepest
           && !__atomic_compare_exchange_n(&deepest_nest, &deepest, depth, true, __ATOMIC_RELAXED,
                                           __ATOMIC_RELAXED))
        continue;
}

/* The loop is noted afterwards, when libgomp's state is that of the same loop. */
#define START_WRAPPER(type, name, first, is_unsigned, depth, parameters, arguments)                \
    WRAPPER(type, name, parameters)                                                                \
    {                                                                                              \
        note_nest(depth);                                                                          \
        RESOLVE(name, NULL, arguments);                                                            \
        ENTER(FRAME_OVERHEAD, NULL);                                                               \
        type result = real arguments;                                                              \
        note_loop(runtime, SITE, first, is_unsigned);                                              \
        return result;                                                                             \
    }

/* A loop's parameters are its range and then its schedule, each of which has three forms. */
#define SIGNED_PARAMETERS(index) long start, long end, long step
#define SIGNED_ARGUMENTS start, end, step
#define SIGNED_FACTS start, false, 0
#define UNSIGNED_PARAMETERS(index) bool up, ull start, ull end, ull step
#define UNSIGNED_ARGUMENTS up, start, end, step
#define UNSIGNED_FACTS start, true, 0
#define DOACROSS_PARAMETERS(index) unsigned depth, __typeof__(index) *counts
#define DOACROSS_ARGUMENTS depth, counts
#define DOACROSS_FACTS 0, _Generic(*counts, ull : true, default : false), depth

#define RUNTIME_PARAMETERS(index) __typeof__(index) *from, __typeof__(index) *to
#define RUNTIME_ARGUMENTS from, to
#define CHUNKED_PARAMETERS(index) index chunk, RUNTIME_PARAMETERS(index)
#define CHUNKED_ARGUMENTS chunk, from, to
#define GENERAL_PARAMETERS(index)                                                                  \
    long schedule, CHUNKED_PARAMETERS(index), uintptr_t *reductions, void **memory
#define GENERAL_ARGUMENTS schedule, chunk, from, to, reductions, memory

#define EXPANDED_START_WRAPPER(...) START_WRAPPER(__VA_ARGS__)
#define LOOP_WRAPPER(name, index, range, schedule)                                                 \
    EXPANDED_START_WRAPPER(bool, name, range##_FACTS,                                              \
                           (range##_PARAMETERS(index), schedule##_PARAMETERS(index)),              \
                           (range##_ARGUMENTS, schedule##_ARGUMENTS))

#define LOOP_WRAPPERS(suffix, schedule)                                                            \
    LOOP_WRAPPER(GOMP_loop_##suffix, long, SIGNED, schedule)                                       \
    LOOP_WRAPPER(GOMP_loop_ull_##suffix, ull, UNSIGNED, schedule)

/* These schedules also come as ordered and doacross loops. */
#define ALL_LOOP_WRAPPERS(suffix, schedule)                                                        \
    LOOP_WRAPPERS(suffix, schedule)                                                                \
    LOOP_WRAPPERS(ordered_##suffix, schedule)                                                      \
    LOOP_WRAPPER(GOMP_loop_doacross_##suffix, long, DOACROSS, schedule)                            \
    LOOP_WRAPPER(GOMP_loop_ull_doacross_##suffix, ull, DOACROSS, schedule)

ALL_LOOP_WRAPPERS(start, GENERAL)
ALL_LOOP_WRAPPERS(static_start, CHUNKED)
ALL_LOOP_WRAPPERS(dynamic_start, CHUNKED)
ALL_LOOP_WRAPPERS(guided_start, CHUNKED)
ALL_LOOP_WRAPPERS(runtime_start, RUNTIME)
LOOP_WRAPPERS(nonmonotonic_dynamic_start, CHUNKED)
LOOP_WRAPPERS(nonmonotonic_guided_start, CHUNKED)
LOOP_WRAPPERS(nonmonotonic_runtime_start, RUNTIME)
LOOP_WRAPPERS(maybe_nonmonotonic_runtime_start, RUNTIME)

START_WRAPPER(unsigned, GOMP_sections_start, 1, false, 0, (unsigned count), (count))
START_WRAPPER(unsigned, GOMP_sections2_start, 1, false, 0,
              (unsigned count, uintptr_t *reductions, void **memory), (count, reductions, memory))

/* ---- Ordered ---- */

/* A thread takes its turn before it takes another chunk. */
#define ORDERED_NEXT_WRAPPERS(schedule)                                                            \
    RECORDING_WRAPPER(bool, GOMP_loop_ordered_##schedule##_next, FRAME_ORDERED,                    \
                      (RUNTIME_PARAMETERS(long)), (from, to))                                      \
    RECORDING_WRAPPER(bool, GOMP_loop_ull_ordered_##schedule##_next, FRAME_ORDERED,                \
                      (RUNTIME_PARAMETERS(ull)), (from, to))

ORDERED_NEXT_WRAPPERS(static)
ORDERED_NEXT_WRAPPERS(dynamic)
ORDERED_NEXT_WRAPPERS(guided)
ORDERED_NEXT_WRAPPERS(runtime)

WRAPPER(void, GOMP_ordered_start, (void))
{
    RESOLVE(GOMP_ordered_start, NULL, ());
    {
        ENTER(FRAME_ORDERED, NULL);
        agent_event(gompd_event_ordered_begin, NULL, SITE);
        real();
    }
    agent_event(gompd_event_ordered_enter, NULL, SITE);
}

WRAPPER(void, GOMP_ordered_end, (void))
{
    RESOLVE(GOMP_ordered_end, NULL, ());
    real();
    agent_event(gompd_event_ordered_exit, NULL, SITE);
}

/* These take an index for each loop of the nest, and C cannot pass on a variable list.  So the
   wrapper passes one of three fixed numbers, enough for the deepest nest so far, and libgomp reads
   what it needs.  In a shallower nest, the surplus comes from the caller's frame. */
#define INDICES_4(at) indices[at], indices[(at) + 1], indices[(at) + 2], indices[(at) + 3]
#define INDICES_16(at) INDICES_4(at), INDICES_4((at) + 4), INDICES_4((at) + 8), INDICES_4((at) + 12)
#define INDICES_64(at)                                                                             \
    INDICES_16(at), INDICES_16((at) + 16), INDICES_16((at) + 32), INDICES_16((at) + 48)
#define INDICES_256 INDICES_64(0), INDICES_64(64), INDICES_64(128), INDICES_64(192)

#define DOACROSS_WAIT_WRAPPER(name, index)                                                         \
    WRAPPER(void, name, (index first, ...));                                                       \
    static void wait_for_##index(struct agent_runtime *runtime, index first, va_list rest)         \
    {                                                                                              \
        unsigned depth = __atomic_load_n(&deepest_nest, __ATOMIC_RELAXED);                         \
        unsigned passed = depth <= 4 ? 4 : depth <= 16 ? 16 : MAX_NEST;                            \
        index indices[MAX_NEST];                                                                   \
        indices[0] = first;                                                                        \
        for (unsigned i = 1; i < passed; i++)                                                      \
            indices[i] = i < depth ? va_arg(rest, index) : 0;                                      \
        if (passed == 4)                                                                           \
            REAL(runtime, name)(INDICES_4(0));                                                     \
        else if (passed == 16)                                                                     \
            REAL(runtime, name)(INDICES_16(0));                                                    \
        else                                                                                       \
            REAL(runtime, name)(INDICES_256);                                                      \
    }                                                                                              \
    WRAPPER(void, name, (index first, ...))                                                        \
    {                                                                                              \
        struct agent_runtime *runtime = agent_resolve(E_##name, NULL, SITE, CFA);                  \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        if (runtime->recorded) {                                                                   \
            ENTER(FRAME_DOACROSS, NULL);                                                           \
            wait_for_##index(runtime, first, rest);                                                \
        } else {                                                                                   \
            wait_for_##index(runtime, first, rest);                                                \
        }                                                                                          \
        va_end(rest);                                                                              \
    }

DOACROSS_WAIT_WRAPPER(GOMP_doacross_wait, long)
DOACROSS_WAIT_WRAPPER(GOMP_doacross_ull_wait, ull)
