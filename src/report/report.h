/* The report on one process: plain data that needs no target.

   A process owns all that it points to.  Not known, or none, is NULL for a pointer, 0 for an
   address, LWP or line, and REPORT_NONE for an index or any other signed number.  Runtimes,
   regions and tasks refer to each other by index; the id shown to users is the index plus 1.
   Strings may hold any byte that the target put there.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

#define REPORT_NONE (-1)

typedef int32_t report_index_t;
typedef uint32_t report_lwp_t;

struct report_lwps {
    report_lwp_t *items;
    size_t count;
};

struct report_strings {
    const char **items;
    size_t count;
};

/* A place in the code.  Within one look, equal places are one object. */
struct report_frame {
    uint64_t pc;
    const char *function; /* demangled: "main._omp_fn.0" */
    const char *owner;    /* of an outlined body: the function that contains it, "main" */
    /* Of an outlined body: "parallel" or "task", or "construct" when it is not known which. */
    const char *construct;
    const char *file;
    const char *module;
    uint32_t line;
    bool runtime;   /* libgomp's or the agent's, or the C library's on their behalf */
    bool inlined;   /* into the next frame, with which it shares a machine frame */
    bool tail_call; /* called by the next frame, and gone by a tail call; `inlined` is set too */
};

struct report_icv {
    const char *name;
    const char *text;
    bool is_number;
    int64_t number;
};

struct report_icvs {
    struct report_icv *items;
    size_t count;
};

struct report_runtime {
    const char *path;
    bool is_libgomp;
    bool agent;
    int32_t gcc_major;
    const char *description; /* "libgomp 12", "LLVM's or Intel's OpenMP runtime" */
    struct report_icvs icvs; /* the process's, and those of its first initial thread */
};

struct report_pool {
    report_index_t runtime;
    report_lwp_t owner;
    int32_t workers; /* by libgomp's count, which a fork does not correct */
    struct report_lwps idle;
};

struct report_wait {
    /* "barrier", "team-change", "taskwait", "dependences", "taskgroup", "event", "ordered",
       "doacross", "critical", "atomic", "lock", "nest-lock", "internal", and outside OpenMP
       "mutex", "join" and "futex". */
    const char *kind;
    const char *description; /* follows "waiting": "for lock cells[1].lock", "at a barrier" */
    uint64_t address;
    const char *name; /* "cells[1].lock"; "critical(report)"; "critical" for the unnamed one */
    report_lwp_t holder;
    const struct report_frame *held_from; /* where the holder took it */
    const struct report_frame *site;      /* the program's call that waits */
    bool spinning;
    bool timed;
    struct report_lwps awaits; /* the first 64 threads that it is known to need */
};

struct report_loop {
    const char *schedule; /* "static", "dynamic", "guided" or "sections" */
    int64_t chunk;
    bool ordered;
    bool doacross;
    bool is_unsigned; /* first, next and end are then the bits of a uint64_t */
    bool has_first;
    bool has_next;
    int64_t first;
    int64_t next;
    int64_t end;
    int64_t step;
    const struct report_frame *site;
};

enum report_role {
    ROLE_NONE, /* not OpenMP's */
    ROLE_INITIAL,
    ROLE_POOL_WORKER,
    ROLE_NESTED_WORKER
};

enum report_progress {
    PROGRESS_UNKNOWN, /* fewer than two samples */
    PROGRESS_NONE,    /* in the same place, and it either waited or used no CPU */
    PROGRESS_BUSY,    /* in the same place, but it used the CPU */
    PROGRESS_MOVED    /* its stack, wait, task or loop changed */
};

struct report_thread {
    report_lwp_t lwp;
    const char *name;
    enum report_role role;
    report_index_t runtime;
    report_index_t pool;
    report_index_t region; /* its innermost; serial code is a region of level 0 */
    report_index_t task;
    int32_t thread_num;
    const char *state; /* OMPT's name without "ompt_state_" */
    bool blocked;
    bool unread;                    /* it could not be stopped, or its registers could not be had */
    const struct report_wait *wait; /* NULL for an idle worker too */
    const struct report_loop *loop;
    const uint32_t *cpus; /* ascending; threads with equal lists may share one */
    size_t cpu_count;
    struct report_icvs icvs;            /* those of its task that differ from its runtime's */
    const struct report_frame **frames; /* its own, innermost first */
    size_t frame_count;
    bool frames_cut; /* unwinding broke off, or met the limit */
    enum report_progress progress;
    int64_t cpu_ms; /* used between the first sample and the last */
};

struct report_region {
    uint64_t handle; /* the library's id */
    report_index_t runtime;
    report_index_t parent; /* comes earlier in the array */
    int32_t level;
    int32_t team_size;
    int32_t requested_size;
    struct report_lwps members; /* by thread number; 0 for one that does not exist */
    int32_t arrived;            /* at the barrier inside it if any is there, else at its end */
    int32_t arrived_inner;
    int32_t arrived_end;
    bool in_transition;
    bool cancelled;
    const char *function; /* the one that contains the construct */
    const char *file;     /* of the directive */
    uint32_t line;
    const struct report_frame *body;      /* the outlined function's entry */
    const struct report_frame *call_site; /* the call that started it */
    report_lwp_t primary;                 /* the thread that started it */
    report_index_t start_frame; /* in that thread's frames, the first outside the region */
};

enum report_task_state {
    TASK_RUNNING,
    TASK_SUSPENDED,
    TASK_QUEUED,
    TASK_BLOCKED,
    TASK_DETACHED,
    TASK_OFFLOADED,
    TASK_UNKNOWN
};

