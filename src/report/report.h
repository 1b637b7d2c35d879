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

typedef struct report_lwps {
    report_lwp_t *items;
    size_t count;
} report_lwps_t;

typedef struct report_strings {
    const char **items;
    size_t count;
} report_strings_t;

/* A place in the code.  Within one look, equal places are one object. */
typedef struct report_frame {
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
} report_frame_t;

typedef struct report_icv {
    const char *name;
    const char *text;
    bool is_number;
    int64_t number;
} report_icv_t;

typedef struct report_icvs {
    report_icv_t *items;
    size_t count;
} report_icvs_t;

typedef struct report_runtime {
    const char *path;
    bool is_libgomp;
    bool agent;
    int32_t gcc_major;
    const char *description; /* "libgomp 12", "LLVM's or Intel's OpenMP runtime" */
    report_icvs_t icvs;      /* the process's, and those of its first initial thread */
} report_runtime_t;

typedef struct report_pool {
    report_index_t runtime;
    report_lwp_t owner;
    int32_t workers; /* by libgomp's count, which a fork does not correct */
    report_lwps_t idle;
} report_pool_t;

typedef struct report_wait {
    /* "barrier", "team-change", "taskwait", "dependences", "taskgroup", "event", "ordered",
       "doacross", "critical", "atomic", "lock", "nest-lock", "internal", and outside OpenMP
       "mutex", "join" and "futex". */
    const char *kind;
    const char *description; /* follows "waiting": "for lock cells[1].lock", "at a barrier" */
    uint64_t address;
    const char *name; /* "cells[1].lock"; "critical(report)"; "critical" for the unnamed one */
    report_lwp_t holder;
    const report_frame_t *held_from; /* where the holder took it */
    const report_frame_t *site;      /* the program's call that waits */
    bool spinning;
    bool timed;
    report_lwps_t awaits; /* the first 64 threads that it is known to need */
} report_wait_t;

typedef struct report_loop {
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
    const report_frame_t *site;
} report_loop_t;

typedef enum report_role {
    report_role_none, /* not OpenMP's */
    report_role_initial,
    report_role_pool_worker,
    report_role_nested_worker
} report_role_t;

typedef enum report_progress {
    report_progress_unknown, /* fewer than two samples */
    report_progress_none,    /* in the same place, and it either waited or used no CPU */
    report_progress_busy,    /* in the same place, but it used the CPU */
    report_progress_moved    /* its stack, wait, task or loop changed */
} report_progress_t;

typedef struct report_thread {
    report_lwp_t lwp;
    const char *name;
    report_role_t role;
    report_index_t runtime;
    report_index_t pool;
    report_index_t region; /* its innermost; serial code is a region of level 0 */
    report_index_t task;
    int32_t thread_num;
    const char *state; /* OMPT's name without "ompt_state_" */
    bool blocked;
    bool unread;               /* it could not be stopped, or its registers could not be had */
    const report_wait_t *wait; /* NULL for an idle worker too */
    const report_loop_t *loop;
    const uint32_t *cpus; /* ascending; threads with equal lists may share one */
    size_t cpu_count;
    report_icvs_t icvs;            /* those of its task that differ from its runtime's */
    const report_frame_t **frames; /* its own, innermost first */
    size_t frame_count;
    bool frames_cut; /* unwinding broke off, or met the limit */
    report_progress_t progress;
    int64_t cpu_ms; /* used between the first sample and the last */
} report_thread_t;

typedef struct report_region {
    uint64_t handle; /* the library's id */
    report_index_t runtime;
    report_index_t parent; /* comes earlier in the array */
    int32_t level;
    int32_t team_size;
    int32_t requested_size;
    report_lwps_t members; /* by thread number; 0 for one that does not exist */
    int32_t arrived;       /* at the barrier inside it if any is there, else at its end */
    int32_t arrived_inner;
    int32_t arrived_end;
    bool in_transition;
    bool cancelled;
    const char *function; /* the one that contains the construct */
    const char *file;     /* of the directive */
    uint32_t line;
    const report_frame_t *body;      /* the outlined function's entry */
    const report_frame_t *call_site; /* the call that started it */
    report_lwp_t primary;            /* the thread that started it */
    report_index_t start_frame;      /* in that thread's frames, the first outside the region */
} report_region_t;

typedef enum report_task_state {
    report_task_running,
    report_task_suspended,
    report_task_queued,
    report_task_blocked,
    report_task_detached,
    report_task_offloaded,
    report_task_unknown
} report_task_state_t;

