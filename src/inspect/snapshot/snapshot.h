/* One look at the target: the library's answers, and the report made from them.

   A snapshot's runtimes, threads, regions and tasks have the same indexes as the report's.  LWPs
   within the library's structs are those that the target knows: see snapshot_thread.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SNAPSHOT_SNAPSHOT_H
#define INSPECT_SNAPSHOT_SNAPSHOT_H

#include "session.h"

/* A thread may be known to several runtimes, and is shown in the one that has most use for it.
   These go from the least use to the most. */
enum use { USE_NONE, USE_BYSTANDER, USE_SERIAL, USE_WORKER, USE_TEAM, USE_TEAM_WAIT };

struct seen_thread {
    uint64_t lwp;
    gompd_lwp_t inner_lwp;
    bool not_stopped;
    bool asleep; /* known only at a tick */
    bool has_registers;
    ompd_addr_t pc;
    ompd_word_t syscall;
    ompd_addr_t start_routine; /* read only for threads that are not OpenMP's */

    report_index_t runtime;
    enum use use;
    bool in_target; /* libgomp has put its state aside: only its team knows it */
    gompd_thread_info_t info;
    ompd_word_t state;
    report_index_t region;
    bool has_loop;
    gompd_loop_info_t loop;
    bool has_wait; /* the library could tell whether it waits */
    gompd_wait_info_t wait;

    ompd_addr_t sp;                   /* where a signal struck, if one did */
    ompd_addr_t outer_sp;             /* of the outermost frame, if there are several */
    inspect_thread_details_t details; /* without its pointers */
    bool kept_waking;                 /* on a semaphore or futex, since the last sample */
    uint64_t hidden_frames;           /* bit N: machine frame N is left out of the report */
};

struct seen_region {
    report_index_t runtime;
    report_index_t parent;
    gompd_region_info_t info;
    VECTOR(gompd_member_info_t) members;
    bool members_complete;
};

/* What the report's task cannot hold until ids are indexes and addresses are frames. */
struct task_links {
    gompd_id_t parent;
    ompd_addr_t function;
    ompd_addr_t creation_site;
};

struct seen_dependence {
    gompd_id_t predecessor;
    ompd_addr_t address;
    report_index_t task;
    bool is_in;
};

struct seen_pool {
    report_index_t runtime;
    gompd_pool_info_t info;
};

struct icv_key {
    const char *name;
    ompd_icv_id_t id;
    ompd_scope_t scope;
};

struct seen_runtime {
    struct map region_by_id;
    struct map task_by_id;
    gompd_lwp_t bystander; /* a main thread that has not used this runtime */
    VECTOR(struct icv_key) task_icvs;
    gompd_agent_info_t agent;
    unsigned warned; /* a bit for each part of it whose damage has been warned of */
};

struct snapshot {
    struct session *session;
    struct report *report;
    bool is_copying;       /* between the host's stop and resume */
    uint64_t our_handlers; /* the signals that are caught by what gompd has preloaded */
    bool is_probe;         /* it takes no frames, names or pending tasks */
    bool is_tick;          /* a profile's: only some threads, and what tells their activity */

    size_t max_pending; /* tasks to read of each region */

    VECTOR(struct seen_thread) threads; /* by LWP; none is added after the stop */
    struct map thread_by_lwp;
    struct seen_runtime *runtimes;
    VECTOR(struct seen_pool) pools;
    VECTOR(struct seen_region) regions;
    /* The report comes to own these items.  Until then, `parent` is an index in `task_links`. */
    VECTOR(struct report_task) tasks;
    VECTOR(struct task_links) task_links;
    VECTOR(struct seen_dependence) dependences;
    VECTOR(gompd_lock_info_t) held_locks;
};

/* Reads one thing outside libgomp.  inspect.c lists them. */
struct inspect_reader {
    /* While the target is stopped: reads the memory that `describe` will want, which the host then
       keeps.  It must be quick, and has no frames or names. */
    void (*copy)(const struct snapshot *snapshot);
    /* Adds to the report, whose threads have their frames and waits by then. */
    void (*describe)(const struct snapshot *snapshot);
};

void snapshot_init(struct snapshot *snapshot, struct session *session, bool is_probe);
/* Gives the report, which the caller frees. */
struct report *snapshot_finish(struct snapshot *snapshot);

/* Between these, the library takes the target to be stopped, and reads nothing twice. */
void snapshot_freeze(const struct snapshot *snapshot);
void snapshot_thaw(const struct snapshot *snapshot);

/* A further stop, in which registers and waits can be read anew.  If it succeeds, the second is
   due, with the same `how`; that adds the pause to the report's. */
bool snapshot_stop_again(const struct snapshot *snapshot, inspect_stop_t how);
void snapshot_resume_again(const struct snapshot *snapshot, inspect_stop_t how);

/* By the LWP that the target knows; NULL if there is no such thread. */
struct seen_thread *snapshot_thread(const struct snapshot *snapshot, gompd_lwp_t inner_lwp);
/* The LWP that the host knows for it, or 0. */
report_lwp_t snapshot_lwp(const struct snapshot *snapshot, gompd_lwp_t inner_lwp);
struct report_thread *reported_thread(const struct snapshot *snapshot,
                                      const struct seen_thread *thread);
struct seen_thread *snapshot_seen(const struct snapshot *snapshot,
                                  const struct report_thread *thread);
/* As they are now.  False, with all zeroes, if the thread has ended. */
bool snapshot_details_now(const struct snapshot *snapshot, const struct seen_thread *thread,
                          inspect_thread_details_t *details);
/* Whether it waits in libgomp for something other than the next region. */
bool seen_in_openmp_wait(const struct seen_thread *thread);
/* Sets the holder of the report's wait, from an LWP that the target knows, or 0. */
void snapshot_set_holder(const struct snapshot *snapshot, struct report_wait *wait,
                         gompd_lwp_t inner_lwp);
/* False if no mapping holds `address`, or if the host cannot tell. */
bool snapshot_mapping(const struct snapshot *snapshot, ompd_addr_t address,
                      inspect_mapping_t *mapping);

#endif
