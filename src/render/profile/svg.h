/* A profile as one picture that needs no script and no other file.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_PROFILE_SVG_H
#define RENDER_PROFILE_SVG_H

#include <stdio.h>

#include "profile/profile.h"

void svg_profile(FILE *stream, const struct profile *profile);

#endif
