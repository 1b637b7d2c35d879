/* Which processes are looked at on each occasion, and what is said of them.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_EXAMINE_H
#define OMPSTACK_RUN_EXAMINE_H

#include "reports.h"
#include "supervised.h"

/* Reports every process that uses OpenMP or MPI, or the program if there is none.  With
   `has_time`, it may take a second to tell whether ranks move. */
void examine_all(struct supervisor *supervisor, struct reports *reports, bool has_time);

/* Reports a process that has given notice of a crash or a failing exit, and waits.  If it is one of
   several ranks, the report is not written yet, and this gives their launcher; otherwise 0. */
pid_t examine_death(const struct supervisor *supervisor, struct reports *reports,
                    struct supervised *process, const struct notice *notice);

/* Says that `subject` hangs, and what is done about it. */
void examine_announce(const struct reports *reports, const char *subject,
                      enum report_release release, enum suspicion_action action);

/* Probes, and reports the hangs that are due.  Gives the process for whose hang the program is to
   be ended, or 0. */
pid_t examine_hangs(struct supervisor *supervisor, struct reports *reports);

#endif
