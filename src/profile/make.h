/* From sums to a profile.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_MAKE_H
#define PROFILE_MAKE_H

#include "profile.h"
#include "tally.h"

/* Of `processes` alone: nothing that the samples of others pointed to is touched.  Samples may
   still be added, and the tally must outlive the profile. */
struct profile *profile_make(const struct tally *tally, numbers_t processes);

#endif
