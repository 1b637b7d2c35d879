/* The report on one process: plain data that needs no target.  docs/report-format.md says what
   each member means.

   A report owns all that it points to.  Not known, or none, is NULL for a pointer, 0 for an
   address, LWP or line, and REPORT_NONE for an index or any other signed number.  A flag is false
   unless it is known to hold.  Runtimes, pools, regions and tasks refer to each other by an index
   that is in range; the id shown to users is the index plus 1.  An LWP may name no thread.  Strings
   may hold any byte that the target put there.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include <stdint.h>

#include "crash.h"
#include "kinds.h"
#include "limits.h"
#include "mpi.h"
#include "origin.h"
#include "slowness.h"
#include "util/arena.h"
#include "util/vector.h"

#define REPORT_NONE (-1)

/* The edition of the facts that capture records.  It grows when the rules come to need more. */
#define REPORT_FACTS 1

typedef int32_t report_index_t;
typedef uint32_t report_lwp_t;
typedef LIST(report_lwp_t) report_lwps_t;
typedef LIST(uint32_t) report_numbers_t;
typedef LIST(const char *) report_strings_t;

/* A place in the code.  Within one look, equal places are one object. */
struct report_frame {
    uint64_t pc;
    uint64_t offset;      /* `pc` in its module's own terms, as addr2line takes it */
    const char *function; /* demangled: "main._omp_fn.0" */
    const char *owner;    /* of an outlined body: the function that contains it, "main" */
    /* Of an outlined body: "parallel" or "task", or "construct" when it is not known which. */
    const char *construct;
    const char *file;
    const char *module;
    uint32_t line;
    enum origin origin;
    int32_t signal;       /* of a signal frame, if it is known */
    bool is_signal_frame; /* the frames within are a handler's, and the next was interrupted */
    bool runtime;         /* its origin is ORIGIN_OPENMP */
    bool inlined;         /* into the next frame, with which it shares a machine frame */
    bool tail_call; /* called by the next frame, and gone by a tail call; `inlined` is set too */
};

/* A loaded file in which some frame lies. */
struct report_module {
    const char *path;
    const char *build_id; /* in hexadecimal */
    uint64_t start;
    bool has_bias;
    uint64_t bias; /* a frame's pc, less its offset */
};

struct python_frame {
    struct report_frame place; /* only its function, file and line */
    report_index_t runner; /* the thread's native frame that runs it; this may be out of range */
};

struct report_python {
    const char *version; /* "3.12.1"; "3.10" where no more is known */
    bool free_threaded;
    report_lwp_t gil_holder; /* of the main interpreter's */
};

struct report_icv {
    const char *name;
    const char *text;
    bool is_number;
    int64_t number;
};

typedef LIST(struct report_icv) report_icvs_t;

struct report_runtime {
    const char *path;
    bool is_libgomp;
    bool agent;
    bool examined;
    bool damaged; /* some of its threads or regions are left out */
    int32_t gcc_major;
    const char *description; /* "libgomp 12", "LLVM's or Intel's OpenMP runtime" */
    const char *places;      /* as in OMP_PLACES; NULL unless threads are bound */
    report_icvs_t icvs;      /* the process's, and those of its first initial thread */
};

struct report_pool {
    report_index_t runtime;
    report_lwp_t owner;
    int32_t workers;      /* by libgomp's count, which a fork does not correct */
    int32_t exited;       /* of its workers and its owner, those that ended without leaving it */
    int32_t lost_in_fork; /* and those that exist only in the parent process */
    bool cause_in_doubt;  /* some are surely gone, and are counted by the likelier cause */
    report_lwps_t idle;
};

enum barrier_place { BARRIER_UNKNOWN, BARRIER_INNER, BARRIER_REGION_END };
enum holder_source { HOLDER_UNKNOWN, HOLDER_FROM_MEMORY, HOLDER_FROM_AGENT, HOLDER_FROM_CODE };
enum sharing { SHARING_UNKNOWN, SHARING_PRIVATE, SHARING_SHARED };

