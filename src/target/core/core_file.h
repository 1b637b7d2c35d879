/* The file that a core is read from, and what to say if it holds something else.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_CORE_CORE_FILE_H
#define TARGET_CORE_CORE_FILE_H

#include <stddef.h>
#include <stdint.h>

#include "util/failure.h"

struct core_file {
    const char *name; /* for messages */
    char *directory;  /* where copies of the executable and libraries may lie; may be NULL */
    int fd;           /* of a regular file */
    uint64_t time;    /* when it was written, in seconds since 1970; 0 if that is not known */
};

/* Fails unless `bytes` can be the start of a core.  They are the whole file, or its first 64 bytes
   or more. */
bool core_file_check_start(const char *name, const void *bytes, size_t size,
                           struct failure *failure);

#endif
