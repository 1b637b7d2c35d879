/* What the agent's parts share: the process's and the thread's records, and events. */
#ifndef GOMPD_AGENT_AGENT_H
#define GOMPD_AGENT_AGENT_H

/* The standard's breakpoints and ompd_dll_locations are the agent's exports. */
#pragma GCC visibility push(default)
#include "gompd-agent.h"
#pragma GCC visibility pop
#include "runtime.h"

#define EXPORT __attribute__((visibility("default")))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* A debugger may stop the thread anywhere, so a record is complete before it can be reached. */
#define PUBLISH() __atomic_signal_fence(__ATOMIC_SEQ_CST)

enum { CACHE_LINE = 64 };

#pragma GCC visibility push(hidden)

/* ---- process.c ---- */

extern struct agent_descriptor agent_process;

/* For use within loaded_visit, once. */
void agent_start(struct loaded *loaded);
/* Sets ompd_dll_locations, once a libgomp is listed. */
void agent_announce(void);

/* Every thread reads the descriptor, so writing to it again and again would slow them all. */
static inline void agent_set_once(uint32_t *flag)
{
    if (!__atomic_load_n(flag, __ATOMIC_RELAXED))
        __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
}

/* ---- thread.c ---- */

/* What a thread keeps for the innermost region that it is in. */
struct agent_membership {
    struct agent_region *region; /* NULL in serial code */
    uint32_t barriers;           /* passed so far */
};

enum { FRAMES_IN_TLS = 8 };

struct agent_self {
    struct agent_runtime *direct; /* the linked runtime, once the thread is known */
    uint64_t last_id;
    bool turn; /* flips with each region that the thread starts */
    struct agent_membership member;
    struct agent_region *spare_regions;
    struct agent_chunk *chunks; /* of further frames, the newest first */
    struct agent_thread record;
    struct agent_frame frames[FRAMES_IN_TLS];
};

extern THREAD_LOCAL struct agent_self agent_self;

void agent_meet_runtime(struct agent_runtime *runtime);

/* Makes the thread known as one of the runtime's. */
static inline void agent_use_runtime(struct agent_runtime *runtime)
{
    if (UNLIKELY(!(agent_self.record.known & runtime->record.bit)))
        agent_meet_runtime(runtime);
}

/* Threads take ids a block at a time, so that they seldom write to shared memory. */
enum { ID_BLOCK = 1 << 16 };
uint64_t agent_take_id_block(void);

static inline uint64_t agent_new_id(void)
{
    if (UNLIKELY(agent_self.last_id % ID_BLOCK == 0))
        agent_self.last_id = agent_take_id_block();
    return ++agent_self.last_id;
}

/* ---- events.c ---- */

static inline bool agent_armed(uint32_t mask)
{
    return UNLIKELY(__atomic_load_n(&agent_process.armed, __ATOMIC_RELAXED) & mask);
}

/* Whether the event is on for this thread. */
bool agent_wants(gompd_event_t event);
void agent_raise(gompd_event_t event, const void *object, const void *site);

void agent_raise_if_wanted(gompd_event_t event, const void *object, const void *site);

/* A macro, so that the arguments are fetched only for an event that is armed. */
#define agent_event(event, object, site)                                                           \
    (agent_armed(1u << (event)) ? agent_raise_if_wanted(event, object, site) : (void)0)

/* Takes a debugger's request to run the next region with one thread. */
bool agent_take_serialize(void);

/* ---- region.c ---- */

enum agent_barrier { BARRIER_EXPLICIT, BARRIER_WORKSHARE, BARRIER_REGION_END };

void agent_raise_arrival(struct agent_runtime *runtime, enum agent_barrier barrier,
                         const void *site);

/* Raises the events of arriving at a barrier. */
static inline void agent_arrive(struct agent_runtime *runtime, enum agent_barrier barrier,
                                const void *site)
{
    agent_self.member.barriers++;
    if (agent_armed(~(1u << AGENT_SERIALIZE_BIT)))
        agent_raise_arrival(runtime, barrier, site);
}

/* ---- lock.c ---- */

extern uint8_t agent_disowned[AGENT_DISOWNED_BYTES];

/* ---- thunks.c ---- */

typedef void (*agent_body_t)(void *);

extern const agent_body_t agent_thunks[];
extern struct agent_construct agent_constructs[AGENT_THUNKS];

/* The slot in which a construct is, unless another came first. */
static inline uint32_t agent_thunk_hash(agent_body_t body, const void *site)
{
    return (uint32_t)((uintptr_t)site + (uintptr_t)body) * UINT32_C(0x9e3779b1)
           / (UINT32_MAX / AGENT_THUNKS + 1);
}

/* A slot's function is set last, and nothing in it changes afterwards. */
static inline bool agent_thunk_matches(uint32_t index, const struct agent_runtime *runtime,
                                       agent_body_t body, const void *site)
{
    const struct agent_construct *slot = &agent_constructs[index];
    return __atomic_load_n(&slot->function, __ATOMIC_ACQUIRE) == body && slot->site == site
           && slot->runtime == runtime;
}

/* A function that runs `body` within a frame of this kind; `body` itself if the pool is full. */
agent_body_t agent_thunk(enum agent_frame_kind kind, struct agent_runtime *runtime,
                         agent_body_t body, const void *site);

#pragma GCC visibility pop

#endif
