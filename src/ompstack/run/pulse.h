/* Whether an MPI rank still makes calls.  A waiting rank spins, so its CPU time does not tell; the
   count that gompd-mpi.so keeps does, and takes one system call to read.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_PULSE_H
#define OMPSTACK_RUN_PULSE_H

#include <sys/types.h>

#include "inspect/inspect.h"

/* All zeroes for a process that is not known to have MPI. */
struct pulse {
    struct rank_probe rank;
    bool is_probed; /* since the count last changed */
    uint64_t since; /* when the count was first seen to have its value */
    uint64_t taken; /* when it was last read */
    uint64_t still; /* how much of the time between those the process was free to run */
};

void pulse_note_probe(struct pulse *pulse, struct rank_probe rank, uint64_t now);
/* `has_run`: it has used a CPU since the last time. */
void pulse_take(struct pulse *pulse, pid_t pid, bool has_run);

bool pulse_is_of_rank(const struct pulse *pulse);
/* Whether it has stopped making calls, and it is not known where. */
bool pulse_needs_probe(const struct pulse *pulse);
/* Whether it has been in one call, which needs another rank, for long enough to matter. */
bool pulse_is_held(const struct pulse *pulse);

/* Says in `report`, which has just been made, whether the rank has stood still from `moment` on.
   Reports that do so for one moment show a state that the job has really been in. */
void pulse_confirm(const struct pulse *pulse, uint64_t moment, struct report *report);

#endif
