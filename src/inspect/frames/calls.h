/* Reads call instructions.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FRAMES_CALLS_H
#define INSPECT_FRAMES_CALLS_H

#include "inspect/snapshot/session.h"

/* Where the direct call before `return_address` goes, on x86 and aarch64; else 0. */
ompd_addr_t call_target(const struct session *session, ompd_addr_t return_address);

#endif
