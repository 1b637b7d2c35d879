/* Waiting for file descriptors, and letting go of those that are the program's.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_DESCRIPTORS_H
#define OMPSTACK_COMMON_DESCRIPTORS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/clock.h"

/* Whether one of them can be read by `deadline`.  A negative one is passed over. */
bool descriptors_await(const int *descriptors, size_t count, uint64_t deadline);

/* Gives up every inherited pipe and socket but standard error and the file `output`, which may be
   NULL.  Otherwise the other end would not see the program close it. */
void descriptors_leave_to_program(const char *output);

void descriptors_close_all_but(int kept, int also_kept);

/* Raises ulimit -n as far as it goes.  A program that is started later inherits that. */
void descriptors_allow_more(void);

#endif
