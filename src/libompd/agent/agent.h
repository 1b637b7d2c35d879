/* What the agent has recorded about one runtime, decoded.

   Calls can bypass the agent (dlsym, RTLD_DEEPBIND, a full table), so a record counts only where
   libgomp's own memory agrees: the gompd_agent_find_* functions check that.  Call everything but
   open and close inside a hold. */
#ifndef GOMPD_LIBOMPD_AGENT_H
#define GOMPD_LIBOMPD_AGENT_H

#include "../query/map.h"
#include "../query/query.h"
#include "gompd-agent.h"

struct gompd_agent;

/* Sets `agent` to NULL without the agent, or under OMP_DEBUG=disabled. */
ompd_rc_t gompd_agent_open(struct gompd_target *target, struct gompd_agent **agent);
/* Accepts NULL. */
void gompd_agent_close(struct gompd_agent *agent);

/* Drops what was worked out about the stopped target.  Call it when the outermost hold ends;
   accepts NULL. */
void gompd_agent_forget(struct gompd_agent *agent);

ompd_rc_t gompd_agent_get_info(struct gompd_agent *agent, gompd_agent_info_t *info);

/* Whether OMP_DEBUG was "enabled". */
bool gompd_agent_debug_enabled(const struct gompd_agent *agent);

/* False under GOMPD_AGENT_TASKS=off. */
bool gompd_agent_records_tasks(const struct gompd_agent *agent);

/* Whether each target region on the host has had a record. */
bool gompd_agent_sees_every_target(struct gompd_agent *agent);

/* ---- Threads ---- */

/* How to report a body's two frame addresses. */
enum {
    GOMPD_AGENT_EXIT_FLAGS = ompt_frame_runtime | ompt_frame_cfa,
    GOMPD_AGENT_ENTER_FLAGS = ompt_frame_application | ompt_frame_stackaddress
};

/* The runtime call that a body is in. */
struct gompd_agent_call {
    bool active;
    ompt_state_t state; /* overhead for a call that does not wait, as a rule */
    /* With ompt_state_overhead, a wait that the call may or may not have reached: dependences
       when creating a task, the taskgroup of a taskloop. */
    gompd_wait_kind_t wait;
    gompd_barrier_kind_t barrier;
    ompd_addr_t address; /* of a lock or critical section; otherwise 0 */
    ompd_addr_t site;    /* 0 after a tail call from the body itself */
};

struct gompd_agent_region {
    gompd_id_t id; /* never reused; 0 for no region */
    ompd_addr_t function;
    ompd_addr_t site;
    ompd_word_t level;
    ompd_word_t requested_size;
    ompd_word_t team_size; /* 0 until the primary thread has joined the team */
};

enum gompd_agent_body_kind {
    GOMPD_BODY_THREAD, /* what the thread runs outside all others: serial code, or nothing */
    GOMPD_BODY_IMPLICIT,
    GOMPD_BODY_TASK,
    GOMPD_BODY_TEAMS, /* libgomp's level and task are those of the body beneath */
    GOMPD_BODY_TARGET /* libgomp's state starts afresh, and hides the bodies beneath */
};

struct gompd_agent_body {
    enum gompd_agent_body_kind kind;
    gompd_id_t id; /* never reused; 0 before an implicit task starts and after it returns */
    ompd_addr_t function;
    ompd_addr_t site;
    /* Whether the next two can be trusted: not if a jump may have left the body, or if tasks
       without records may lie on it. */
    bool has_frames;
    ompd_addr_t exit_frame;  /* 0 unless the function is running */
    ompd_addr_t enter_frame; /* 0 while it runs its own code */
    ompd_addr_t data;        /* a task's argument */
    ompd_addr_t creator_cfa; /* of the call beneath a task, if that call creates tasks */
    /* An implicit task stays in the chain while its thread is at the region's last barrier, on
       workers too, with `call` saying so. */
    struct gompd_agent_call call;
    /* Of an implicit task; or the league, or the target region.  A league between two of its
       teams has a body too, whose `id` is 0. */
    struct gompd_agent_region region;
    /* Of a body of level 0: the next such beneath it, or NULL. */
    const struct gompd_agent_body *outer_initial;
};

