/* Processes that together have more busy threads than the CPUs that they share.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_JOB_CROWDING_H
#define DIAGNOSE_JOB_CROWDING_H

#include "process.h"
#include "report/job.h"

/* Keeps what the process asks of the CPUs, if that was measured together with others. */
void crowding_add(struct job *job, struct process *process, const struct report *report);
/* Adds a finding for the worst set of CPUs, if any is crowded. */
void crowding_find(const struct job *job, struct job_report *result);

#endif
