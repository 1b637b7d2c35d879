/* The loaded files, and which of them are OpenMP runtimes.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SNAPSHOT_RUNTIMES_H
#define INSPECT_SNAPSHOT_RUNTIMES_H

#include "session.h"
#include "util/failure.h"

/* Lists the files and opens each libgomp.  With `reuse`, what is open stays so unless the files
   have changed. */
void runtimes_find(struct session *session, bool reuse);
void runtimes_release(struct session *session);
/* Whether one is loaded, even if it cannot be read. */
bool runtimes_have_libgomp(const struct session *session);
/* The same for LLVM's or Intel's runtime; and the index of the one at `address`, or REPORT_NONE. */
bool runtimes_have_other(const struct session *session);
report_index_t runtimes_other_at(const struct session *session, ompd_addr_t address);
/* Fails unless some libgomp can be read, or there is none but another runtime or MPI. */
bool runtimes_check(const struct session *session, struct failure *failure);

/* NULL if there is none. */
const struct loaded_file *file_at(const struct session *session, ompd_addr_t address);

#endif
