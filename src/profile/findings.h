/* The findings that need time.  docs/profile-format.md has the rules.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_FINDINGS_H
#define PROFILE_FINDINGS_H

#include "profile.h"

/* Adds findings and notes to a profile that is otherwise complete. */
void profile_find(struct profile *profile);

#endif
