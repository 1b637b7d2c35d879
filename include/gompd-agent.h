/* gompd's extensions that concern the agent, gompd-agent.so: events, serializing a region and
   held locks.  gompd.h includes this file, and its conventions apply.  Unless it says otherwise,
   a call gives ompd_rc_needs_state_tracking without the agent or under OMP_DEBUG=disabled.
   SPDX-License-Identifier: MIT */
#include "gompd.h"

#ifndef GOMPD_AGENT_H
#define GOMPD_AGENT_H

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Events ----

   While an event is on, the agent calls a function for it: gompd_event_NAME has
   `void gompd_bp_NAME(void)`.  The calls that change the target use write_memory, and give
   ompd_rc_device_write_error if it fails or is NULL, and ompd_rc_bad_input while frozen. */

typedef enum gompd_event {
    /* GCC emits one call for the barrier directive and for the end of a static loop or a single
       construct, so all three count as explicit.  "All entered" is raised on the last thread to
       arrive, if it is on for any member of the team. */
    gompd_event_explicit_barrier_enter = 1,
    gompd_event_explicit_barrier_all_entered = 2,
    gompd_event_explicit_barrier_exit = 3,
    /* The end of a region, of sections, or of a loop that libgomp schedules.  Only the primary
       thread exits the barrier that ends a region. */
    gompd_event_implicit_barrier_enter = 4,
    gompd_event_implicit_barrier_all_entered = 5,
    gompd_event_implicit_barrier_exit = 6,
    gompd_event_taskwait_enter = 7,
    gompd_event_taskwait_exit = 8,
    /* Begin is before the wait, enter after it, and exit after the construct. */
    gompd_event_ordered_begin = 9,
    gompd_event_ordered_enter = 10,
    gompd_event_ordered_exit = 11,
    gompd_event_critical_begin = 12,
    gompd_event_critical_enter = 13,
    gompd_event_critical_exit = 14,
    /* Only atomics that the hardware cannot do. */
    gompd_event_atomic_begin = 15,
    gompd_event_atomic_exit = 16,
    gompd_event_single_begin = 17, /* on the thread that runs the block */
    /* These three are not raised under GOMPD_AGENT_TASKS=off. */
    gompd_event_task_create = 18, /* once for a whole taskloop */
    gompd_event_task_start = 19,  /* explicit tasks only */
    gompd_event_task_finish = 20,
    gompd_event_thread_begin = 21,
    /* GCC compiles these inline, so they answer ompd_rc_unsupported. */
    gompd_event_single_end = 22,
    gompd_event_master_begin = 23,
    gompd_event_master_end = 24,
    gompd_event_flush = 25
} gompd_event_t;

/* `name` is NAME, a static string.  Needs no target.  Events are numbered from 1 without gaps;
   past the last this gives ompd_rc_bad_input. */
ompd_rc_t gompd_get_event_name(gompd_event_t event, const char **name);

/* The address of gompd_bp_NAME. */
ompd_rc_t gompd_get_event_breakpoint(ompd_address_space_handle_t *handle, gompd_event_t event,
                                     ompd_addr_t *address);

/* For one thread, or with `lwp` 0 for all, future ones too.  An event is raised if either switch
   is on; turning it off for all also turns it off for each. */
ompd_rc_t gompd_set_event(ompd_address_space_handle_t *handle, gompd_lwp_t lwp, gompd_event_t event,
                          int on);

typedef struct gompd_event_info {
    ompd_size_t size;
    ompd_word_t event;     /* gompd_event_t */
    ompd_addr_t object;    /* a task's function, or a named critical section's lock */
    ompd_addr_t call_site; /* return address of the program's call; for a task, its creation */
} gompd_event_info_t;

/* Unavailable unless the thread is in an event's function. */
ompd_rc_t gompd_get_event_info(ompd_address_space_handle_t *handle, gompd_lwp_t lwp,
                               gompd_event_info_t *info);

/* ---- Regions ---- */

/* The next region that the thread starts, or with `lwp` 0 that any thread starts, gets a team of
   one.  `on` 0 withdraws the request. */
ompd_rc_t gompd_serialize_next_region(ompd_address_space_handle_t *handle, gompd_lwp_t lwp, int on);

/* Whether workers wait until their primary thread has passed ompd_bp_parallel_begin.  On from the
   start under OMP_DEBUG=enabled, and in a program that a debugger started. */
ompd_rc_t gompd_set_hold_workers(ompd_address_space_handle_t *handle, int on);

typedef enum gompd_construct {
    gompd_construct_parallel = 1,
    gompd_construct_task = 2,
    gompd_construct_taskloop = 3,
    gompd_construct_teams = 4,
    gompd_construct_target = 5
} gompd_construct_t;

/* A function of libgomp that is given an outlined body to run. */
typedef struct gompd_entry_point {
    ompd_size_t size;
    const char *name;          /* static */
    ompd_word_t construct;     /* gompd_construct_t */
    ompd_word_t body_argument; /* counted from 0; all arguments up to it are integers or pointers */
} gompd_entry_point_t;

/* Counted from 0; unavailable past the last.  Needs no agent and no target.  An older libgomp
   lacks some of them. */
ompd_rc_t gompd_get_entry_point(ompd_size_t index, gompd_entry_point_t *entry);

/* ---- Locks ---- */

typedef struct gompd_lock_info {
    ompd_size_t size;
    ompd_word_t kind;    /* gompd_wait_lock, _nest_lock, _critical or _atomic */
    ompd_addr_t address; /* as in gompd_wait_info_t */
    gompd_lwp_t holder;
    ompd_addr_t held_from; /* return address of the call that took it */
    ompd_word_t depth;     /* how many times a nest lock is set; otherwise 1 */
} gompd_lock_info_t;

typedef int (*gompd_lock_visitor_t)(const gompd_lock_info_t *lock, void *data);

/* The locks and critical sections that have a known holder, each thread's in the order taken.
   ompd_rc_incomplete if a holder had to be withheld or was not recorded. */
ompd_rc_t gompd_for_each_held_lock(ompd_address_space_handle_t *handle, gompd_lock_visitor_t visit,
                                   void *data);

/* ---- The agent itself ---- */

typedef struct gompd_agent_info {
    ompd_size_t size;
    ompd_word_t version;      /* of its records */
    ompd_addr_t module_start; /* where it is loaded, so that a tool can hide its frames */
    ompd_addr_t module_end;
    ompd_word_t tasks_full;    /* some task constructs ran without a record */
    ompd_word_t locks_full;    /* some thread held more locks than were recorded */
    ompd_word_t records_tasks; /* 0 under GOMPD_AGENT_TASKS=off */
} gompd_agent_info_t;

ompd_rc_t gompd_get_agent_info(ompd_address_space_handle_t *handle, gompd_agent_info_t *info);

#ifdef __cplusplus
}
#endif

#endif
