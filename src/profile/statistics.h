/* Error bounds for shares that are estimated from weighted ticks.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_STATISTICS_H
#define PROFILE_STATISTICS_H

#include <stddef.h>

/* With fewer, a profile is not split, and a row gets no finding. */
enum { MIN_SAMPLES = 20 };

/* All zeroes is no ticks. */
struct weights {
    double sum;
    double norm; /* the root of the sum of squares */
};

void weights_add(struct weights *weights, double weight);
/* For another process. */
void weights_merge(struct weights *weights, const struct weights *other);
/* How many ticks of equal weight would give the same variance. */
double weights_count(const struct weights *weights);

/* With 95% confidence or more, the truth is no further than this from `share`. */
double share_error(double share, double count);
/* The same, for any share. */
double share_error_at_most(double count);

/* The mean over the largest; negative if all are 0.  `variance` is that of an amount's estimate. */
double balance_of(const double *amounts, size_t count, double variance);

/* 0 if `whole` is. */
static inline double fraction(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

#endif
