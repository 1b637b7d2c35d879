/* Records show requests as the program sees them.  A library's own queues, where they can be read,
   add what has become of each.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_RECORDS_QUEUES_H
#define INSPECT_MPI_RECORDS_QUEUES_H

#include "report/report.h"

/* `report` has the records, and `queues` is what the library's reader had put there before. */
void records_add_queues(struct report *report, const struct report_mpi *queues);

#endif
