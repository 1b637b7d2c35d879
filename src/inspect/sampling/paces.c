/* SPDX-License-Identifier: MIT */
#include "paces.h"

#include "util/clock.h"
#include "util/hash.h"

#define BRIEF_PHASE (NS_PER_MS / 5)
#define LONG_PHASE (5 * NS_PER_MS) /* hardly disturbed, so not worth a recount */
#define LONGEST_RECOUNT NS_PER_MS  /* a slower one would miss most barriers */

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
    /* Of those that took no more than LONGEST_RECOUNT. */
    uint64_t moved;
    uint64_t time;
};

void paces_release(struct paces *paces)
{
    free(paces->teams.items);
    map_clear(&paces->recounts, free);
}

static double rate_of(uint64_t count, uint64_t time)
{
    return (double)count / seconds_of(time);
}

static size_t slot_of(const gompd_region_info_t *info)
{
    return hash_number(0, info->id) % PACE_COUNT;
}

/* A new team may lie where the last one did, and counts from 0.  Nested teams and teams of one are
   always new. */
ompd_addr_t paces_recall_body(const struct paces *paces, const gompd_region_info_t *info,
                              uint64_t last_time)
{
    const struct team_progress *last = &paces->by_hash[slot_of(info)];
    bool is_same = last->team == info->id && last->size == info->team_size
                   && last->barriers == info->barriers_passed && last->time == last_time;
    bool is_kept = info->level == 1 && info->team_size > 1 && info->barriers_passed > 0;
    return is_same && is_kept ? last->body : 0;
}

void paces_note(struct paces *paces, size_t index, ompd_address_space_handle_t *runtime,
                const gompd_region_info_t *info, uint64_t time, struct sampled_team *team)
{
    struct team_progress *last = &paces->by_hash[slot_of(info)];
    ompd_word_t passed = last->team == info->id ? info->barriers_passed - last->barriers : 0;
    team->barrier_rate = passed > 0 ? rate_of((uint64_t)passed, time - last->time) : 0;
    team->brief = team->barrier_rate > rate_of(1, BRIEF_PHASE);
    *last = (struct team_progress){runtime, info->id,        info->primary, info->barriers_passed,
                                   time,    info->team_size, info->function};
    paces->teams.count = index;
    VECTOR_ADD(paces->teams, *last);
}

static struct recounts *recounts_of(struct paces *paces, const struct sampled_team *team)
{
    if (!map_get(&paces->recounts, (uintptr_t)team->construct))
        map_put(&paces->recounts, (uintptr_t)team->construct, allocate(1, sizeof(struct recounts)));
    return map_get(&paces->recounts, (uintptr_t)team->construct);
}

static bool is_disturbed(const struct sampled_team *team)
{
    return team->barrier_rate > rate_of(1, LONG_PHASE);
}

uint64_t paces_plan_recount(struct paces *paces, const struct sample *sample)
{
    paces->planned = NULL;
    FOR_EACH (team, sample->teams) {
        struct recounts *recounts = is_disturbed(team) ? recounts_of(paces, team) : NULL;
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

static void recount(struct recounts *recounts, const struct team_progress *seen)
{
    bool has_moved = !is_unmoved(seen);
    uint64_t time = clock_ns() - seen->time;
    recounts->count++;
    recounts->unmoved += !has_moved;
    if (time <= LONGEST_RECOUNT) {
        recounts->moved += has_moved;
        recounts->time += time;
    }
}

void paces_recount(struct paces *paces, struct sample *sample)
{
    FOR_EACH (team, sample->teams) {
        if (!is_disturbed(team))
            continue;
        struct recounts *recounts = recounts_of(paces, team);
        if (team == paces->planned)
            recount(recounts, &paces->teams.items[team - sample->teams.items]);
        team->brief &= recounts->count < LEAST_RECOUNTS || 2 * recounts->unmoved <= recounts->count;
        double own_rate = recounts->time ? rate_of(recounts->moved, recounts->time) : 0;
        team->barrier_rate = MIN(team->barrier_rate, own_rate);
    }
}
