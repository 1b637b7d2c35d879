/* A pool of workers, and whether the threads that it counts on exist. */
#ifndef GOMPD_RUNTIME_POOL_H
#define GOMPD_RUNTIME_POOL_H

#include "region.h"

ompd_rc_t gompd_describe_pool(struct gompd_space *space, ompd_addr_t address,
                              gompd_pool_info_t *info);

#endif
