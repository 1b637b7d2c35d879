/* Says what state several processes are in together: who waits for whom across MPI ranks, and
   which of them are the cause.  Like the diagnosis of one process, it reads only reports.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_JOB_JOB_H
#define DIAGNOSE_JOB_JOB_H

#include "report/job.h"

/* A wait that is not proven to be for good is a stall once it has lasted this long. */
#define JOB_STALL_MS 1000

struct job;

struct job *job_new(void);
/* `report` has its own diagnosis.  Only what the job's rules need is copied from it. */
void job_add(struct job *job, const struct report *report);
/* Something that the caller knows of the job, such as why some of it is missing. */
void job_add_note(struct job *job, const char *sentence);
/* Once, after the last job_add.  The result lives as long as `job`. */
const struct job_report *job_diagnose(struct job *job);
void job_free(struct job *job);

#endif
