/* A profile for a person to read.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_TEXT_PROFILE_H
#define RENDER_TEXT_PROFILE_H

#include "profile/profile.h"
#include "render/common/writer.h"

/* The headline and the table alone, in at most `max_lines` lines: for a terminal, as it grows.
   `out->lines` tells how many there were. */
void text_profile_table(struct writer *out, const struct profile *profile, size_t max_lines);
/* All of it. */
void text_profile(struct writer *out, const struct profile *profile);

#endif
