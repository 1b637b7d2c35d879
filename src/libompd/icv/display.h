/* The settings that omp_display_env shows. */
#ifndef GOMPD_ICV_DISPLAY_H
#define GOMPD_ICV_DISPLAY_H

#include "../runtime/space.h"

/* A NULL-ended vector of NAME=VALUE in one allocation.  What cannot be read is left out. */
ompd_rc_t gompd_display_variables(struct gompd_space *space, const char *const **vector);

#endif
