/* Adds up samples, in memory that does not grow with their number.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_TALLY_H
#define PROFILE_TALLY_H

#include "report/sample.h"
#include "usage.h"

struct tally;

struct tally *tally_new(void);
void tally_free(struct tally *tally);

/* Gives the index by which the other calls know the process. */
size_t tally_add_process(struct tally *tally, int64_t pid);
/* Forgets all about that process, and gives its number to another. */
void tally_replace_process(struct tally *tally, size_t index, int64_t pid);
/* May be called again, as after an exec.  `rank` may be REPORT_NONE. */
void tally_name_process(struct tally *tally, size_t index, const char *program, int64_t rank);
/* Keeps the sample's frames, constructs and locks, so its sampler must outlive any profile
   of the process. */
void tally_add(struct tally *tally, size_t index, const struct sample *sample);
/* What lies between one call and the next is counted. */
void tally_add_usage(struct tally *tally, size_t index, const struct usage *usage);
/* A sentence for the profile's notes.  It is copied, and kept once. */
void tally_add_note(struct tally *tally, const char *sentence);

#endif
