/* A file that a report replaces only once it is written whole.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_DESTINATION_H
#define OMPSTACK_COMMON_DESTINATION_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct destination {
    FILE *stream;
    char *final;     /* NULL for what is written in place: a device, a pipe, a standard stream */
    char *temporary; /* beside it */
};

/* `pattern` is what -o was given, or NULL.  Complains and gives false if it is plain that it cannot
   be written. */
bool destination_check_pattern(const char *pattern);
/* The file for one process, which the caller frees; NULL without a pattern. */
char *destination_name(const char *pattern, int64_t pid, const char *host, int64_t rank);
/* Says that it could not be written.  `name` is NULL for a standard stream. */
void destination_complain(const char *name, int error);

/* Whether it is, or will be, a file that can be replaced. */
bool destination_is_file(const char *path);

/* Each gives 0, or an errno. */
int destination_open(struct destination *destination, const char *path);
/* Unless all is written and `keep` is set, an existing file stays as it was. */
int destination_close(struct destination *destination, bool keep);

#endif
