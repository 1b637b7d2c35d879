/* Error bounds for shares that are estimated from weighted ticks.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_STATISTICS_H
#define PROFILE_STATISTICS_H

/* All zeroes is no ticks. */
struct weights {
    double sum;
    double norm; /* the root of the sum of squares */
};

void weights_add(struct weights *weights, double weight);
/* For another process, whose ticks may be correlated with these in any way. */
void weights_merge(struct weights *weights, const struct weights *other);
/* How many ticks of equal weight would give the same variance. */
double weights_count(const struct weights *weights);

/* With 95% confidence or more, the truth is no further than this from `share`. */
double share_error(double share, double count);
/* The same, for any share. */
double share_error_at_most(double count);

/* 0 if `whole` is. */
static inline double fraction(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

#endif
