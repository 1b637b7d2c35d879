/* The program and its descendants, watched without being stopped.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_SUPERVISED_H
#define OMPSTACK_RUN_SUPERVISED_H

#include "agent/crash/notice.h"
#include "ompstack/common/look.h"
#include "ompstack/common/output.h"
#include "util/vector.h"

struct ward {
    pid_t pid;
    struct watch *watch; /* NULL until it can be opened */
    unsigned suspicions; /* glances in a row that suspected a deadlock */
    unsigned patience;   /* how many of them call for a look */
    unsigned failures;   /* glances in a row that failed */
    bool crashed;        /* and was reported */
};

struct wards {
    const struct options *options;
    pid_t program;
    VECTOR(struct ward) all;
};

void wards_release(struct wards *wards);

/* Lists them anew: every descendant of ompstack. */
void wards_update(struct wards *wards);
/* NULL for a stranger. */
struct ward *wards_find(struct wards *wards, pid_t pid);
bool wards_uses_openmp(struct wards *wards, struct ward *ward);

/* Glances at every ward.  Gives the report of one that is confirmed to be deadlocked, or NULL. */
struct report *wards_find_deadlock(struct wards *wards);

/* Reads the debug information that a report will need, and stops nothing. */
void wards_rehearse(struct wards *wards);

/* Reports every ward that uses OpenMP, or the program if none does.  `known` is one ward's
   report, or NULL. */
void wards_report(struct wards *wards, const struct report *known, struct output *output);

/* NULL if it cannot be made, and for a descendant that does not use OpenMP. */
struct report *wards_look_at_crash(struct wards *wards, struct ward *ward,
                                   const struct notice *notice);

void wards_signal(struct wards *wards, int signal);

#endif
