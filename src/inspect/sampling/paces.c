/* SPDX-License-Identifier: MIT */
#include "paces.h"

#include "util/clock.h"
#include "util/hash.h"

#define BRIEF_PHASE (NS_PER_MS / 5)

enum {
    /* A construct is recounted at each of its first ticks, and then now and again. */
    FIRST_RECOUNTS = 16,
    RECOUNT_INTERVAL = 8,
    LEAST_RECOUNTS = 3
};

struct recounts {
    uint64_t ticks;
    uint64_t count;
    uint64_t unmoved; /* of those, how many found the team at the same barrier or before it */
};

void paces_release(struct paces *paces)
{
    free(paces->teams.items);
    map_clear(&paces->recounts, free);
}

bool paces_note(struct paces *paces, size_t index, ompd_address_space_handle_t *runtime,
                const gompd_region_info_t *info, uint64_t time)
{
    struct team_progress *last = &paces->by_hash[hash_number(0, info->id) % PACE_COUNT];
    ompd_word_t passed = last->team == info->id ? info->barriers_passed - last->barriers : 0;
    bool is_brief = passed > 0 && (time - last->time) / (uint64_t)passed < BRIEF_PHASE;
    *last = (struct team_progress){runtime, info->id, info->primary, info->barriers_passed, time};
    paces->teams.count = index;
    VECTOR_ADD(paces->teams, *last);
    return is_brief;
}

static struct recounts *recounts_of(struct paces *paces, const struct sampled_team *team)
{
    if (!map_get(&paces->recounts, (uintptr_t)team->construct))
        map_put(&paces->recounts, (uintptr_t)team->construct, allocate(1, sizeof(struct recounts)));
    return map_get(&paces->recounts, (uintptr_t)team->construct);
}

uint64_t paces_plan_recount(struct paces *paces, const struct sample *sample)
{
    paces->planned = NULL;
    FOR_EACH (team, sample->teams) {
        struct recounts *recounts = team->brief ? recounts_of(paces, team) : NULL;
        if (recounts
            && (recounts->ticks++ < FIRST_RECOUNTS || recounts->ticks % RECOUNT_INTERVAL == 0))
            paces->planned = team;
    }
    return paces->planned ? BRIEF_PHASE : 0;
}

static bool is_unmoved(const struct team_progress *seen)
{
    ompd_thread_handle_t *primary;
    if (ompd_get_thread_handle(seen->runtime, OMPD_THREAD_ID_LWP, sizeof seen->primary,
                               &seen->primary, &primary)
        != ompd_rc_ok)
        return false;
    ompd_parallel_handle_t *region;
    gompd_region_info_t now = {.size = sizeof now};
    if (ompd_get_curr_parallel_handle(primary, &region) == ompd_rc_ok) {
        gompd_get_region_outline(region, 0, &now);
        ompd_rel_parallel_handle(region);
    }
    ompd_rel_thread_handle(primary);
    return now.id == seen->team && now.barriers_passed == seen->barriers;
}

void paces_recount(struct paces *paces, struct sample *sample)
{
    FOR_EACH (team, sample->teams) {
        if (!team->brief)
            continue;
        struct recounts *recounts = recounts_of(paces, team);
        if (team == paces->planned) {
            recounts->count++;
            recounts->unmoved += is_unmoved(&paces->teams.items[team - sample->teams.items]);
        }
        team->brief = recounts->count < LEAST_RECOUNTS || 2 * recounts->unmoved <= recounts->count;
    }
}
