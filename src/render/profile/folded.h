/* A profile's stacks in the form that flame-graph tools read: "main;solve;[barrier] 42".
   SPDX-License-Identifier: MIT */
#ifndef RENDER_PROFILE_FOLDED_H
#define RENDER_PROFILE_FOLDED_H

#include <stdio.h>

#include "profile/profile.h"

/* Unless `full` is set, long C++ names are shortened. */
void folded_profile(FILE *stream, const struct profile *profile, bool full);

#endif
