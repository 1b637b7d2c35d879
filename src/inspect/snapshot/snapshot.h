/* One look at the target: the library's answers, and the report made from them.

   A snapshot's runtimes, threads, regions and tasks have the same indexes as the report's.  LWPs
   within the library's structs are those that the target knows: see snapshot_thread.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SNAPSHOT_SNAPSHOT_H
#define INSPECT_SNAPSHOT_SNAPSHOT_H

#include "gompd-agent.h"
#include "session.h"

#define NS_PER_MS 1000000

/* What a futex outside libgomp is. */
typedef enum foreign {
    foreign_other, /* a condition variable, a semaphore, or unknown */
    foreign_mutex,
    foreign_join,
    foreign_libc /* one of the C library's own locks, which nobody holds for long */
} foreign_t;

typedef enum fate {
    fate_free,    /* not blocked, or not known to be */
    fate_parked,  /* an idle worker: it releases nothing */
    fate_waiting, /* blocked, and something can still release it */
    fate_stuck    /* blocked for good */
} fate_t;

typedef struct thread {
    report_lwp_t lwp;
    gompd_lwp_t inner_lwp;
    bool not_stopped;
    bool has_registers;
    ompd_addr_t pc;
    ompd_word_t syscall;

    report_index_t runtime; /* the one that it has most to do with */
    int claim;              /* how much that is */
    bool in_target;         /* libgomp has put its state aside: only its team knows it */
    gompd_thread_info_t info;
    ompd_word_t state;
    report_index_t region;
    bool has_loop;
    gompd_loop_info_t loop;

    bool has_wait; /* the library could tell whether it waits */
    gompd_wait_info_t wait;
    foreign_t foreign;
    gompd_lwp_t mutex_owner; /* if the awaited word is laid out as a locked pthread mutex */

    bool in_handler;                  /* of a signal */
    ompd_addr_t sp;                   /* where a signal struck, if one did */
    ompd_addr_t outer_sp;             /* of the outermost frame, if there are several */
    inspect_thread_details_t details; /* without its pointers */

    bool doubted; /* it counts as running: a second look found that it had moved */
    fate_t fate;
    int32_t need;  /* its index in the wait graph, unless it is free */
    bool in_cycle; /* or queued for a lock that is part of one */
    uint32_t mark; /* this and the next are scratch for walks of the graph */
    struct thread *reached_from;
} thread_t;

typedef VECTOR(thread_t *) threads_t;

typedef struct region {
    report_index_t runtime;
    report_index_t parent;
    gompd_region_info_t info;
    VECTOR(gompd_member_info_t) members;
    bool members_complete;
} region_t;

/* What a task's place in the report needs besides, until ids can be turned into indexes. */
typedef struct task {
    gompd_id_t id;
    gompd_id_t parent;
    gompd_id_t taskgroup;
    ompd_addr_t function;
    ompd_addr_t creation_site;
    report_index_t region;
    report_lwp_t thread;
    int32_t priority;
    int32_t children;
    uint8_t kind;  /* gompd_task_kind_t */
    uint8_t state; /* gompd_task_state_t */
    bool is_final;
} task_t;

typedef struct dependence {
    gompd_id_t predecessor;
    ompd_addr_t address;
    report_index_t task;
    bool is_in;
} dependence_t;

typedef struct pool {
    report_index_t runtime;
    gompd_pool_info_t info;
} pool_t;

typedef struct icv {
    const char *name;
    ompd_icv_id_t id;
    ompd_scope_t scope;
} icv_t;

typedef enum part { PART_THREADS, PART_POOLS, PART_REGIONS, PART_MEMBERS, PART_TASKS } part_t;

/* One runtime's share of a snapshot. */
typedef struct view {
    table_t region_by_id;
    table_t task_by_id;
    gompd_lwp_t bystander; /* a main thread that has not used this runtime */
    VECTOR(icv_t) task_icvs;
    const char *places; /* as in OMP_PLACES; NULL unless threads are bound */
    gompd_agent_info_t agent;
    unsigned damage; /* bit N: part N has been warned of */
} view_t;

typedef struct snapshot {
    struct session *session;
    struct report *report;
    inspect_process_t process; /* without its strings */
    bool no_memory;
    bool is_copying; /* between the host's stop and resume */
    bool is_glance;

    VECTOR(thread_t) threads; /* by LWP; none is added after the stop, so pointers stay good */
    table_t thread_by_lwp;
    view_t *views;
    VECTOR(pool_t) pools;
    VECTOR(region_t) regions;
    VECTOR(task_t) tasks;
    VECTOR(dependence_t) dependences;
    VECTOR(int32_t) started_tasks; /* the running and suspended among `tasks` */

    struct places *places;
} snapshot_t;

