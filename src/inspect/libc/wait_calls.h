/* Which library function a thread waits in, by the names of its innermost frames.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIBC_WAIT_CALLS_H
#define INSPECT_LIBC_WAIT_CALLS_H

#include "report/report.h"

struct wait_call {
    const char *name; /* a part of the function's */
    enum wait_kind kind;
    bool is_writer; /* of a read-write lock */
    bool is_local;  /* its object cannot be shared with another process, whatever its futex says */
};

/* NULL if the names say nothing. */
const struct wait_call *wait_calls_find(const struct report_thread *thread);

#endif
