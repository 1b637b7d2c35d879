/* The diagnosis of several processes together.  docs/report-format.md says what each member means.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_JOB_H
#define REPORT_JOB_H

#include "report.h"

struct job_finding {
    struct report_finding finding;  /* with `threads` only if it is about one process */
    report_numbers_t ranks;         /* the cause; ascending */
    report_numbers_t waiting_ranks; /* those that only wait for it */
};

enum party_role {
    PARTY_CAUSE,
    PARTY_VICTIM,  /* it only waits for a cause */
    PARTY_WAITING, /* for something that is not known to be stuck */
    PARTY_BUSY
};

/* Ranks, or threads of theirs, that do the same. */
struct job_party {
    enum party_role role;
    const char *text;        /* "ranks 0-2 are in MPI_Barrier on MPI_COMM_WORLD" */
    report_numbers_t awaits; /* indexes of parties */
};

struct job_report {
    enum verdict verdict;
    const char *summary;
    report_strings_t notes;
    LIST(struct job_finding) findings;

    /* The rest is not stored. */
    bool has_mpi;
    /* A later look at the ranks that are in MPI could make the verdict firmer. */
    bool is_unsettled;
    report_numbers_t awaited_ranks; /* at which the waits end; ascending */
    LIST(struct job_party) parties; /* the wait graph, folded */
};

#endif
