/* When a process that seems to hang is looked at, reported and ended.  Only arithmetic: the caller
   brings the probes, the looks and the time.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_SUSPICION_H
#define OMPSTACK_RUN_SUSPICION_H

#include "inspect/inspect.h"
#include "ompstack/common/options.h"

/* All zeroes for a process that has not been probed. */
struct suspicion {
    struct probe probe;   /* the latest */
    uint64_t since;       /* when its waits were first seen */
    uint64_t quiet_since; /* and when a thread was last seen to wake in one */
    uint64_t looked;
    bool is_settling; /* a change may still be the work of that look's stop */
    uint64_t next_look;
    unsigned refutations;         /* looks that found these waits to be not what the probe said */
    enum report_release reported; /* as what these waits were reported, if at all */

    /* In the life of the process. */
    unsigned looks_in_vain;
    unsigned stalls_reported;
};

enum suspicion_action { SUSPICION_WAIT, SUSPICION_REPORT, SUSPICION_END };

void suspicion_note_probe(struct suspicion *suspicion, const struct options *options,
                          struct probe probe, uint64_t now);
/* Time in which the process was stopped does not count. */
void suspicion_restart(struct suspicion *suspicion, const struct options *options, uint64_t now);

bool suspicion_exists(const struct suspicion *suspicion);
bool suspicion_needs_look(const struct suspicion *suspicion, uint64_t now);
/* Whether the process will be ended if a look agrees with the probe. */
bool suspicion_seems_final(const struct suspicion *suspicion, const struct options *options,
                           uint64_t now);

/* `release` is the look's; RELEASE_NOT_NEEDED if it failed. */
enum suspicion_action suspicion_note_look(struct suspicion *suspicion,
                                          const struct options *options,
                                          enum report_release release, uint64_t now);

#endif
