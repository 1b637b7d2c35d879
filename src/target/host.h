/* inspect's host interface, for any target.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_HOST_H
#define TARGET_HOST_H

#include "target/process/target.h"

/* All but the callbacks for a target that runs. */
inspect_host_t target_host(struct target *target);

#endif