/* Kept small: there may be millions. */
struct report_task {
    uint64_t handle; /* the library's id */
    /* The outlined function's entry.  Its `owner`, or else its `function`, and its file and line
       are the task's. */
    const struct report_frame *body;
    const struct report_frame *created_at;
    report_index_t region;
    report_index_t parent;
    report_lwp_t thread;
    int32_t priority;
    int32_t children; /* unfinished ones */
    uint8_t state;    /* enum report_task_state */
    bool is_explicit;
    bool undeferred;
    bool is_final;
};

struct report_dependence {
    report_index_t task; /* the array is in this order */
    report_index_t predecessor;
    uint64_t address;
    const char *name; /* of the variable; given for the first few only */
    bool is_in;
};

/* In the order in which findings are listed: causes of a crash, of a hang, then of slowness. */
enum finding_kind {
    FINDING_STACK_OVERFLOW,
    FINDING_EXCEPTION_IN_REGION,
    FINDING_RUNTIME_UNLOADED,
    FINDING_FORK_AFTER_PARALLEL,
    FINDING_MISSING_THREAD,
    FINDING_WAIT_CYCLE,
    FINDING_BARRIER_MISMATCH,
    FINDING_LOCK_NEVER_RELEASED,
    FINDING_TASK_NEVER_COMPLETES,
    FINDING_BLOCKED_FOREVER, /* a deadlock of no other kind */
    FINDING_OUTSIDE_RELEASE, /* names the threads that might end a stall */
    FINDING_MULTIPLE_RUNTIMES,
    FINDING_STRAGGLER,
    FINDING_SHARED_CPU,
    FINDING_OVERSUBSCRIBED,
    FINDING_SERIALIZED_REGION,
    FINDING_MANY_POOLS,
    FINDING_KIND_COUNT
};

struct report_finding {
    enum finding_kind kind;
    struct report_lwps threads;
    const char *message;            /* what is wrong, in whole sentences; never wrapped */
    struct report_strings evidence; /* a line each */
    const char *remedy;
};

enum verdict {
    VERDICT_CRASH,
    VERDICT_DEADLOCK,
    VERDICT_STALLED,
    VERDICT_RUNNING,
    VERDICT_IDLE,
    VERDICT_UNKNOWN,
    VERDICT_COUNT
};

/* What could still end a hang, from the most certain hang to the least. */
enum report_release {
    RELEASE_NOT_NEEDED, /* nothing hangs */
    RELEASE_NOTHING,
    RELEASE_NON_OWNER, /* only a thread that releases a lock which it does not hold */
    RELEASE_HANDLER,   /* only a signal handler */
    RELEASE_THREAD     /* a thread that can run, a device or another process */
};

struct report {
    int64_t pid;
    const char *program;
    const char *host;
    int64_t rank;
    bool is_core;
    bool complete;
    bool torn; /* read while it ran */
    struct report_strings warnings;
    int64_t time;    /* seconds since the epoch */
    double pause_ms; /* negative if it was not stopped */
    int32_t signal;  /* 0 for none */
    report_lwp_t signal_thread;
    bool has_fault_address;
    uint64_t fault_address;
    int32_t samples;   /* 1 for a single look */
    double sampled_ms; /* from the first sample to the last */

    enum verdict verdict;
    enum report_release release;
    const char *summary;         /* follows "DEADLOCK: ", so no capital and no full stop */
    struct report_strings notes; /* sentences that qualify the verdict: signal handlers, say */
    struct report_finding *findings;
    size_t finding_count;

    struct report_runtime *runtimes;
    size_t runtime_count;
    struct report_pool *pools;
    size_t pool_count;
    struct report_thread *threads; /* by ascending LWP */
    size_t thread_count;
    struct report_region *regions;
    size_t region_count;
    struct report_task *tasks;
    size_t task_count;
    struct report_dependence *dependences;
    size_t dependence_count;

    struct report_memory *memory;
};

/* An empty report, with nothing known; NULL if there is no memory. */
struct report *report_new(void);
void report_free(struct report *process);

/* Memory that lives as long as `process`.  Each gives NULL if there is none left, which
   report_out_of_memory then remembers.  report_alloc zeroes; a NULL text stays NULL. */
void *report_alloc(struct report *process, size_t count, size_t size);
const char *report_copy(struct report *process, const char *text);
const char *report_format(struct report *process, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
bool report_out_of_memory(const struct report *process);
/* Appends `text`, which must live as long as `process`, to a list that only this call has grown. */
void report_append(struct report *process, struct report_strings *list, const char *text);

/* The names that JSON uses. */
const char *report_verdict_name(enum verdict verdict);
const char *report_finding_name(enum finding_kind kind);
const char *report_task_state_name(enum report_task_state state);
const char *report_role_name(enum report_role role);             /* NULL for none */
const char *report_progress_name(enum report_progress progress); /* NULL for unknown */

const struct report_thread *report_find_thread(const struct report *process, report_lwp_t lwp);

/* `index` is the frame's place in `thread->frames`.  Returns 0 to go on. */
typedef int (*report_frame_visitor_t)(const struct report_thread *thread, size_t index, void *data);

/* Visits a thread's logical stack, runtime frames included: its own frames, without a worker's
   start-up, then those of the thread that started its region, and so on outwards. */
void report_walk_stack(const struct report *process, const struct report_thread *thread,
                       report_frame_visitor_t visit, void *data);

#pragma GCC visibility pop

#endif
