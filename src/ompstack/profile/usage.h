/* Reads what the kernel has counted of a process's use of CPUs.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_PROFILE_USAGE_H
#define OMPSTACK_PROFILE_USAGE_H

#include <sys/types.h>

#include "profile/tally.h"

/* Gives the number of its threads.  Adds nothing if the process has ended. */
size_t usage_record(struct tally *tally, size_t process, pid_t pid);

#endif
