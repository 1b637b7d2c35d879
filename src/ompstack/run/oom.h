/* The kernel's out-of-memory killer leaves no time for a report, but its cgroup counts its victims.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_OOM_H
#define OMPSTACK_RUN_OOM_H

#include <stdint.h>

/* In ompstack's own cgroup, which the program inherits; negative if not known. */
int64_t oom_count_kills(void);
/* For a program that has died of SIGKILL: says so if the count has grown. */
void oom_explain(const char *program, int64_t kills_before);

#endif
