/* The bounds of the stack of a thread that took a fatal signal, or has overrun its stack.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIBC_STACKS_H
#define INSPECT_LIBC_STACKS_H

#include "inspect/snapshot/snapshot.h"

extern const struct inspect_reader libc_stacks_reader;

#endif
