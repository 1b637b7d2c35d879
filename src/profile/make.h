/* From sums to a profile.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_MAKE_H
#define PROFILE_MAKE_H

#include "profile.h"
#include "tally.h"

/* At any time, once the samplers have named what they gave.  Samples may still be added, and the
   tally must outlive the profile. */
struct profile *profile_make(const struct tally *tally);

#endif
