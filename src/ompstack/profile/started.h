/* `ompstack profile -- PROGRAM...`
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_PROFILE_STARTED_H
#define OMPSTACK_PROFILE_STARTED_H

#include "ompstack/common/options.h"

/* Gives the exit status. */
int profile_started(const struct options *options);

#endif
