/* A tick is one observation, however many threads it has: they wait for each other, so they are far
   from independent.  What a tick gives for a share lies between 0 and 1, and such a variable has no
   more variance than a coin with the same mean.  The bounds are therefore those of a coin.
   SPDX-License-Identifier: MIT */
#include "statistics.h"

#include <math.h>

#define Z_95 1.96

void weights_add(struct weights *weights, double weight)
{
    weights->sum += weight;
    weights->norm = hypot(weights->norm, weight);
}

/* Ranks may run in step, but the time of each tick is drawn anew, so their variances add. */
void weights_merge(struct weights *weights, const struct weights *other)
{
    weights->sum += other->sum;
    weights->norm = hypot(weights->norm, other->norm);
}

/* Kish's effective sample size. */
double weights_count(const struct weights *weights)
{
    double root = fraction(weights->sum, weights->norm);
    return root * root;
}

/* The further end of Wilson's interval, which holds for a share of 0 or 1 too. */
double share_error(double share, double count)
{
    if (count <= 0)
        return 1;
    double widening = Z_95 * Z_95 / count;
    double variance = fmax(share * (1 - share), 0) / count;
    double half_width = Z_95 * sqrt(variance + widening / (4 * count));
    return (half_width + widening * fabs(0.5 - share)) / (1 + widening);
}

/* Each end of the interval is a share whose own deviation reaches the estimate, and no deviation is
   larger than that of one half. */
double share_error_at_most(double count)
{
    return count > 0 ? fmin(Z_95 * sqrt(0.25 / count), 1) : 1;
}

/* Among equal amounts, chance puts the largest estimate about sqrt(2 ln count) deviations too
   high. */
double balance_of(const double *amounts, size_t count, double variance)
{
    double sum = 0, most = 0;
    for (size_t i = 0; i < count; i++) {
        sum += amounts[i];
        most = fmax(most, amounts[i]);
    }
    double mean = sum / (double)count;
    double by_chance = sqrt(2 * log((double)count) * variance);
    return most > 0 ? mean / fmax(most - by_chance, mean) : -1;
}
