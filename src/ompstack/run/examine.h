/* Which processes are looked at on each occasion, and what is said of them.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_EXAMINE_H
#define OMPSTACK_RUN_EXAMINE_H

#include "reports.h"
#include "supervised.h"

/* Reports every process that uses OpenMP, or the program if there is none.  `known` has just been
   reported, or is 0. */
void examine_all(struct supervisor *supervisor, struct reports *reports, pid_t known);

/* Reports a process that has given notice of a crash or a failing exit, and waits. */
void examine_death(const struct supervisor *supervisor, struct reports *reports,
                   struct supervised *process, const struct notice *notice);

/* Probes, and reports the hangs that are due.  Gives the process for whose hang the program is to
   be ended, or 0. */
pid_t examine_hangs(struct supervisor *supervisor, struct reports *reports);

#endif
