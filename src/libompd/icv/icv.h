/* Internal control variables: which there are, and what they hold.  docs/icvs.md lists them. */
#ifndef GOMPD_ICV_ICV_H
#define GOMPD_ICV_ICV_H

#include "../runtime/initial_team.h"
#include "names.h"
#include "text.h"

/* Tools rely on these numbers.  LLVM's plugin fixes the first thirty, and fails on any other ICV
   that has no integer form. */
enum gompd_icv_id {
    ICV_DYN = 1,
    ICV_RUN_SCHED,
    ICV_STACKSIZE,
    ICV_CANCEL,
    ICV_MAX_TASK_PRIORITY,
    ICV_DEBUG,
    ICV_NTHREADS,
    ICV_DISPLAY_AFFINITY,
    ICV_AFFINITY_FORMAT,
    ICV_DEFAULT_DEVICE,
    ICV_TOOL,
    ICV_TOOL_LIBRARIES,
    ICV_TOOL_VERBOSE_INIT,
    ICV_LEVELS,
    ICV_ACTIVE_LEVELS,
    ICV_THREAD_LIMIT,
    ICV_MAX_ACTIVE_LEVELS,
    ICV_BIND,
    ICV_NUM_PROCS,
    ICV_OMPD_NUM_PROCS,
    ICV_THREAD_NUM,
    ICV_OMPD_THREAD_NUM,
    ICV_FINAL_TASK,
    ICV_OMPD_FINAL,
    ICV_OMPD_FINAL_TASK,
    ICV_IMPLICIT_TASK,
    ICV_OMPD_IMPLICIT,
    ICV_OMPD_IMPLICIT_TASK,
    ICV_TEAM_SIZE,
    ICV_OMPD_TEAM_SIZE,
    ICV_EXPLICIT_TASK,
    ICV_WAIT_POLICY,
    ICV_TARGET_OFFLOAD,
    ICV_DEF_ALLOCATOR,
    ICV_NTEAMS,
    ICV_TEAMS_THREAD_LIMIT,
    ICV_NEST,
    ICV_GOMP_SPIN_COUNT,
    ICV_GOMP_THROTTLED_SPIN_COUNT,
    ICV_GOMP_MANAGED_THREADS,
    ICV_GOMP_CHUNK_SIZE,
    ICV_GOMP_AFFINITY_FORMAT_LENGTH,
    ICV_GOMP_DEBUG,
    ICV_DEF_SCHED,
    ICV_PLACE_PARTITION,
    ICV_TEAM_NUM,
    ICV_LEAGUE_SIZE,
    ICV_TEAM_GENERATOR,
    ICV_DEVICE_NUM,
    ICV_NUM_DEVICES,
    ICV_AVAILABLE_DEVICES,
    ICV_PLACE_ASSIGNMENT,
    ICV_STRUCTURED_THREAD_LIMIT,
    ICV_FREE_AGENT,
    ICV_FREE_AGENT_THREAD_LIMIT,
    ICV_END
};

/* Whose ICV is meant.  With no thread, region or task, it is the value that threads start with. */
struct gompd_icv_owner {
    struct gompd_space *space;
    const struct gompd_thread *thread; /* an active one */
    const struct gompd_region *region; /* also set with a task */
    const struct gompd_task *task;
    struct gompd_initial_team initial; /* of a region or task of level 0 */
};

struct gompd_icv {
    const char *name;
    ompd_scope_t scope;
    /* NULL if it is no integer.  A list gives its first item and ompd_rc_incomplete. */
    ompd_rc_t (*number)(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                        ompd_word_t *value);
    /* NULL if its text is its number, or that number's name. */
    ompd_rc_t (*text)(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                      struct gompd_text *text);
    const struct gompd_name *names;
    const char *constant;
    int source;   /* for those functions: a field, a global, a setting or a value */
    int since;    /* the first GCC release that has it */
    bool probe;   /* outside address-space scope, too, a target may not show it */
    bool is_list; /* so ompd_rc_incomplete is an answer */
    bool of_task; /* the standard gives it a task's scope, which works too */
    /* It is enumerated although it may be withheld, except to a tool for OpenMP 5.0. */
    bool is_occasional;
};

/* NULL for an unknown id. */
const struct gompd_icv *gompd_icv_find(ompd_icv_id_t id);
/* The lowest id above `id` whose ICV this target shows, or ICV_END. */
ompd_rc_t gompd_icv_next(struct gompd_space *space, ompd_icv_id_t id, ompd_icv_id_t *next);

ompd_rc_t gompd_icv_number(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                           ompd_word_t *value);
/* Appends to `text`. */
ompd_rc_t gompd_icv_text(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                         struct gompd_text *text);

#endif
