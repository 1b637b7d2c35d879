/* gompd's extensions to OMPD: listing, queued work, loops and waits.

   Every struct starts with its size.  Whoever declares one zeroes it and sets `size`; the other
   side fills no more than that, so structs can grow.  An address or LWP of 0, or a number of
   GOMPD_UNKNOWN, means "not known".  Enumerations can gain values.
   SPDX-License-Identifier: MIT */
#ifndef GOMPD_H
#define GOMPD_H

#include "omp-tools.h"
#include "ompd-types.h"

#ifdef __cplusplus
extern "C" {
#endif

#define GOMPD_UNKNOWN (-1)

typedef uint64_t gompd_lwp_t;
typedef uint64_t gompd_id_t;

/* ---- Optional callbacks ---- */

#define GOMPD_REGISTER_COUNT 64
#define GOMPD_NO_SYSCALL (-2)

/* On ppc64le, for a thread whose system call the stop has interrupted, give orig_gpr3 as register
   3; otherwise its wait is withheld. */
typedef struct gompd_registers {
    ompd_size_t size;
    ompd_addr_t pc;
    ompd_word_t syscall; /* the kernel's record (orig_rax), GOMPD_NO_SYSCALL or GOMPD_UNKNOWN */
    uint64_t known;      /* bit N: value[N] is set */
    uint64_t value[GOMPD_REGISTER_COUNT]; /* by DWARF number; x86-64's rflags is 49 */
} gompd_registers_t;

#define GOMPD_FRAME_INTERRUPTED 1u /* pc is not a return address: a signal stopped this frame */

/* A machine frame.  Inlined functions and deduced tail calls are not frames. */
typedef struct gompd_frame {
    ompd_size_t size;
    ompd_addr_t pc; /* in outer frames, the return address */
    ompd_addr_t sp; /* in outer frames, the CFA of the frame within */
    uint64_t flags;
} gompd_frame_t;

#define GOMPD_NAME_SIZE 512

typedef struct gompd_symbol {
    ompd_size_t size;
    ompd_addr_t module_start; /* the loaded file that holds the address, its .bss included */
    ompd_addr_t module_end;
    ompd_addr_t start;          /* 0 unless a symbol's extent covers the address */
    char name[GOMPD_NAME_SIZE]; /* as in the symbol table; a longer one keeps its end */
} gompd_symbol_t;

/* Any callback may be NULL.  Each gives ompd_rc_unavailable for what does not exist. */
typedef struct gompd_tool_callbacks {
    ompd_size_t size;
    ompd_rc_t (*get_registers)(ompd_address_space_context_t *context, gompd_lwp_t lwp,
                               gompd_registers_t *registers);
    /* Index 0 is the innermost.  Unavailable past the outermost; ompd_rc_error where unwinding
     * broke off. */
    ompd_rc_t (*get_frame)(ompd_address_space_context_t *context, gompd_lwp_t lwp,
                           ompd_size_t index, gompd_frame_t *frame);
    /* Code or data.  Unavailable outside every loaded file. */
    ompd_rc_t (*get_symbol)(ompd_address_space_context_t *context, ompd_addr_t address,
                            gompd_symbol_t *symbol);
    /* From the debug information of the loaded file that holds `module_address`.  `type` is a
       struct's tag or a typedef; `member` may lie in an unnamed struct or union within it.  A
       flexible array's size is 0. */
    ompd_rc_t (*get_type_size)(ompd_address_space_context_t *context, ompd_addr_t module_address,
                               const char *type, ompd_size_t *size);
    ompd_rc_t (*get_member)(ompd_address_space_context_t *context, ompd_addr_t module_address,
                            const char *type, const char *member, ompd_size_t *offset,
                            ompd_size_t *size);
    /* A register that calls preserve, by DWARF number, as it is in frame `index`.  libgomp often
           keeps a body's address in one, which outlasts the body's tail calls. */
    ompd_rc_t (*get_frame_register)(ompd_address_space_context_t *context, gompd_lwp_t lwp,
                                    ompd_size_t index, ompd_word_t number, uint64_t *value);
} gompd_tool_callbacks_t;

/* Call after ompd_initialize, which forgets them, and before making address spaces.  The table
   is copied; NULL removes it. */
ompd_rc_t gompd_set_tool_callbacks(const gompd_tool_callbacks_t *callbacks);

/* ---- Runtimes ---- */

/* Like ompd_process_initialize, for the copy of libgomp in `module`, which is passed to
   symbol_addr_lookup as the file name. */
ompd_rc_t gompd_process_initialize_module(ompd_address_space_context_t *context, const char *module,
                                          ompd_address_space_handle_t **handle);

/* One sentence on why initializing is refused, and what would help; the tool frees it.
   Unavailable if it is not refused.  `module` may be NULL. */
ompd_rc_t gompd_explain_incompatible(ompd_address_space_context_t *context, const char *module,
                                     const char **sentence);

typedef enum gompd_layout_source {
    gompd_layout_table = 1,
    gompd_layout_types = 2,
    gompd_layout_symbols = 3
} gompd_layout_source_t;

typedef struct gompd_runtime_info {
    ompd_size_t size;
    ompd_word_t gcc_major;
    ompd_word_t layout_source; /* gompd_layout_source_t */
    ompd_word_t has_agent;
    ompd_addr_t address;      /* an address in this libgomp's code */
    const char *architecture; /* static */
    const char *warning;      /* a sentence that lives as long as the handle, or NULL */
} gompd_runtime_info_t;

ompd_rc_t gompd_get_runtime_info(ompd_address_space_handle_t *handle, gompd_runtime_info_t *info);

/* Whether `pc` is libgomp's own code.  Needs get_symbol. */
ompd_rc_t gompd_is_runtime_code(ompd_address_space_handle_t *handle, ompd_addr_t pc,
                                int *is_runtime);

/* From freeze to thaw the tool promises that the target neither runs nor is written to, and the
   library keeps what it reads.  Pairs nest. */
ompd_rc_t gompd_freeze(ompd_address_space_handle_t *handle);
ompd_rc_t gompd_thaw(ompd_address_space_handle_t *handle);

/* ---- Threads ---- */

typedef enum gompd_role {
    gompd_role_initial = 1,     /* runs serial code and starts outermost regions */
    gompd_role_pool_worker = 2, /* kept between outermost regions */
    gompd_role_nested_worker = 3
} gompd_role_t;

typedef struct gompd_thread_info {
    ompd_size_t size;
    gompd_lwp_t lwp;
    ompd_addr_t pthread;
    ompd_word_t role;        /* gompd_role_t */
    ompd_word_t used_openmp; /* 0 for a main thread of which libgomp has no record */
    ompd_word_t idle;
    gompd_id_t pool;
    gompd_id_t region; /* its innermost; this and the next three are not known when idle */
    gompd_id_t task;
    ompd_word_t level;
    ompd_word_t thread_num;
    ompd_word_t place; /* omp_get_place_num */
    /* How many of the regions that libgomp has it in it is proven to have left without ending them,
       as by longjmp.  Needs get_frame. */
    ompd_word_t abandoned_regions;
} gompd_thread_info_t;

ompd_rc_t gompd_get_thread_info(ompd_thread_handle_t *thread, gompd_thread_info_t *info);

/* The number, in `region`, of the thread or of its ancestor there.  Unavailable if the region
   does not enclose it. */
ompd_rc_t gompd_get_thread_num_in(ompd_thread_handle_t *thread, ompd_parallel_handle_t *region,
                                  ompd_word_t *thread_num);

typedef struct gompd_pool_info {
    ompd_size_t size;
    gompd_id_t id;
    gompd_lwp_t owner;
    ompd_word_t workers; /* by libgomp's count, which a fork does not correct */
    ompd_word_t docked;
    ompd_word_t exited; /* of its workers and its owner, those that ended without leaving it */
    ompd_word_t lost_in_fork;   /* and those that exist only in the parent process */
    ompd_word_t cause_in_doubt; /* some are counted, and shown as members, by the likelier cause */
} gompd_pool_info_t;

/* ---- Waits ---- */

typedef enum gompd_wait_kind {
    gompd_wait_none = 0,
    gompd_wait_foreign = 1,     /* a futex outside this libgomp: a pthread mutex, a join */
    gompd_wait_barrier = 2,     /* the team's barrier */
    gompd_wait_team_change = 3, /* for a team to form or to disband */
    gompd_wait_dock = 4,        /* an idle worker, for the next region */
    gompd_wait_taskwait = 5,
    gompd_wait_dependences = 6, /* taskwait with depend, or before an undeferred task */
    gompd_wait_taskgroup = 7,
    gompd_wait_event = 8, /* for the event of an undeferred, detached task */
    gompd_wait_ordered = 9,
    gompd_wait_doacross = 10,
    gompd_wait_critical = 11,
    gompd_wait_atomic = 12,
    gompd_wait_lock = 13,
    gompd_wait_nest_lock = 14,
    gompd_wait_internal = 15 /* one of libgomp's own locks */
} gompd_wait_kind_t;

typedef enum gompd_barrier_kind {
    gompd_barrier_unknown = 0,
    gompd_barrier_region_end = 1,
    gompd_barrier_inner = 2,     /* one of the next two */
    gompd_barrier_workshare = 3, /* the end of a loop, sections or single that libgomp runs */
    gompd_barrier_call = 4 /* a barrier directive, or the end of a static loop or single: GCC emits
                              one call for all */
} gompd_barrier_kind_t;

typedef struct gompd_wait_info {
    ompd_size_t size;
    ompd_word_t kind;    /* gompd_wait_kind_t */
    ompd_word_t state;   /* ompt_state_t, as from ompd_get_state */
    ompd_word_t barrier; /* gompd_barrier_kind_t */
    ompd_word_t blocked; /* 1: it cannot go on until another thread changes the word */
    ompd_word_t spinning;
    ompd_word_t timed;
    ompd_addr_t address;   /* the awaited word; for a lock, the user's variable */
    ompd_word_t value;     /* what the word holds */
    ompd_addr_t call_site; /* return address of the program's call that waits */
    gompd_lwp_t holder;    /* of the lock, critical section or ordered turn */
    ompd_addr_t held_from; /* return address of the call that took it; needs the agent */
    ompd_word_t futex_op;  /* when asleep: the futex command, without its flags */
    ompd_word_t is_shared; /* another process could wake it */
} gompd_wait_info_t;

/* Takes an LWP, since any thread can wait for a lock.  Needs get_registers or the agent, else
   gives ompd_rc_needs_state_tracking.  `blocked` needs get_registers. */
ompd_rc_t gompd_get_wait(ompd_address_space_handle_t *handle, gompd_lwp_t lwp,
                         gompd_wait_info_t *info);

/* For a process in which no libgomp can be read: the kind is gompd_wait_foreign for any futex wait,
   and else gompd_wait_none.  `architecture` is a name as in gompd_runtime_info_t.  Needs
   get_registers. */
ompd_rc_t gompd_get_futex_wait(ompd_address_space_context_t *context, const char *architecture,
                               gompd_lwp_t lwp, gompd_wait_info_t *info);

/* ---- Regions ---- */

typedef struct gompd_region_info {
    ompd_size_t size;
    /* May be reused once the region has ended.  A league or target region on the host has the id
       of its thread's serial code, and a `unique_id` of its own. */
    gompd_id_t id;
    gompd_id_t unique_id; /* never reused; needs the agent */
    gompd_id_t parent;
    gompd_id_t pool;
    ompd_word_t level; /* 0 is serial code */
    ompd_word_t active_level;
    ompd_word_t team_size;
    ompd_word_t requested_size; /* the num_threads clause, 0 without one; needs the agent */
    ompd_word_t in_transition;  /* forming or disbanding: its counts prove nothing */
    ompd_word_t arrived_inner;  /* at a barrier inside the region */
    ompd_word_t arrived_end;    /* at the barrier that ends it */
    ompd_word_t awaits_tasks;   /* all have arrived, and only tasks hold the barrier */
    ompd_word_t cancelled;
    ompd_word_t workshare_cancelled;
    ompd_word_t tasks_unfinished; /* deferred ones that no dependence holds */
    ompd_word_t tasks_queued;
    ompd_word_t tasks_detached;
    ompd_addr_t function;    /* the outlined body */
    ompd_addr_t call_site;   /* return address of the call that started it */
    gompd_lwp_t primary;     /* the thread that started it */
    ompd_word_t start_frame; /* index, on that thread, of the first frame of the program's outside
                                the region */
    ompd_word_t abandoned;   /* that thread is proven to have left it without ending it */
    /* How many barriers the team has passed, modulo 2^29.  The count goes on in an outermost region
       whose team is as large as the last one's, so only differences have a meaning. */
    ompd_word_t barriers_passed;
} gompd_region_info_t;

ompd_rc_t gompd_get_region_info(ompd_parallel_handle_t *region, gompd_region_info_t *info);
/* The same for a sampler, in a time that does not grow with the team: of its members it reads only
   the primary and the one numbered `thread_num`.  `in_transition` is not known, and `function` only
   if one of those two shows it. */
ompd_rc_t gompd_get_region_outline(ompd_parallel_handle_t *region, ompd_word_t thread_num,
                                   gompd_region_info_t *info);
ompd_rc_t gompd_get_region_by_id(ompd_address_space_handle_t *handle, gompd_id_t id,
                                 ompd_parallel_handle_t **region);

typedef enum gompd_presence {
    gompd_member_present = 1,
    gompd_member_pending = 2,     /* not started yet, or already released */
    gompd_member_exited = 3,      /* its thread ended without leaving the team or pool */
    gompd_member_lost_in_fork = 4 /* its thread exists only in the parent process */
} gompd_presence_t;

typedef struct gompd_member_info {
    ompd_size_t size;
    ompd_word_t thread_num;
    ompd_word_t presence; /* gompd_presence_t */
    gompd_lwp_t lwp;
} gompd_member_info_t;

/* ---- Tasks ---- */

typedef enum gompd_task_kind {
    gompd_task_initial = 1,
    gompd_task_implicit = 2,
    gompd_task_undeferred = 3,
    gompd_task_deferred = 4
} gompd_task_kind_t;

typedef enum gompd_task_state {
    gompd_task_running = 1,   /* its thread's current task, which may be waiting */
    gompd_task_suspended = 2, /* beneath another task */
    gompd_task_queued = 3,
    gompd_task_blocked = 4,  /* on dependences */
    gompd_task_detached = 5, /* its body has run; its event is not fulfilled */
    gompd_task_offloaded = 6 /* running on a device */
} gompd_task_state_t;

typedef struct gompd_task_info {
    ompd_size_t size;
    gompd_id_t id;        /* may be reused once the task has ended */
    gompd_id_t unique_id; /* never reused; needs the agent */
    gompd_id_t region;
    gompd_id_t parent; /* 0 also when the parent has ended */
    gompd_id_t taskgroup;
    ompd_word_t kind;  /* gompd_task_kind_t */
    ompd_word_t state; /* gompd_task_state_t */
    gompd_lwp_t thread;
    ompd_word_t thread_num;
    ompd_word_t is_final;
    ompd_word_t priority;
    ompd_word_t children;      /* unfinished ones, blocked ones too */
    ompd_word_t predecessors;  /* unfinished tasks that hold it */
    ompd_addr_t function;      /* for `taskwait depend nowait`, GOMP_taskwait_depend_nowait */
    ompd_addr_t creation_site; /* a return address; needs the agent */
} gompd_task_info_t;

ompd_rc_t gompd_get_task_info(ompd_task_handle_t *task, gompd_task_info_t *info);
ompd_rc_t gompd_get_task_by_id(ompd_address_space_handle_t *handle, gompd_id_t id,
                               ompd_task_handle_t **task);

typedef struct gompd_dependence_info {
    ompd_size_t size;
    gompd_id_t predecessor; /* the unfinished task that holds this one */
    ompd_addr_t address;    /* an item in both tasks' depend clauses */
    ompd_word_t is_in;      /* this task only reads it */
} gompd_dependence_info_t;

/* ---- Loops and sections ---- */

typedef enum gompd_schedule {
    gompd_schedule_static = 1,
    gompd_schedule_dynamic = 2,
    gompd_schedule_guided = 3
} gompd_schedule_t;

/* Bounds hold the index's bits: read them as uint64_t when `is_unsigned` is 1. */
typedef struct gompd_loop_info {
    ompd_size_t size;
    gompd_id_t id;
    ompd_word_t is_sections; /* libgomp runs sections as a dynamic loop from 1 */
    ompd_word_t schedule;    /* gompd_schedule_t */
    ompd_word_t chunk;       /* iterations; 0 for one block a thread */
    ompd_word_t ordered;     /* 1 for ordered regions, 2 for doacross */
    ompd_word_t is_unsigned;
    ompd_word_t has_first; /* under a static schedule, or with the agent */
    ompd_word_t first;
    ompd_word_t has_next; /* not under a static schedule */
    ompd_word_t next;     /* the first index not handed out; `end` once all are */
    ompd_word_t end;      /* exclusive */
    ompd_word_t step;
    ompd_addr_t creation_site; /* a return address; needs the agent */
} gompd_loop_info_t;

/* Unavailable unless the thread is known to be in, or at the closing barrier of, a loop or
   sections construct that libgomp runs. */
ompd_rc_t gompd_get_loop_info(ompd_thread_handle_t *thread, gompd_loop_info_t *info);

/* ---- Iterators ----

   A visitor returns 0 to go on, and anything else to stop, which is not an error.  It may call
   the library.  What it is given lasts until it returns: copy a handle to keep it.  An iterator
   that had to pass over damage, or met a limit, visits the rest and gives ompd_rc_incomplete. */

typedef int (*gompd_thread_visitor_t)(ompd_thread_handle_t *thread, void *data);
typedef int (*gompd_pool_visitor_t)(const gompd_pool_info_t *pool, void *data);
typedef int (*gompd_region_visitor_t)(ompd_parallel_handle_t *region, void *data);
/* `thread` is NULL unless the member is present. */
typedef int (*gompd_member_visitor_t)(const gompd_member_info_t *member,
                                      ompd_thread_handle_t *thread, void *data);
typedef int (*gompd_task_visitor_t)(ompd_task_handle_t *task, void *data);
typedef int (*gompd_dependence_visitor_t)(const gompd_dependence_info_t *dependence, void *data);

ompd_rc_t gompd_for_each_thread(ompd_address_space_handle_t *handle, gompd_thread_visitor_t visit,
                                void *data);
ompd_rc_t gompd_for_each_pool(ompd_address_space_handle_t *handle, gompd_pool_visitor_t visit,
                              void *data);
/* Active regions, those of level 0 too; a parent comes before its children. */
ompd_rc_t gompd_for_each_region(ompd_address_space_handle_t *handle, gompd_region_visitor_t visit,
                                void *data);
ompd_rc_t gompd_for_each_member(ompd_parallel_handle_t *region, gompd_member_visitor_t visit,
                                void *data);
/* Running and suspended tasks, implicit ones too. */
ompd_rc_t gompd_for_each_running_task(ompd_parallel_handle_t *region, gompd_task_visitor_t visit,
                                      void *data);
/* Queued, blocked, detached and offloaded tasks. */
ompd_rc_t gompd_for_each_pending_task(ompd_parallel_handle_t *region, gompd_task_visitor_t visit,
                                      void *data);
/* What holds a blocked task.  Freeze first when asking about many. */
ompd_rc_t gompd_for_each_dependence(ompd_task_handle_t *task, gompd_dependence_visitor_t visit,
                                    void *data);

ompd_rc_t gompd_copy_thread_handle(ompd_thread_handle_t *thread, ompd_thread_handle_t **copy);
ompd_rc_t gompd_copy_parallel_handle(ompd_parallel_handle_t *region, ompd_parallel_handle_t **copy);
ompd_rc_t gompd_copy_task_handle(ompd_task_handle_t *task, ompd_task_handle_t **copy);

#ifdef __cplusplus
}
#endif

#include "gompd-agent.h"

#endif
