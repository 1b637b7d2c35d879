/* A profile as JSON.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_JSON_H
#define PROFILE_JSON_H

#include <stdio.h>

#include "profile.h"

void json_profile(FILE *stream, const struct profile *profile);

#endif
