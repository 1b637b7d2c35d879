/* The one way to fail: a function that can takes a `struct failure *`, and gives false or NULL
   after filling it in.  Running out of memory is not among failures: see memory.h.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_FAILURE_H
#define UTIL_FAILURE_H

#include <stdbool.h>

enum { FAILURE_MESSAGE_SIZE = 2048 };

enum failure_kind {
    FAILURE_OTHER,
    FAILURE_GONE,       /* the process does not exist, or has ended */
    FAILURE_NO_RUNTIME, /* it has no OpenMP runtime, or none yet */
    FAILURE_HOST        /* inspect's host failed, and knows why */
};

struct failure {
    enum failure_kind kind;
    char message[FAILURE_MESSAGE_SIZE]; /* the cause, then the remedy */
};

/* Returns false, for the caller to pass on.  The arguments may include the earlier message. */
bool failure_set(struct failure *failure, enum failure_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
