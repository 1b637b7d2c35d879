/* What the library tells a tool about a thread, a region or a task, from all that it knows. */
#ifndef GOMPD_RUNTIME_DESCRIBE_H
#define GOMPD_RUNTIME_DESCRIBE_H

#include "task_stack.h"

ompd_rc_t gompd_describe_thread(struct gompd_space *space, const struct gompd_thread *thread,
                                gompd_thread_info_t *info);
ompd_rc_t gompd_describe_region(struct gompd_space *space, const struct gompd_region *region,
                                gompd_region_info_t *info);
/* Reads only its primary and the member with that number. */
ompd_rc_t gompd_outline_region(struct gompd_space *space, const struct gompd_region *region,
                               uint64_t number, gompd_region_info_t *info);
ompd_rc_t gompd_describe_task(struct gompd_space *space, const struct gompd_task *task,
                              gompd_task_info_t *info);

/* Where a task lies on a thread; unavailable if that is not known.  `hint` is a thread to try
   first, and may be NULL. */
ompd_rc_t gompd_task_find_stacked(struct gompd_space *space, const struct gompd_task *task,
                                  const struct gompd_native *hint,
                                  const struct gompd_stacked_task **stacked);
/* Unavailable if it is not known. */
ompd_rc_t gompd_task_function(struct gompd_space *space, const struct gompd_task *task,
                              const struct gompd_native *hint, ompd_addr_t *function);
/* As gompd_task_parent, for blocked tasks too. */
ompd_rc_t gompd_task_generator(struct gompd_space *space, const struct gompd_task *task,
                               struct gompd_task *parent);

#endif
