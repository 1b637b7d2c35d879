/* When the ranks of an MPI job are looked at together, and what follows.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_JOBS_H
#define OMPSTACK_RUN_JOBS_H

#include "gather.h"

/* The ranks that one launcher has started.  A program may start several jobs. */
struct launch {
    pid_t launcher;
    struct suspicion suspicion; /* as if it were one process */
    uint64_t next_tally;
    uint64_t next_look;    /* the earliest, while some ranks go on: watching is to cost little */
    uint64_t looked_waits; /* the tally's hash at the last look */
    unsigned retries;      /* early looks at those same waits */
    bool has_lost_rank;    /* and has been reported for that */
};

struct jobs {
    struct gatherer gatherer;
    VECTOR(struct launch) launches;
};

void jobs_release(struct jobs *jobs);
/* Time in which the program was stopped does not count. */
void jobs_restart_suspicions(struct jobs *jobs);

/* After each round of probes.  Reports the hangs that are due, and gives whether the program is to
   be ended; jobs_end_report is then due. */
bool jobs_examine_hangs(struct jobs *jobs);

/* Adds the other ranks to the report of one that is dying, and writes it. */
void jobs_report_death(struct jobs *jobs, pid_t launcher);

/* Around the last report of a run.  The first adds the ranks, and gives false if a colleague has
   written that report already.  With `is_hung`, the colleagues end their programs too. */
bool jobs_begin_report(struct jobs *jobs);
void jobs_end_report(struct jobs *jobs, bool is_hung);

/* Acts on what a colleague has said of its report.  Gives whether the program is to be ended. */
bool jobs_follow_colleague(struct jobs *jobs);
/* Whether the job's end has been reported by a colleague, or with them. */
bool jobs_is_end_reported(const struct jobs *jobs);

#endif
