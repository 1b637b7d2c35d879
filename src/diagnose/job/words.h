/* The words of the job's diagnosis.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_JOB_WORDS_H
#define DIAGNOSE_JOB_WORDS_H

#include "causes.h"
#include "report/job.h"

/* Fills in the summary, findings, notes and parties.  `result` has its verdict. */
void word_job(const struct job *job, const struct solver *solver, const causes_t *causes,
              struct job_report *result);

#endif
