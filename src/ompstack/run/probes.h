/* Which supervised processes are probed, and when, so that watching costs little.  A probe reads a
   process's waits without a stop, frames or names.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_PROBES_H
#define OMPSTACK_RUN_PROBES_H

#include "supervised.h"

/* Brings the list and each process's suspicion up to date, as far as the allowances go. */
void supervisor_probe(struct supervisor *supervisor);
/* Brings the list and the pulses of MPI ranks up to date, whatever it costs. */
void supervisor_take_pulses(struct supervisor *supervisor);

#endif
