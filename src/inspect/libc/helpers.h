/* Labels the threads that known libraries have started for themselves.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIBC_HELPERS_H
#define INSPECT_LIBC_HELPERS_H

#include "inspect/snapshot/snapshot.h"

extern const struct inspect_reader libc_helpers_reader;

#endif
