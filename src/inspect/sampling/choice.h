/* Which threads a tick examines.  However many there are, it is a bounded number.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_CHOICE_H
#define INSPECT_SAMPLING_CHOICE_H

#include "host/choice.h"
#include "util/vector.h"

enum standing {
    STANDING_NEW, /* all of these are chosen, though only some for their registers */
    STANDING_MEMBER,
    STANDING_LEADER,  /* it owns a pool or leads a team, and its stack tells which region that is */
    STANDING_OUTSIDER /* not OpenMP's so far.  It is never stopped, and memory shows a change */
};

struct known_thread {
    uint64_t lwp;
    enum standing standing;
    unsigned times_outside; /* in a row */
    int32_t number;         /* in the last outermost team that it was seen in */
    double weight;          /* for how many it stands, if it is chosen; or 0 */
};

/* All zeroes is an empty one. */
struct choice {
    VECTOR(struct known_thread) threads; /* by LWP */
    VECTOR(struct known_thread *) groups[STANDING_OUTSIDER + 1];
    bool is_grouped;
    uint64_t random;
    VECTOR(inspect_choice_t) chosen;
};

void choice_release(struct choice *choice);

/* `lwps` ascend. */
void choice_set_threads(struct choice *choice, const uint64_t *lwps, size_t count);
/* Fills choice->chosen. */
void choice_make(struct choice *choice);

/* NULL for a thread that is not listed. */
struct known_thread *choice_find(const struct choice *choice, uint64_t lwp);
/* Weighs the new threads that were examined, given how many new ones have proved to be OpenMP's:
   in all, and among those. */
void choice_weigh_new(struct choice *choice, size_t members, size_t examined);
/* Has the outsiders looked at again, if they must include some of so many threads of OpenMP's. */
void choice_expect(struct choice *choice, size_t count);
/* Says what a tick has found it to be. */
void choice_note(struct choice *choice, struct known_thread *thread, enum standing standing);

#endif
