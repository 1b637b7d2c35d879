/* What the agent keeps for libompd to read.

   A core file outlives the release that wrote it.  So no constant here changes its value, and no
   member its name or meaning.  A new or moved member, or a new kind of frame, needs a new
   AGENT_VERSION.  That needs a table in libompd/query/lost_agent.c, for a core whose agent's file,
   which says where the members are, is gone. */
#ifndef GOMPD_AGENT_RECORDS_H
#define GOMPD_AGENT_RECORDS_H

#include <stdint.h>

#define AGENT_MAGIC UINT64_C(0x746e656761646d67)

enum {
    AGENT_VERSION = 2,
    AGENT_MAX_HELD = 32,    /* locks and critical sections recorded for one thread */
    AGENT_THUNKS = 1024,    /* task and target constructs recorded in one process */
    AGENT_SERIALIZE_BIT = 0 /* of an event mask; the others are gompd_event_t */
};

/* ---- Runtimes ---- */

enum agent_runtime_kind { AGENT_RUNTIME_UNLOADED, AGENT_RUNTIME_LIBGOMP, AGENT_RUNTIME_OTHER };

struct agent_runtime_record {
    struct agent_runtime *next;
    uintptr_t start;
    uintptr_t end;
    uint32_t kind;
    uint32_t bit; /* stands for it in a thread's `known` */
};

/* ---- Frames: one for each body that runs and each call in progress ----

   In version 1 they lay on the thread's stack. */

enum agent_frame_kind {
    FRAME_IMPLICIT = 1,
    FRAME_TASK = 2,
    FRAME_TEAMS = 3,
    FRAME_TARGET = 4,

    /* The stages of a call that runs a region. */
    FRAME_REGION = 10,
    FRAME_REGION_BEGIN = 11, /* in ompd_bp_parallel_begin */
    FRAME_REGION_JOIN = 12,  /* its own share of the body has returned */
    FRAME_REGION_END = 13,   /* in ompd_bp_parallel_end */

    FRAME_LEAGUE = 14, /* the call that runs a teams construct; version 1 has FRAME_OVERHEAD */

    FRAME_OVERHEAD = 20,
    FRAME_BARRIER = 21,
    FRAME_WORKSHARE_BARRIER = 22,
    FRAME_TASKWAIT = 23,
    FRAME_TASKWAIT_DEPEND = 24,
    FRAME_TASKGROUP = 25,
    FRAME_CREATE_TASK = 26,
    FRAME_TASKLOOP = 27,
    FRAME_ORDERED = 28,
    FRAME_DOACROSS = 29,
    FRAME_TARGET_CALL = 30,
    FRAME_TARGET_MAP = 31,
    FRAME_TARGET_UPDATE = 32,

    /* These are also the kinds of held locks. */
    FRAME_LOCK = 40,
    FRAME_NEST_LOCK = 41,
    FRAME_FORTRAN_NEST_LOCK = 42, /* the variable points to the lock */
    FRAME_NAMED_CRITICAL = 43,
    FRAME_CRITICAL = 44, /* libgomp hides the locks of these two, so the runtime stands in */
    FRAME_ATOMIC = 45
};

/* Only the members that its kind uses are set. */
struct agent_frame {
    struct agent_frame *outer;
    struct agent_frame *inner; /* where the next frame goes; NULL until there has been one */
    struct agent_runtime *runtime;
    const void *object; /* a lock, or the function of a body or region */
    const void *site;
    const void *cfa; /* of the agent's function; NULL until an implicit task starts */
    uint32_t kind;
    uint32_t is_doubtful; /* the thread may have left it without returning */
    /* Bodies. */
    uint64_t id;
    const void *data;
    /* Regions and implicit tasks; leagues and teams have the first. */
    uint64_t region;
    uint32_t level;
    uint32_t requested_size;
    uint32_t team_size; /* on the primary thread only */
};

/* ---- Threads ---- */

struct agent_held {
    const void *lock;
    const void *site;
    struct agent_runtime *runtime;
    uint32_t kind;
    uint32_t depth;
};

struct agent_loop {
    struct agent_runtime *runtime; /* NULL outside a loop */
    const void *site;
    uint64_t first;
    uint32_t is_unsigned;
};

/* In static TLS, and so at the same distance from every pthread_t. */
struct agent_thread {
    struct agent_frame *top;
    uint32_t known;         /* the runtimes that it has used */
    uint32_t events;        /* the debugger writes it */
    uint32_t is_chain_lost; /* there was no memory for a frame */
    struct agent_loop loop;

    /* The last region whose body it finished as a worker. */
    struct agent_runtime *left_runtime;
    struct agent_thread *left_primary;
    uint64_t left_region;

    /* While in an event's function. */
    const void *event_object;
    const void *event_site;
    uint32_t event;

    uint32_t held_count;
    struct agent_held held[AGENT_MAX_HELD];
};

/* ---- Tasks ---- */

/* What the thunk of the same index runs. */
struct agent_construct {
    void (*function)(void *);
    const void *site;
    struct agent_runtime *runtime;
    uint32_t kind; /* FRAME_TASK or FRAME_TARGET */
    uint32_t claimed;
};

/* ---- The process ---- */

/* A lock that one thread set and another unset leaves a stale record behind.  Its bit is then set
   in a filter, and no holder is named for it again. */
enum { AGENT_DISOWNED_LOG2 = 15, AGENT_DISOWNED_BYTES = (1 << AGENT_DISOWNED_LOG2) / 8 };

static inline uint32_t agent_disowned_bit(uint64_t lock)
{
    return (uint32_t)((lock * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - AGENT_DISOWNED_LOG2));
}

enum agent_mode { AGENT_NOT_STARTED, AGENT_DISABLED, AGENT_RECORDING, AGENT_DEBUG_ENABLED };

/* The symbol gompd_agent. */
struct agent_descriptor {
    uint64_t magic;
    uint32_t version;
    uint32_t mode;
    uintptr_t module_start;
    uintptr_t module_end;
    struct agent_runtime *runtimes; /* each begins with its agent_runtime_record */
    uintptr_t thread_offset;        /* from a pthread_t to its agent_thread; it may wrap around */
    void (*const *thunks)(void *);
    struct agent_construct *constructs;
    uint8_t *disowned;
    uint32_t thunk_count;
    uint32_t tasks_full;
    uint32_t locks_full;
    uint32_t skips_tasks;    /* GOMPD_AGENT_TASKS=off: explicit tasks have no frames */
    uint32_t misses_targets; /* a target region may have run on the host without a frame */

    /* The debugger writes these. */
    uint32_t events; /* for all threads */
    uint32_t armed;  /* every bit that is set for all threads or for any one */
    uint32_t hold_workers;
};

#endif
