/* The units of libgfortran, each of which a statement keeps locked with a mutex.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIBC_FORTRAN_UNITS_H
#define INSPECT_LIBC_FORTRAN_UNITS_H

#include "inspect/snapshot/snapshot.h"

/* Both are for a thread that waits for a mutex.  `holder` may be NULL. */
void fortran_units_copy(const struct snapshot *snapshot, const struct seen_thread *thread);
void fortran_units_describe(const struct snapshot *snapshot, const struct seen_thread *thread,
                            const struct seen_thread *holder);

#endif
