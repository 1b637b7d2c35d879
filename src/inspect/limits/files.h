/* The kernel's small text files, under /proc and in cgroup trees.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIMITS_FILES_H
#define INSPECT_LIMITS_FILES_H

#include <stdint.h>

#include "util/arena.h"

/* Empty if it cannot be read. */
char *kernel_file(struct arena *arena, const char *directory, const char *name);
/* The number that follows `key` at the start of a line; an empty key is the first line's.
   REPORT_NONE if there is none, as for "max", "unlimited" and -1. */
int64_t kernel_number(const char *text, const char *key);

#endif
