/* Which threads have moved from one sample to the next.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLES_H
#define INSPECT_SAMPLES_H

#include "inspect/snapshot/snapshot.h"

void samples_record(struct snapshot *snapshot);
void samples_release(struct session *session);

#endif
