/* Going through each runtime's records.  Some of this runs while the target is stopped, so nothing
   that a walk does looks up a name or a line.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_CAPTURE_WALK_H
#define INSPECT_CAPTURE_WALK_H

#include "inspect/snapshot/snapshot.h"

struct walk {
    struct snapshot *snapshot;
    report_index_t runtime;
    ompd_address_space_handle_t *handle;
    struct seen_runtime *seen;
    report_index_t region;
};

enum part { PART_THREADS, PART_POOLS, PART_REGIONS, PART_MEMBERS, PART_TASKS };

/* Passes over those that cannot be read. */
void walk_runtimes(struct snapshot *snapshot, void (*step)(struct walk *walk));
/* Whether `rc` is success.  Warns, once for each part of each runtime, if it is not. */
bool walk_succeeded(const struct walk *walk, enum part part, ompd_rc_t rc);

#endif
