/* `ompstack profile PID...`
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_PROFILE_ATTACHED_H
#define OMPSTACK_PROFILE_ATTACHED_H

#include "ompstack/common/options.h"

/* Gives the exit status. */
int profile_attached(const struct options *options);

#endif
