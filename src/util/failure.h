/* Why there is no report.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_FAILURE_H
#define UTIL_FAILURE_H

#include <stdbool.h>

enum { FAILURE_MESSAGE_SIZE = 2048 };

enum failure_kind {
    FAILURE_OTHER,
    FAILURE_GONE,      /* the process does not exist, or has ended */
    FAILURE_NO_RUNTIME /* it has no OpenMP runtime, or none yet */
};

struct failure {
    enum failure_kind kind;
    char message[FAILURE_MESSAGE_SIZE]; /* the cause, then the remedy */
};

/* Both return false, for the caller to pass on. */
bool failure_set(struct failure *failure, enum failure_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool failure_no_memory(struct failure *failure);

/* Writes "ompstack: ..." and a newline to standard error, with control characters escaped. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
