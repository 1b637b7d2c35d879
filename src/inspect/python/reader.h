/* The reader of CPython: frames, threads' names, the GIL and the locks of `threading`.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_PYTHON_READER_H
#define INSPECT_PYTHON_READER_H

#include "inspect/snapshot/snapshot.h"

/* It comes after the C library's readers, whose waits it refines. */
extern const struct inspect_reader python_reader;

/* Before a look, while the target runs.  `for_probe` leaves out what only names need. */
void python_prepare(struct session *session, bool for_probe);
void python_release(struct session *session);

/* For a second look at a thread that was blocked on a GIL: whether it still is. */
bool python_still_waits(const struct snapshot *snapshot, const struct seen_thread *thread);

#endif
