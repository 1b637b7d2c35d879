/* Where the wait graph of one rank joins the job's: whether any of its threads could make another
   MPI call before those that are in MPI return.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_JOB_THREADS_H
#define DIAGNOSE_JOB_THREADS_H

#include "report/report.h"
#include "solver.h"

struct caller {
    const struct report_thread *thread;
    const char *name;
    const char *place;
};

/* process.h explains the members. */
struct rank_threads {
    struct report scratch; /* the report, with an arena of its own for the words */
    LIST(struct caller) callers;
    enum grade rest;
    bool are_halted;
    bool is_exiting;
    const char *doing;
    const char *all_doing;
    const char *bystander;
    report_strings_t held_up;
    bool holds_up_lock;
};

void rank_threads_study(struct rank_threads *threads, const struct report *original);
void rank_threads_free(struct rank_threads *threads);

#endif