/* snapshot.c */

/* False if there is no memory; snapshot_free is due either way. */
bool snapshot_init(snapshot_t *snapshot, struct session *session);
void snapshot_free(snapshot_t *snapshot);
/* Gives `pointer`, and remembers that memory ran out if it is NULL. */
void *snapshot_checked(snapshot_t *snapshot, void *pointer);
#define SNAPSHOT_ADD(snapshot, vector)                                                             \
    ((__typeof__((vector).items))snapshot_checked(snapshot, VECTOR_ADD(vector)))
void snapshot_put(snapshot_t *snapshot, table_t *table, uint64_t key, size_t index);
void threads_add(snapshot_t *snapshot, threads_t *threads, thread_t *thread);
/* Adds a warning, and makes the report partial. */
void snapshot_warn(snapshot_t *snapshot, const char *sentence);
/* Whether a thread or region that is not shown as OpenMP's might still be. */
bool snapshot_may_miss_openmp(const snapshot_t *snapshot);

/* By the LWP that the target knows; NULL if there is no such thread. */
thread_t *snapshot_thread(const snapshot_t *snapshot, gompd_lwp_t inner_lwp);
/* The LWP that the host knows for it, or 0. */
report_lwp_t snapshot_lwp(const snapshot_t *snapshot, gompd_lwp_t inner_lwp);
struct report_thread *thread_report(const snapshot_t *snapshot, const thread_t *thread);
/* NULL for an idle worker, or a thread that is not OpenMP's. */
region_t *thread_region(const snapshot_t *snapshot, const thread_t *thread);
/* The pool that it owns or works in, or NULL. */
const gompd_pool_info_t *thread_pool(const snapshot_t *snapshot, const thread_t *thread);
bool thread_in_team(const snapshot_t *snapshot, const thread_t *thread);
/* Whether it waits in libgomp for something other than the next region. */
bool thread_in_openmp_wait(const thread_t *thread);
/* Who holds what it waits for, or whom it joins; NULL if that is not known, or is gone. */
thread_t *thread_holder(const snapshot_t *snapshot, const thread_t *thread);

/* capture.c */

/* Lists the host's threads. */
void capture_threads(snapshot_t *snapshot);
/* Reads waits, threads, pools, regions and started tasks.  Run again with frames, it adds what
   they prove. */
void capture_teams(snapshot_t *snapshot);
void capture_pending_tasks(snapshot_t *snapshot);
/* Asks each runtime, and takes the answer of the one that `thread` waits in. */
report_index_t capture_wait(const snapshot_t *snapshot, const thread_t *thread,
                            gompd_wait_info_t *wait);
void capture_registers(const snapshot_t *snapshot, thread_t *thread);
void capture_freeze(const snapshot_t *snapshot);
void capture_thaw(const snapshot_t *snapshot);

/* icvs.c */

void icvs_capture_runtimes(snapshot_t *snapshot);
/* Reads only the tasks, which capture_teams has read already. */
void icvs_capture_threads(snapshot_t *snapshot);
/* The value in force for `thread`, or for the whole runtime if that is NULL. */
const struct report_icv *icvs_find(const snapshot_t *snapshot, report_index_t runtime,
                                   const thread_t *thread, const char *name);

/* foreign.c */

/* Reads what the awaited word may be part of, while the target is stopped. */
void foreign_capture(const snapshot_t *snapshot, thread_t *thread);
/* Sets `foreign` and the wait's holder; uses the frames, if they have been read. */
void foreign_classify(const snapshot_t *snapshot, thread_t *thread);

/* assemble.c, stacks.c and waits.c: each fills its part of the report. */

void assemble_process(snapshot_t *snapshot);
void assemble_report(snapshot_t *snapshot);
void stacks_assemble(snapshot_t *snapshot);
/* The index among the thread's frames of the first that belongs to that machine frame. */
report_index_t stack_index(const struct report_thread *thread, ompd_word_t machine_index);
/* The innermost frame whose function's name contains `part`, or NULL. */
const struct report_frame *stack_find(const struct report_thread *thread, const char *part);
/* The innermost frame that is the program's own, as far as can be told; NULL if none is. */
const struct report_frame *stack_top(const struct report_thread *thread);
void waits_assemble(snapshot_t *snapshot);

/* samples.c */

void samples_record(snapshot_t *snapshot);

/* confirm.c */

/* Looks again at the threads, and marks those that have moved as doubted; false if any is.  For
   a stall, `releasers` are the threads to be given a chance to run first, else it is NULL. */
bool confirm_waits(snapshot_t *snapshot, const threads_t *threads, const threads_t *releasers);
uint64_t monotonic_ns(void);

#endif
