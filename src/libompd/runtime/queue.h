/* libgomp's priority queues of tasks. */
#ifndef GOMPD_RUNTIME_QUEUE_H
#define GOMPD_RUNTIME_QUEUE_H

#include "space.h"

/* A task can be in one queue of each kind, through the node of that index. */
enum gompd_queue_kind { GOMPD_QUEUE_TEAM, GOMPD_QUEUE_CHILDREN, GOMPD_QUEUE_TASKGROUP };

typedef ompd_rc_t gompd_queue_step(ompd_addr_t task, void *data);

/* Ends at the first visit that fails.  A damaged queue gives ompd_rc_error, after visits that may
   repeat. */
ompd_rc_t gompd_queue_walk(struct gompd_space *space, enum gompd_queue_kind kind, ompd_addr_t queue,
                           gompd_queue_step *visit, void *data);

#endif
