/* The loop or sections construct that a thread is in. */
#ifndef GOMPD_RUNTIME_LOOP_H
#define GOMPD_RUNTIME_LOOP_H

#include "region.h"

ompd_rc_t gompd_describe_loop(struct gompd_space *space, const struct gompd_thread *thread,
                              gompd_loop_info_t *info);

#endif
