/* Finds the threads of LLVM's or Intel's OpenMP runtime by their stacks.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_OTHER_RUNTIME_H
#define INSPECT_CAPTURE_OTHER_RUNTIME_H

#include "inspect/snapshot/snapshot.h"

/* After the waits have their words: it replaces those that the runtime makes in the C library. */
void other_runtime_assemble(const struct snapshot *snapshot);

#endif
