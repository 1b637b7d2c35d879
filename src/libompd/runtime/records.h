/* The agent's records of a thread, read once while the target is stopped. */
#ifndef GOMPD_RUNTIME_RECORDS_H
#define GOMPD_RUNTIME_RECORDS_H

#include "../agent/agent.h"
#include "task.h"

/* NULL without the agent, and where its records cannot be read. */
ompd_rc_t gompd_records_of(struct gompd_space *space, const struct gompd_native *native,
                           const struct gompd_agent_thread **records);

/* The same for a region's primary thread. */
ompd_rc_t gompd_primary_records(struct gompd_space *space, const struct gompd_region *region,
                                const struct gompd_agent_thread **records);

/* The record of a region, which its primary thread keeps; NULL if there is none. */
ompd_rc_t gompd_region_record(struct gompd_space *space, const struct gompd_region *region,
                              const struct gompd_agent_region **record);

/* The record of a task among a thread's `records`, which may be NULL; NULL if there is none. */
ompd_rc_t gompd_task_agent_record(struct gompd_space *space,
                                  const struct gompd_agent_thread *records,
                                  const struct gompd_task *task,
                                  const struct gompd_agent_body **record);

/* As gompd_thread_region and gompd_task_current, but with what the standard asks for at
   ompd_bp_parallel_begin and _end: the new or ending region, and the encountering task. */
ompd_rc_t gompd_shown_region(struct gompd_space *space, const struct gompd_thread *thread,
                             struct gompd_region *region);
ompd_rc_t gompd_shown_task(struct gompd_space *space, const struct gompd_thread *thread,
                           struct gompd_task *task);

#endif
