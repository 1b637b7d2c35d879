/* Where a fatal signal first struck.  The handlers of gfortran, MPI and Python print a backtrace
   and raise the signal again, which hides both the place and the address.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CRASH_FAULT_H
#define INSPECT_CRASH_FAULT_H

#include "inspect/snapshot/snapshot.h"

/* Gives the index of the thread's frame, or REPORT_NONE if it has none.  Sets the report's fault
   address if that was lost and can be recovered. */
report_index_t fault_find(const struct snapshot *snapshot, const struct seen_thread *seen);

#endif