/* Kept small: there may be millions. */
typedef struct report_task {
    uint64_t handle; /* the library's id */
    /* The outlined function's entry.  Its `owner`, or else its `function`, and its file and line
       are the task's. */
    const report_frame_t *body;
    const report_frame_t *created_at;
    report_index_t region;
    report_index_t parent;
    report_lwp_t thread;
    int32_t priority;
    int32_t children; /* unfinished ones */
    uint8_t state;    /* report_task_state_t */
    bool is_explicit;
    bool undeferred;
    bool is_final;
} report_task_t;

typedef struct report_dependence {
    report_index_t task; /* the array is in this order */
    report_index_t predecessor;
    uint64_t address;
    const char *name; /* of the variable; given for the first few only */
    bool is_in;
} report_dependence_t;

/* In the order in which findings are listed: causes of a crash, of a hang, then of slowness. */
typedef enum report_finding_kind {
    report_stack_overflow,
    report_exception_in_region,
    report_runtime_unloaded,
    report_fork_after_parallel,
    report_missing_thread,
    report_wait_cycle,
    report_barrier_mismatch,
    report_lock_never_released,
    report_task_never_completes,
    report_blocked_forever, /* a deadlock of no other kind */
    report_outside_release, /* names the threads that might end a stall */
    report_multiple_runtimes,
    report_straggler,
    report_shared_cpu,
    report_oversubscribed,
    report_serialized_region,
    report_many_pools,
    report_finding_kind_count
} report_finding_kind_t;

typedef struct report_finding {
    report_finding_kind_t kind;
    report_lwps_t threads;
    const char *message;       /* what is wrong, in whole sentences; never wrapped */
    report_strings_t evidence; /* a line each */
    const char *remedy;
} report_finding_t;

typedef enum report_verdict {
    report_crash,
    report_deadlock,
    report_stalled,
    report_running,
    report_idle,
    report_unknown,
    report_verdict_count
} report_verdict_t;

typedef struct report_process {
    int64_t pid;
    const char *program;
    const char *host;
    int64_t rank;
    bool is_core;
    bool complete;
    bool torn;            /* read while it ran */
    bool may_wake_itself; /* a deadlock that its own timer's, child's or I/O's signal could end */
    report_strings_t warnings;
    int64_t time;    /* seconds since the epoch */
    double pause_ms; /* negative if it was not stopped */
    int32_t signal;  /* 0 for none */
    report_lwp_t signal_thread;
    bool has_fault_address;
    uint64_t fault_address;
    int32_t samples;   /* 1 for a single look */
    double sampled_ms; /* from the first sample to the last */

    report_verdict_t verdict;
    const char *summary;    /* follows "DEADLOCK: ", so no capital and no full stop */
    report_strings_t notes; /* sentences that qualify the verdict: signal handlers, say */
    report_finding_t *findings;
    size_t finding_count;

    report_runtime_t *runtimes;
    size_t runtime_count;
    report_pool_t *pools;
    size_t pool_count;
    report_thread_t *threads; /* by ascending LWP */
    size_t thread_count;
    report_region_t *regions;
    size_t region_count;
    report_task_t *tasks;
    size_t task_count;
    report_dependence_t *dependences;
    size_t dependence_count;

    struct report_memory *memory;
} report_process_t;

/* An empty report, with nothing known; NULL if there is no memory. */
report_process_t *report_process_new(void);
void report_process_free(report_process_t *process);

/* Memory that lives as long as `process`.  Each gives NULL if there is none left, which
   report_out_of_memory then remembers.  report_alloc zeroes; a NULL text stays NULL. */
void *report_alloc(report_process_t *process, size_t count, size_t size);
const char *report_copy(report_process_t *process, const char *text);
const char *report_format(report_process_t *process, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
bool report_out_of_memory(const report_process_t *process);
/* Appends `text`, which must live as long as `process`, to a list that only this call has grown. */
void report_append(report_process_t *process, report_strings_t *list, const char *text);

/* The names that JSON uses. */
const char *report_verdict_name(report_verdict_t verdict);
const char *report_finding_name(report_finding_kind_t kind);
const char *report_task_state_name(report_task_state_t state);
const char *report_role_name(report_role_t role);             /* NULL for none */
const char *report_progress_name(report_progress_t progress); /* NULL for unknown */

const report_thread_t *report_find_thread(const report_process_t *process, report_lwp_t lwp);

/* `index` is the frame's place in `thread->frames`.  Returns 0 to go on. */
typedef int (*report_frame_visitor_t)(const report_thread_t *thread, size_t index, void *data);

/* Visits a thread's logical stack, runtime frames included: its own frames, without a worker's
   start-up, then those of the thread that started its region, and so on outwards. */
void report_walk_stack(const report_process_t *process, const report_thread_t *thread,
                       report_frame_visitor_t visit, void *data);

#pragma GCC visibility pop

#endif
