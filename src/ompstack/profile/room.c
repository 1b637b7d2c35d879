/* SPDX-License-Identifier: MIT */
#include "room.h"

#include <math.h>

#include "subjects.h"
#include "target/live/own_scheduling.h"
#include "util/clock.h"

#define COUNTING_INTERVAL (250 * NS_PER_MS)

/* A launcher is left out: it may use any CPU, and sleeps. */
static double count_cpus(const struct subjects *subjects)
{
    cpu_set_t theirs = {0}, shared;
    FOR_EACH (subject, subjects->all)
        for (size_t i = 0; subject->has_workers && i < subject->usage.cpus.count; i++)
            CPU_SET(subject->usage.cpus.items[i], &theirs);
    const cpu_set_t *own = own_scheduling_cpus();
    CPU_AND(&shared, own, &theirs);
    return CPU_COUNT(own) && CPU_EQUAL(&shared, own) ? CPU_COUNT(&theirs) : INFINITY;
}

double room_for(struct subjects *subjects, const struct subject *subject)
{
    struct room *room = &subjects->room;
    if (clock_ns() >= room->cpus_due) {
        room->cpus = count_cpus(subjects);
        room->cpus_due = clock_ns() + COUNTING_INTERVAL;
    }
    return room->cpus - round(room->busy_threads - subject->busy_threads);
}

void room_note(struct room *room, struct subject *subject, const struct sample *sample)
{
    room->busy_threads -= subject->busy_threads;
    subject->busy_threads = 0;
    if (!sample)
        return;
    FOR_EACH (thread, sample->threads)
        subject->busy_threads += thread->team >= 0 || !thread->asleep ? thread->weight : 0;
    room->busy_threads += subject->busy_threads;
}
