/* Writes a profile where and how the options say.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_PROFILE_RESULT_H
#define OMPSTACK_PROFILE_RESULT_H

#include "subjects.h"

#include <sys/stat.h>

/* Inside a launcher, the ompstacks of several ranks may have been given the same file. */
struct result {
    int64_t rank;       /* ompstack's own */
    char *shared;       /* that file; NULL outside a launcher */
    struct stat before; /* all zeroes if it did not exist */
};

void result_open(struct result *result, const struct options *options);
void result_close(struct result *result);

/* Some of the subjects belong in it.  Complains and gives false if it could not all be written as
   asked; what cannot go to its file goes to standard output, so as not to be lost. */
bool result_write(const struct result *result, const struct subjects *subjects);

#endif
