/* Each runtime's ICVs, and those in which a thread differs.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_ICVS_H
#define INSPECT_CAPTURE_ICVS_H

#include "inspect/snapshot/snapshot.h"

void icvs_capture_runtimes(struct snapshot *snapshot);
/* Takes them again if frames show that the initial thread has jumped out of the task that they came
   from.  It reads no new memory. */
void icvs_recheck_runtimes(struct snapshot *snapshot);
/* Reads only the tasks, which regions_capture has read already. */
void icvs_capture_threads(struct snapshot *snapshot);

/* ompd_icv_undefined if the library has none of that name. */
ompd_icv_id_t icvs_find_id(ompd_address_space_handle_t *handle, const char *name);

#endif