struct report_wait {
    enum wait_kind kind;
    const char *description; /* follows "waiting": "for lock cells[1].lock", "at a barrier" */
    uint64_t address;
    const char *name; /* "cells[1].lock"; "critical(report)"; "critical" for the unnamed one */
    report_lwp_t holder;
    report_lwp_t absent_holder;                  /* one that is no thread of this process */
    enum holder_source holder_source;            /* how either is known */
    const struct report_frame *held_from;        /* where the holder took it */
    const struct report_frame *held_from_caller; /* of that, if it is an inlined wrapper */
    const struct report_frame *site;             /* the program's call that waits */
    int32_t readers; /* how many hold a read-write lock for reading; 0 if that is not known */
    enum barrier_place barrier;
    enum sharing sharing; /* whether another process can reach the awaited word */
    bool spinning;
    bool timed;
    bool checks_owner;    /* the lock refuses to be released by any thread but its holder */
    report_lwps_t awaits; /* from the diagnosis: the first threads that it is known to need */
    struct mpi_wait mpi;  /* for WAIT_MPI alone */
};

/* A lock that a thread's code has set, and not unset.  Other code may have unset it since. */
struct report_set_lock {
    enum wait_kind kind;
    uint64_t address;
    const struct report_frame *site;
};

struct report_loop {
    enum schedule schedule;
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

/* The memory that a thread may use as its stack, and where it is in it. */
struct report_stack {
    uint64_t start;
    uint64_t end;
    uint64_t pointer;                   /* where a signal struck, if one did */
    const struct report_frame *overrun; /* the frame that has stepped over its guard page */
    report_lwp_t victim;                /* the thread in whose stack `pointer` then lies */
};

enum role { ROLE_NONE, ROLE_INITIAL, ROLE_POOL_WORKER, ROLE_NESTED_WORKER };

enum progress {
    PROGRESS_UNKNOWN, /* fewer than two samples */
    PROGRESS_NONE,    /* in the same place, and it either waited or used no CPU */
    PROGRESS_BUSY,    /* in the same place, but it used the CPU */
    PROGRESS_MOVED    /* its stack, wait, task or loop changed */
};

struct report_thread {
    report_lwp_t lwp;
    const char *name;
    const char *helper; /* the library that started it for itself: "OpenBLAS" */
    bool calls_back;    /* and which may have it call a function of the program's later */
    enum role role;
    report_index_t runtime;
    report_index_t pool;
    report_index_t region; /* its innermost; serial code is a region of level 0 */
    report_index_t task;
    int32_t thread_num;
    int32_t place;
    enum thread_state state;
    bool blocked;
    bool unread;       /* it could not be stopped, or its registers could not be had */
    bool wait_unknown; /* it was read, and yet whether it waits could not be told */
    bool woke;         /* it was blocked, and a second look found that it had gone on */
    bool on_cpu;       /* it runs, or is ready to */
    bool in_handler;   /* of a signal */
    bool in_unloaded_code;
    bool frames_cut;          /* unwinding broke off, or met the limit */
    struct report_wait *wait; /* NULL for an idle worker too */
    const struct report_loop *loop;
    const struct report_stack *stack;         /* only after a fatal signal or an overrun */
    report_numbers_t cpus;                    /* ascending; threads may share one array */
    report_icvs_t icvs;                       /* those of its task that differ from its runtime's */
    LIST(const struct report_frame *) frames; /* its own, innermost first */
    const char *python_name;
    LIST(struct python_frame) python_frames; /* likewise */
    bool python_frames_cut;
    LIST(struct report_set_lock) set_locks; /* only if an awaited lock has no known holder */
    int32_t abandoned_regions; /* of those that it is in, how many it has left without ending */
    const struct report_frame
        *stays_in_loop; /* its frame in the one loop that all samples found it in */
    bool loop_has_no_exit;
    enum progress progress;
    int64_t cpu_ms; /* used between the first sample and the last */
    struct report_lateness *lateness;
    struct report_spinning *spinning;
};

struct report_region {
    uint64_t handle; /* the library's id */
    report_index_t runtime;
    report_index_t parent; /* comes earlier in the list */
    int32_t level;
    int32_t active_level;
    int32_t team_size;
    int32_t requested_size;
    report_lwps_t members;         /* by thread number; 0 for one that does not exist */
    report_numbers_t exited;       /* the numbers of members that ended without leaving it */
    report_numbers_t lost_in_fork; /* and of those that exist only in the parent process */
    int32_t arrived;               /* at the barrier inside it if any is there, else at its end */
    int32_t arrived_inner;
    int32_t arrived_end;
    int32_t queued_tasks;
    int32_t detached_tasks;
    bool in_transition;
    bool settled; /* all its members were read, and none is still joining or leaving */
    bool cancelled;
    bool abandoned;       /* its primary thread has left it without ending it */
    bool awaits_tasks;    /* all members are at a barrier, which only unfinished tasks hold */
    const char *function; /* the one that contains the construct */
    const char *file;     /* of the directive */
    uint32_t line;
    const struct report_frame *body;      /* the outlined function's entry */
    const struct report_frame *call_site; /* the call that started it */
    report_lwp_t primary;                 /* the thread that started it */
    report_index_t start_frame; /* in that thread's frames, the first outside the region */
};

/* Kept small: there may be millions. */
struct report_task {
    uint64_t handle;    /* the library's id */
    uint64_t taskgroup; /* and its id for the innermost one */
    /* The outlined function's entry.  Its `owner`, or else its `function`, and its file and line
       are the task's. */
    const struct report_frame *body;
    const struct report_frame *created_at;
    report_index_t region;
    report_index_t parent;
    report_lwp_t thread;
    int32_t priority;
    int32_t children; /* unfinished ones */
    uint8_t state;    /* enum task_state */
    bool is_explicit;
    bool undeferred;
    bool is_final;
};

struct report_dependence {
    report_index_t task; /* the list is in this order */
    report_index_t predecessor;
    uint64_t address;
    const char *name; /* of the variable; given for the first few only */
    bool is_in;
};

struct report_lock {
    enum wait_kind kind; /* these are as in a wait for it */
    const char *description;
    uint64_t address;
    const char *name;
    report_lwp_t holder;
    enum holder_source holder_source;
    const struct report_frame *held_from;
    int32_t depth; /* how many times its holder has set it */
};

/* A process that descends from this one, and uses OpenMP or MPI.  It was not stopped. */
struct report_descendant {
    int64_t pid;
    const char *program;
    bool has_openmp;
    bool seems_stuck; /* it was twice in the same waits, which nothing in sight could end */
};

enum suspension_kind {
    SUSPENSION_UNKNOWN,
    SUSPENSION_SIGNAL,
    SUSPENSION_TRACER,
    SUSPENSION_FREEZER
};

/* What keeps the whole process from running. */
struct report_suspension {
    enum suspension_kind kind;
    int32_t signal;
    report_lwp_t tracer;
    const char *cgroup; /* its directory */
};

struct report_finding {
    enum finding_kind kind;
    report_lwps_t threads;
    const char *message;       /* what is wrong, in whole sentences; never wrapped */
    report_strings_t evidence; /* a line each */
    const char *remedy;
};

struct report {
    int32_t facts; /* REPORT_FACTS when it was made; 0 if it has too few to be diagnosed */
    int64_t pid;
    const char *program;
    const char *host;
    int64_t rank;
    bool is_core;
    bool complete;
    bool torn;            /* read while it ran */
    bool unconfirmed;     /* it seemed to hang, and there was no second look */
    bool threads_missing; /* it may have threads that are not listed */
    report_strings_t warnings;
    int64_t time;    /* seconds since the epoch */
    double pause_ms; /* negative if it was not stopped */
    int32_t signal;  /* 0 for none */
    report_lwp_t signal_thread;
    report_lwp_t exit_thread; /* one that is ending the process, by exit or MPI_Abort */
    const char *exit_call;    /* which of the two */
    int32_t exit_status;      /* with which it does; 0 for none */
    bool has_fault_address;
    uint64_t fault_address;
    bool has_handlers;
    uint64_t handlers;   /* bit N - 1: the program catches signal N */
    int64_t stack_limit; /* RLIMIT_STACK in bytes, if finite */
    const struct report_suspension *suspension;
    int32_t samples;            /* 1 for a single look */
    double sampled_ms;          /* from the first sample to the last */
    int32_t active_samples;     /* those in which a region was active */
    int32_t last_active_sample; /* counted from 1 */

