/* SPDX-License-Identifier: MIT */
#include "arrivals.h"

/* Of the team's members whose activity is unknown, the share that is at its barrier. */
static double share_at_barrier(const struct tick *tick, report_index_t team)
{
    const gompd_region_info_t *info = &tick->snapshot.regions.items[team].info;
    /* One that has arrived may be running a task.  A nested team also forms on this count. */
    if (info->tasks_unfinished != 0 || info->cancelled == 1)
        return 0;
    double spinning = (double)(info->arrived_end + (info->level == 1 ? info->arrived_inner : 0));
    double unknown = 0;
    FOR_EACH (thread, tick->sample->threads) {
        if (thread->team == team && thread->activity == ACTIVITY_BARRIER)
            spinning -= thread->weight;
        if (thread->team == team && thread->activity == ACTIVITY_UNKNOWN)
            unknown += thread->weight;
    }
    return spinning > 0 && unknown > 0 ? MIN(spinning / unknown, 1.0) : 0;
}

void arrivals_apportion(struct tick *tick)
{
    struct sample *sample = tick->sample;
    for (report_index_t team = 0; team < (report_index_t)sample->teams.count; team++) {
        double share = share_at_barrier(tick, team);
        FOR_EACH (thread, sample->threads) {
            if (share <= 0 || thread->team != team || thread->activity != ACTIVITY_UNKNOWN)
                continue;
            struct sampled_thread *waiter = thread;
            if (share < 1) {
                waiter = &sample->threads.items[sample->threads.count++];
                *waiter = *thread;
                waiter->weight *= share;
                thread->weight -= waiter->weight;
            }
            waiter->activity = ACTIVITY_BARRIER;
            waiter->spinning = true;
        }
    }
}
