/* A thread that a sampler wants to be shown at its next tick.  Debuggers take no samples, so this
   is not in host.h, which the Python binding mirrors.
   SPDX-License-Identifier: MIT */
#ifndef HOST_CHOICE_H
#define HOST_CHOICE_H

#include "gompd.h"

typedef struct inspect_choice {
    gompd_lwp_t lwp;
    uint64_t wants_registers;
} inspect_choice_t;

#endif
