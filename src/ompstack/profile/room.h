/* How many threads of a process can run before ompstack has to displace one.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_PROFILE_ROOM_H
#define OMPSTACK_PROFILE_ROOM_H

#include "report/sample.h"

struct subject;
struct subjects;

/* All zeroes to begin with. */
struct room {
    double cpus; /* that the programs may use; infinite if ompstack has another */
    uint64_t cpus_due;
    double busy_threads; /* of all processes, at their last samples */
};

/* ompstack displaces one if the subject has this many threads in teams, or more. */
double room_for(struct subjects *subjects, const struct subject *subject);

/* `sample` is NULL once the process has ended. */
void room_note(struct room *room, struct subject *subject, const struct sample *sample);

#endif
