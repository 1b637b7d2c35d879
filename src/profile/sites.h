/* Which of the program's lines a stack is charged to.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_SITES_H
#define PROFILE_SITES_H

#include "profile.h"

struct site {
    struct profile_line line; /* without a share */
    uint64_t key;             /* equal for equal lines, in any process */
    uint64_t statement;       /* likewise, for the line of the region's own body; 0 if not known */
};

struct site site_of(sampled_stack_t frames);

#endif
