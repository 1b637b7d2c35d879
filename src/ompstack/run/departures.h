/* With some MPIs a rank can pass MPI_Finalize and exit while others wait for it.  What it has sent
   is then known only from a last look.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_DEPARTURES_H
#define OMPSTACK_RUN_DEPARTURES_H

#include "notices.h"
#include "supervised.h"

struct departure {
    struct caller caller;
    pid_t launcher;
    struct report *report;
};

struct departures {
    VECTOR(struct departure) waiting; /* ranks that have given notice */
    VECTOR(struct departure) gone;    /* and the reports of those that left others behind */
};

/* Takes over the caller's channel. */
void departures_add(struct departures *departures, struct supervised *process,
                    const struct caller *caller);
/* Whether a waiting rank would leave others behind. */
bool departures_are_early(const struct departures *departures, const struct supervisor *supervisor);
/* Lets the waiting ranks go, after a look if they are early. */
void departures_allow(struct departures *departures, const struct supervisor *supervisor);

size_t departures_count(const struct departures *departures, pid_t launcher);
/* After MPI_Finalize a library may have forgotten its job's name, which `rank` still has. */
void departures_name_job(struct departures *departures, pid_t launcher, const struct report *rank);
void departures_release(struct departures *departures);

#endif
