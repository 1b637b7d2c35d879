/* Thread stacks that a debugger left out of a core.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_CORE_LOST_STACKS_H
#define TARGET_CORE_LOST_STACKS_H

#include "core.h"

/* Warns of them, and makes them unreadable, so that the zeros in their place are not believed. */
void lost_stacks_discard(struct core *core);

#endif
