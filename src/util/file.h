/* Reading files that a target names.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_FILE_H
#define UTIL_FILE_H

#include <stddef.h>
#include <stdint.h>

/* Never a device or a pipe, whose opening could have effects or block. */
int open_regular(const char *path);
/* How many bytes could be read. */
size_t read_at(int fd, uint64_t offset, size_t size, void *buffer);

#endif
