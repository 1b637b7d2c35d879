/* Says what ranks do, like ones together.  Each line is also a party of the folded wait graph.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_JOB_PARTIES_H
#define DIAGNOSE_JOB_PARTIES_H

#include "causes.h"
#include "report/job.h"

struct parties {
    const struct job *job;
    const struct solver *solver;
    struct job_report *result;
    int32_t *of_node;                /* for a process or the missing ranks; else REPORT_NONE */
    VECTOR(struct party_call) calls; /* whose waits are their party's */
    report_strings_t lines;          /* the caller takes and empties them */
};

void parties_init(struct parties *parties, const struct job *job, const struct solver *solver,
                  struct job_report *result);
/* Joins the parties by their waits, and frees the rest. */
void parties_finish(struct parties *parties);

/* "rank 2", "ranks 0-2 and 7", "process 4711". */
const char *say_processes(const struct job *job, const processes_t *processes);
/* Each of `numbers` once, ascending, in the report's arena.  Leaves `numbers` empty. */
report_numbers_t take_distinct(struct report *report, numbers_t *numbers);

/* Adds lines. */
void show_cause(struct parties *parties, const struct cause *cause);
void show_waiting(struct parties *parties, const struct cause *cause);
/* Adds no line. */
void add_trouble_party(struct parties *parties, const struct cause *cause, const char *text);

#endif
