/* The processes of a job, grouped by state.  Only the first in each state is drawn, at once; of the
   others, nothing is kept but their numbers.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_JOB_H
#define RENDER_JOB_H

#include <stdio.h>

#include "render/common/group.h"
#include "render/common/options.h"
#include "report/job.h"

/* Zero it to begin. */
struct states {
    struct groups states;
    struct map hosts;
    size_t process_count;
};

void states_add(struct states *states, const struct render_options *options,
                const struct report *report);
/* The guilty and the odd ones come first.  `job` may be NULL. */
void states_write(struct states *states, const struct job_report *job,
                  const struct render_options *options, FILE *stream);

void states_release(struct states *states);

#endif
