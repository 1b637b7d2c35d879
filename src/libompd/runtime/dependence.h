/* The depend clauses that hold a task back. */
#ifndef GOMPD_RUNTIME_DEPENDENCE_H
#define GOMPD_RUNTIME_DEPENDENCE_H

#include "task.h"

/* One visit for each unfinished predecessor. */
ompd_rc_t gompd_dependence_walk(struct gompd_space *space, const struct gompd_task *task,
                                gompd_dependence_visitor_t visit, void *data);

#endif