enum gompd_agent_phase {
    GOMPD_PHASE_NONE,
    /* libgomp is in the new team.  bodies[0] is the implicit task, which has not started; the
       current task is the encountering one. */
    GOMPD_PHASE_PARALLEL_BEGIN,
    /* libgomp has left the team and may have freed it, so its current task is the right one.
       The current region is `ending`, which libgomp's current region encloses. */
    GOMPD_PHASE_PARALLEL_END
};

struct gompd_agent_thread {
    bool known; /* it has used this runtime; set before ompd_bp_thread_begin */
    bool idle;  /* a worker whose last region has ended, and which has not begun another */
    enum gompd_agent_phase phase;
    struct gompd_agent_region ending;
    /* The loop or sections construct of the innermost implicit task, or of serial code. */
    bool has_loop;
    bool loop_is_unsigned;
    ompd_word_t loop_first;
    ompd_addr_t loop_site;
    /* Innermost first; the last is always GOMPD_BODY_THREAD. */
    struct gompd_agent_body *bodies;
    size_t count;

    /* For the gompd_agent_find_* functions; each gives an index of `bodies`. */
    struct gompd_map by_level;
    struct gompd_map by_data;
    size_t *created; /* tasks that lie on a creating call, in order */
    size_t created_count;
    bool created_ascend; /* in address, as they do on one stack */
};

/* One read. */
ompd_rc_t gompd_agent_knows(struct gompd_agent *agent, const struct gompd_native *native,
                            bool *known);

/* Works for threads that are not known, too.  Unavailable if a jump may have left the call that
   the thread was last in.  Release the result. */
ompd_rc_t gompd_agent_read_thread(struct gompd_agent *agent, const struct gompd_native *native,
                                  struct gompd_agent_thread *thread);
void gompd_agent_release_thread(struct gompd_agent_thread *thread);

/* The body of the thread's implicit task at libgomp's `level`, or of its initial task at level 0.
   NULL if there is no record.  A thread's state is that of bodies[0].call only if bodies[0] is
   what this or the next function gives for libgomp's current task.  The body after a task's is
   its scheduling task. */
const struct gompd_agent_body *gompd_agent_find_implicit(const struct gompd_agent_thread *thread,
                                                         ompd_word_t level);

/* The body of the explicit gomp_task at `task`, if this thread runs it; otherwise NULL.
   `fn_data` is that member of a deferred task, and 0 for an undeferred one. */
const struct gompd_agent_body *gompd_agent_find_task(const struct gompd_agent_thread *thread,
                                                     ompd_addr_t task, ompd_addr_t fn_data);

/* ---- Tasks ---- */

/* What the `fn` of a gomp_task or gomp_target_task stands for.  If it is not one of the agent's
   thunks, `function` is `fn` and `site` is 0. */
ompd_rc_t gompd_agent_unwrap(struct gompd_agent *agent, ompd_addr_t fn, ompd_addr_t *function,
                             ompd_addr_t *site);

/* ---- Locks ---- */

/* `address` is the user's variable or the awaited word.  Unavailable if the lock is free, or if
   the records do not prove one holder. */
ompd_rc_t gompd_agent_find_holder(struct gompd_agent *agent, ompd_addr_t address,
                                  gompd_lock_info_t *lock);
ompd_rc_t gompd_agent_for_each_lock(struct gompd_agent *agent, gompd_lock_visitor_t visit,
                                    void *data);

/* ---- Control.  An `lwp` of 0 is every thread.  Nothing may be read after these in one hold.
   ---- */

/* `bit` is a gompd_event_t. */
ompd_rc_t gompd_agent_set_event(struct gompd_agent *agent, gompd_lwp_t lwp, unsigned bit, bool on);
ompd_rc_t gompd_agent_serialize(struct gompd_agent *agent, gompd_lwp_t lwp, bool on);
ompd_rc_t gompd_agent_hold_workers(struct gompd_agent *agent, bool on);

ompd_rc_t gompd_agent_get_event(struct gompd_agent *agent, gompd_lwp_t lwp,
                                gompd_event_info_t *info);

#endif
