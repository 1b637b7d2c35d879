/* A few fields of /proc/PID/stat.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_TASK_STAT_H
#define INSPECT_CAPTURE_TASK_STAT_H

#include <stdint.h>

/* Each is 0 if it is not known. */
struct task_stat {
    char state;
    uint64_t flags;
    int64_t exit_code; /* of a stopped process, the signal */
};

struct task_stat task_stat_read(uint64_t pid);

#endif
