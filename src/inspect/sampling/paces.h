/* Whether a team goes from barrier to barrier so fast that a tick disturbs what it sees.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_PACES_H
#define INSPECT_SAMPLING_PACES_H

#include "gompd.h"
#include "report/sample.h"
#include "util/map.h"

enum { PACE_COUNT = 64 };

/* How far a team had come when it was last seen. */
struct team_progress {
    ompd_address_space_handle_t *runtime;
    gompd_id_t team;
    gompd_lwp_t primary;
    ompd_word_t barriers;
    uint64_t time;
    ompd_word_t size;
    ompd_addr_t body; /* or 0 */
};

/* All zeroes is an empty one. */
struct paces {
    struct team_progress by_hash[PACE_COUNT];
    VECTOR(struct team_progress) teams; /* the present sample's */
    struct map recounts;                /* by construct */
    const struct sampled_team *planned;
};

void paces_release(struct paces *paces);

/* The body that a team was running at the tick of `last_time`, if it has passed no barrier since;
 * else 0. */
ompd_addr_t paces_recall_body(const struct paces *paces, const gompd_region_info_t *info,
                              uint64_t last_time);

/* For each of a sample's teams in turn.  Sets what `team` says of its barriers. */
void paces_note(struct paces *paces, size_t index, ompd_address_space_handle_t *runtime,
                const gompd_region_info_t *info, uint64_t time, struct sampled_team *team);

/* As in sampling.h. */
uint64_t paces_plan_recount(struct paces *paces, const struct sample *sample);
void paces_recount(struct paces *paces, struct sample *sample);

#endif
