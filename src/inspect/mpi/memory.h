/* What the readers of every MPI need in order to read its memory.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_MEMORY_H
#define INSPECT_MPI_MEMORY_H

#include "inspect/snapshot/memory.h"

/* The layouts that are known are those of 64-bit builds. */
enum { WORD = 8 };

typedef VECTOR(ompd_addr_t) addresses_t;

#endif