    /* It ran on and did not hang, so what suggested slowness could be measured, and one moment is
       not enough for a finding. */
    bool watched;
    struct report_load *load;
    struct report_load *shared_load; /* measured together with that of the job's other processes */
    LIST(struct report_contention) contention;

    const struct report_crash *crash;   /* with a fatal signal, or a fatal error of libgomp's */
    const struct report_limits *limits; /* of a live process on this machine */

    LIST(struct report_module) modules;
    LIST(struct report_runtime) runtimes;
    LIST(struct report_pool) pools;
    LIST(struct report_thread) threads; /* by ascending LWP */
    LIST(struct report_region) regions;
    LIST(struct report_task) tasks;
    LIST(struct report_dependence) dependences;
    LIST(struct report_lock) locks; /* held ones, with the agent, and then awaited ones */
    bool all_locks;                 /* every OpenMP lock that is held is among them */
    struct report_python *python;   /* NULL without CPython */
    struct report_mpi *mpi;         /* NULL without an MPI library */
    LIST(struct report_descendant) descendants; /* those that have no report of their own */

    /* The diagnosis. */
    enum verdict verdict;
    enum report_release release;
    const char *summary;    /* follows "DEADLOCK: ", so no capital and no full stop */
    report_strings_t notes; /* sentences that qualify the verdict */
    LIST(struct report_finding) findings;

