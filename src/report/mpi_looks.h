/* What two looks at one rank say together.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_MPI_LOOKS_H
#define REPORT_MPI_LOOKS_H

#include "report.h"

/* Sets `moved` or `unchanged_ms` in `report`, from `other`, which was taken `apart_ms` before or
   after it.  A rank that counts neither calls nor messages may look the same after it has moved, so
   its `unchanged_ms` stays unknown.  The caller sees to it that the rank could run meanwhile.
   False if the two cannot be compared, and so say nothing of the time between them. */
bool mpi_compare_looks(struct report *report, const struct report *other, double apart_ms);

#endif
