/* Whether a team stays at its barrier, and whether idle workers go on spinning.  Each waits on a
   word that changes when it is released, so this needs no stop.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_WATCH_BARRIERS_H
#define INSPECT_WATCH_BARRIERS_H

#include "diagnose/rules/finding.h"
#include "inspect/snapshot/snapshot.h"

/* Gives `spinning` to the idle workers that spin at this moment. */
void barriers_mark_spinners(const struct snapshot *snapshot);

/* Gives `lateness` to the threads that hold up a team for as long as it watches, and says how long
   the spinners went on.  With `briefly`, it only sees that the stop itself has not made them late.
   It returns as soon as all have been released. */
void barriers_watch(struct snapshot *snapshot, const struct diagnosis *diagnosis, bool briefly);

#endif
