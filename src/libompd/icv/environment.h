/* The environment that libgomp read when it was loaded. */
#ifndef GOMPD_ICV_ENVIRONMENT_H
#define GOMPD_ICV_ENVIRONMENT_H

#include "../query/query.h"
#include "text.h"

enum { GOMPD_MAX_ENVIRONMENTS = 2 };

/* A libgomp that was loaded with the program read the environment that the process started
   with.  One that was loaded later read that one, the present one, or a mixture.  Each candidate
   holds terminated NAME=VALUE entries, OpenMP's only.  There are none if one was lost. */
struct gompd_environments {
    size_t count;
    struct gompd_text candidates[GOMPD_MAX_ENVIRONMENTS];
};

ompd_rc_t gompd_environments_read(struct gompd_target *target, struct gompd_environments *found);
void gompd_environments_clear(struct gompd_environments *environments);

/* The value of the next entry for `name` followed by `suffix`, or NULL.  `*cursor` starts as 0. */
const char *gompd_environment_next(const struct gompd_text *environment, const char *name,
                                   const char *suffix, size_t *cursor);

#endif