    struct arena arena;
};

/* An empty report, with nothing known. */
struct report *report_new(void);
void report_free(struct report *report);

/* Memory that lives as long as `report`. */
#define report_alloc(report, count, size) arena_allocate(&(report)->arena, count, size)
#define report_copy(report, text) arena_copy(&(report)->arena, text)
#define report_format(report, ...) arena_format(&(report)->arena, __VA_ARGS__)
/* `text` lives as long as `report`, or is NULL and left out. */
void report_append(struct report *report, report_strings_t *list, const char *text);
/* Adds a warning, and makes the report partial. */
void report_warn(struct report *report, const char *sentence);

/* Each gives NULL if there is none. */
const struct report_thread *report_find_thread(const struct report *report, report_lwp_t lwp);
const struct report_thread *report_main_thread(const struct report *report);
const struct report_region *thread_region(const struct report *report,
                                          const struct report_thread *thread);
/* Who holds what it waits for, or whom it joins. */
const struct report_thread *thread_holder(const struct report *report,
                                          const struct report_thread *thread);
const struct report_icv *icv_find(const report_icvs_t *icvs, const char *name);

/* The number in force for `thread`, or for the whole runtime if that is NULL; else REPORT_NONE. */
int64_t report_icv_number(const struct report *report, report_index_t runtime,
                          const struct report_thread *thread, const char *name);

bool thread_in_team(const struct report *report, const struct report_thread *thread);
bool thread_in_explicit_task(const struct report *report, const struct report_thread *thread);
bool thread_crashed(const struct report *report, const struct report_thread *thread);

static inline bool thread_waits(const struct report_thread *thread, enum wait_kind kind)
{
    return thread->wait && thread->wait->kind == kind;
}

static inline bool thread_wait_has(const struct report_thread *thread, enum wait_trait trait)
{
    return thread->wait && wait_kind_has(thread->wait->kind, trait);
}

bool thread_at_barrier(const struct report_thread *thread, enum barrier_place place);
bool thread_waits_for_lock_in_handler(const struct report_thread *thread);
/* Whether it is blocked until its pool's owner starts another region. */
bool thread_is_docked(const struct report_thread *thread);
/* Whether it seems to be a worker whose libgomp has been unloaded. */
bool thread_is_stranded(const struct report *report, const struct report_thread *thread);

/* Both lists are ascending. */
bool cpus_lie_within(const report_numbers_t *inner, const report_numbers_t *outer);

bool report_has_active_region(const struct report *report);
/* Whether a thread or region that is not shown as OpenMP's might still be. */
bool report_may_miss_openmp(const struct report *report);

#endif
