/* A core is read in no order, so one that is compressed or piped is first copied into a file.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_INPUT_CORE_COPY_H
#define OMPSTACK_INPUT_CORE_COPY_H

#include <stdint.h>

#include "unpacker.h"

/* Gives the descriptor of a sparse file in TMPDIR, or -1.  The file has no name, so it goes with
   the descriptor however ompstack ends.  Shows progress if standard error is a terminal. */
int core_copy(struct unpacker *source, const char *name, uint64_t size_limit,
              struct failure *failure);

#endif
