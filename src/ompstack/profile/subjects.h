/* The processes of a profile: sampling each in its turn, and choosing those that the result is
   about. SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_PROFILE_SUBJECTS_H
#define OMPSTACK_PROFILE_SUBJECTS_H

#include "ompstack/common/options.h"
#include "pace.h"
#include "profile/profile.h"
#include "room.h"
#include "usage.h"
#include "util/vector.h"

struct subject {
    pid_t pid;
    int64_t rank;
    size_t number;           /* in the tally */
    struct sampler *sampler; /* NULL until it opens, and once it is of no more use */
    bool is_named;           /* on the command line, or the program that was started */
    bool has_runtime;
    bool has_workers; /* it has been seen in a region, or with a pool */
    size_t samples;
    double busy_threads; /* at the last of them */
    struct turn turn;    /* is NEVER due once it has ended or failed */
    struct usage_reader usage;
    uint64_t failing_since;
    char *failure; /* why its last tick failed; NULL if it did not */
};

struct subjects {
    const struct options *options;
    struct tally *tally;
    struct pace pace;
    struct room room;
    VECTOR(struct subject) all;
    size_t live; /* how many are being sampled */
    size_t kept; /* those, and the ended ones that belong in the result */
    size_t failures;
    bool any_has_runtime;
};

void subjects_open(struct subjects *subjects, const struct options *options);
void subjects_close(struct subjects *subjects);

/* Does nothing if it is being sampled already.  Complains if it cannot be. */
void subjects_add(struct subjects *subjects, pid_t pid, bool is_named);

/* Samples the process whose turn is near, if any, and waits a few milliseconds for that.  Gives the
   time to call again. */
uint64_t subjects_tick(struct subjects *subjects);
/* After the last tick. */
void subjects_finish(struct subjects *subjects);

/* Whether it belongs in the result, as things stand. */
bool subjects_include(const struct subjects *subjects, const struct subject *subject);
/* The profile so far of those that do, for which `wanted` is set too unless it is NULL.  It has an
   entry for each of `all`.  NULL if there are none. */
struct profile *subjects_profile(const struct subjects *subjects, const bool *wanted);

#endif
