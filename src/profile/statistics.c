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

/* Standard deviations add at worst, as they do when ranks run in step. */
void weights_merge(struct weights *weights, const struct weights *other)
{
    weights->sum += other->sum;
    weights->norm += other->norm;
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
