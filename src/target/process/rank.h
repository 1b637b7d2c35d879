/* A process's MPI rank, as its launcher put it in the environment.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_PROCESS_RANK_H
#define TARGET_PROCESS_RANK_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define RANK_NONE (-1)

/* `block` holds NAME=VALUE strings, each ended by a NUL, as /proc/PID/environ does. */
int64_t rank_from_environment(const char *block, size_t size);

/* RANK_NONE also if the environment cannot be read. */
int64_t rank_of_process(pid_t pid);

#endif
