/* Tasks: what they are, and who generated them. */
#ifndef GOMPD_RUNTIME_TASK_H
#define GOMPD_RUNTIME_TASK_H

#include "region.h"

struct gompd_task {
    struct gompd_region region;
    gompd_task_kind_t kind;
    ompd_addr_t address; /* 0 for an initial task, whose record comes and goes */
    /* An explicit task's parent and a deferred one's function, to notice a reused address. */
    ompd_addr_t parent;
    ompd_addr_t fn;
    ompd_addr_t implicit; /* of a thread's current task: that thread's implicit one; otherwise 0 */
};

/* An initial task takes an address within its thread's record, which no task can have. */
static inline gompd_id_t gompd_task_id(const struct gompd_task *task)
{
    return task->address ? task->address : task->region.primary + 1;
}

static inline bool gompd_task_is_explicit(const struct gompd_task *task)
{
    return task->kind == gompd_task_undeferred || task->kind == gompd_task_deferred;
}

/* The task of `region` whose record is at `address`; 0 stands for an initial task. */
ompd_rc_t gompd_task_at(struct gompd_space *space, const struct gompd_region *region,
                        ompd_addr_t address, struct gompd_task *task);
/* The implicit task of a member, or the initial task at level 0. */
struct gompd_task gompd_implicit_task(const struct gompd_space *space,
                                      const struct gompd_region *region, uint64_t number);
/* The thread number of an implicit or initial task. */
uint64_t gompd_task_number(const struct gompd_space *space, const struct gompd_task *task);
/* Unavailable for a primary thread's implicit task, which becomes current before it is
   initialized, until it is. */
ompd_rc_t gompd_task_check_begun(struct gompd_space *space, const struct gompd_task *task);
/* Unavailable for a thread that is not active. */
ompd_rc_t gompd_task_current(struct gompd_space *space, const struct gompd_thread *thread,
                             struct gompd_task *task);

/* ompd_rc_stale_handle if memory shows that the task has ended. */
ompd_rc_t gompd_task_check(struct gompd_space *space, const struct gompd_task *task);
/* Its gomp_task, or 0 for an initial task that has none. */
ompd_rc_t gompd_task_record(struct gompd_space *space, const struct gompd_task *task,
                            ompd_addr_t *record);
/* Its gomp_task_icv. */
ompd_rc_t gompd_task_icvs(struct gompd_space *space, const struct gompd_task *task,
                          ompd_addr_t *icvs);
/* Unavailable for an initial task, and where the parent has ended.  Not for a blocked task, whose
   parent pointer may dangle: the task index knows its parent. */
ompd_rc_t gompd_task_parent(struct gompd_space *space, const struct gompd_task *task,
                            struct gompd_task *parent);

#endif
