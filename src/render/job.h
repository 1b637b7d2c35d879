/* The processes of a job, folded by state.  Only the first in each state is drawn, at once; of the
   others, nothing is kept but their numbers.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_JOB_H
#define RENDER_JOB_H

#include "render.h"
#include "render/common/group.h"

/* Zero it to begin. */
struct states {
    struct fold states;
    struct fold hosts;
    size_t process_count;
};

/* Both give false if memory ran out. */
bool states_add(struct states *states, const render_options_t *options,
                const struct report *process);
/* The odd ones come first. */
bool states_write(struct states *states, const render_options_t *options, FILE *stream);

void states_release(struct states *states);

#endif
