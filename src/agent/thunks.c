/* A task's data is copied, and partly written, by libgomp, so it cannot carry the agent's record.
   Each construct gets a function of its own instead, from a fixed pool. */
#include "wrapper.h"

enum { MAX_PROBES = 32 };

struct agent_construct agent_constructs[AGENT_THUNKS];

static inline __attribute__((always_inline)) struct agent_frame *
push_body(const struct agent_construct *construct, void *data, const void *cfa)
{
    struct agent_frame *frame = agent_next_frame(cfa);
    frame->id = agent_new_id();
    frame->data = data;
    agent_publish(frame, construct->kind, construct->runtime, construct->function, construct->site,
                  cfa);
    return frame;
}

/* The region is the serial code of a new initial thread, as far as OpenMP goes. */
OUT_OF_LINE static void run_target(void *data, const struct agent_construct *construct)
{
    struct agent_membership outer_member = agent_self.member;
    struct agent_loop outer_loop = agent_self.record.loop;
    agent_self.member.region = NULL;
    agent_self.record.loop = (struct agent_loop){0};

    struct agent_frame *frame = push_body(construct, data, CFA);
    ompd_bp_target_begin();
    ompd_bp_task_begin();
    construct->function(data);
    ompd_bp_task_end();
    ompd_bp_target_end();
    agent_pop(frame);

    agent_self.member = outer_member;
    agent_self.record.loop = outer_loop;
}

OUT_OF_LINE static void run_task(void *data, const struct agent_construct *construct)
{
    if (UNLIKELY(!agent_self.direct))
        agent_use_runtime(construct->runtime);
    if (UNLIKELY(construct->kind == FRAME_TARGET))
        return run_target(data, construct);
    struct agent_frame *frame = push_body(construct, data, CFA);
    ompd_bp_task_begin();
    agent_event(gompd_event_task_start, construct->function, construct->site);
    construct->function(data);
    agent_event(gompd_event_task_finish, construct->function, construct->site);
    ompd_bp_task_end();
    agent_pop(frame);
}

/* Applies `each` to the hexadecimal numbers 0x000 to 0x3ff. */
// clang-format off
#define EACH_16(each, n)                                                                           \
    each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)        \
    each(n##8) each(n##9) each(n##a) each(n##b) each(n##c) each(n##d) each(n##e) each(n##f)
#define EACH_64(each, n, a, b, c, d)                                                               \
    EACH_16(each, n##a) EACH_16(each, n##b) EACH_16(each, n##c) EACH_16(each, n##d)
#define EACH_256(each, n)                                                                          \
    EACH_64(each, n, 0, 1, 2, 3) EACH_64(each, n, 4, 5, 6, 7)                                      \
    EACH_64(each, n, 8, 9, a, b) EACH_64(each, n, c, d, e, f)
#define EACH_THUNK(each)                                                                           \
    EACH_256(each, 0x0) EACH_256(each, 0x1) EACH_256(each, 0x2) EACH_256(each, 0x3)
// clang-format on

#define DEFINE_THUNK(index)                                                                        \
    static void thunk_##index(void *data)                                                          \
    {                                                                                              \
        run_task(data, &agent_constructs[index]);                                                  \
    }
#define NAME_THUNK(index) thunk_##index,

EACH_THUNK(DEFINE_THUNK)

const agent_body_t agent_thunks[] = {EACH_THUNK(NAME_THUNK)};
_Static_assert(sizeof agent_thunks == AGENT_THUNKS * sizeof *agent_thunks, "one for each slot");

/* Nobody waits for a slot that is being filled: at worst a construct gets two. */
agent_body_t agent_thunk(enum agent_frame_kind kind, struct agent_runtime *runtime,
                         agent_body_t body, const void *site)
{
    for (uint32_t probe = 0; probe < MAX_PROBES; probe++) {
        uint32_t index = (agent_thunk_hash(body, site) + probe) % AGENT_THUNKS;
        struct agent_construct *slot = &agent_constructs[index];
        if (agent_thunk_matches(index, runtime, body, site) && slot->kind == kind)
            return agent_thunks[index];
        if (!__atomic_load_n(&slot->claimed, __ATOMIC_RELAXED)
            && !__atomic_exchange_n(&slot->claimed, 1, __ATOMIC_RELAXED)) {
            slot->site = site;
            slot->runtime = runtime;
            slot->kind = kind;
            __atomic_store_n(&slot->function, body, __ATOMIC_RELEASE);
            return agent_thunks[index];
        }
    }
    agent_set_once(&agent_process.tasks_full);
    return body;
}
