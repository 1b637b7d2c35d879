/* inspect's host interface, for any target.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_TARGET_HOST_H
#define OMPSTACK_TARGET_HOST_H

#include "target.h"

/* All but the callbacks for a target that runs. */
inspect_host_t target_host(struct target *target);

#endif
