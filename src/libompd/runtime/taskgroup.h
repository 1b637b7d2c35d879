/* Taskgroups: a task points alike to one that it began and to one that it was created in. */
#ifndef GOMPD_RUNTIME_TASKGROUP_H
#define GOMPD_RUNTIME_TASKGROUP_H

#include "task.h"

/* Whether `task`, whose innermost taskgroup is `group`, began it. */
ompd_rc_t gompd_task_began_group(struct gompd_space *space, const struct gompd_task *task,
                                 ompd_addr_t group, bool *began);

/* The task that must be waiting if the end of a taskgroup runs the deferred `task`; unavailable
   if there are two candidates, or an ancestor has ended. */
ompd_rc_t gompd_taskgroup_waiter(struct gompd_space *space, const struct gompd_task *task,
                                 struct gompd_task *waiter);

#endif
