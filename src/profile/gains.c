/* SPDX-License-Identifier: MIT */
#include "gains.h"

#include <math.h>

/* In CPUs, wanted by threads that are not OpenMP's. */
#define MANY_OTHERS 0.25

/* At best a team's members share its work evenly and never wait, which saves their mean loss.
   Without a lock the barrier's wait may go too, and so the lock's own mean is no bound.  But no
   thread ends sooner by more than the time for which threads waited.  Scheduling is alike. */
static struct profile_gain gain_of(const struct part *parts, size_t count)
{
    struct profile_gain gain = {0};
    for (const struct part *part = parts; part < parts + count; part++) {
        const struct row_sums *row = part->row;
        double false_waiting = row->mean_barrier * row_false_part(row);
        double loss = fmin(row->mean_loss - false_waiting, row->wall) / part->source->sums->seconds;
        gain.all += loss;
        gain.barrier +=
            fmin(loss, (row->mean_barrier - false_waiting) / part->source->sums->seconds);
        gain.lock += fmin(loss, row->all_lock / part->source->sums->seconds);
        gain.scheduling += fmin(loss, row->all_scheduling / part->source->sums->seconds);
    }
    return gain;
}

/* What each process could gain. */
struct savings {
    double largest; /* in its own time: the others may be waiting for that one */
    double seconds; /* of all together, which is less if they run one after another */
};

static void add_saving(struct savings *savings, double gain, const struct table_source *source)
{
    savings->largest = fmax(savings->largest, gain);
    savings->seconds += gain * source->sums->seconds;
}

static double bound_of(struct savings savings, const struct profile_table *table)
{
    return fmin(savings.largest, fraction(savings.seconds, table->seconds));
}

struct profile_gain gains_of_row(const struct profile_table *table, const parts_t *parts)
{
    struct savings barrier = {0}, lock = {0}, scheduling = {0}, all = {0};
    for (size_t first = 0, end = 0; first < parts->count; first = end) {
        const struct table_source *source = parts->items[first].source;
        while (end < parts->count && parts->items[end].source == source)
            end++;
        struct profile_gain gain = gain_of(parts->items + first, end - first);
        add_saving(&barrier, gain.barrier, source);
        add_saving(&lock, gain.lock, source);
        add_saving(&scheduling, gain.scheduling, source);
        add_saving(&all, gain.all, source);
    }
    return (struct profile_gain){.barrier = bound_of(barrier, table),
                                 .lock = bound_of(lock, table),
                                 .scheduling = bound_of(scheduling, table),
                                 .all = bound_of(all, table)};
}

/* Amdahl's law.  Time in MPI is left out: it may be a wait for another rank's regions. */
void gains_add_scaling(struct profile_table *table, const struct table_source *sources,
                       size_t count)
{
    double elapsed = 0, serial = 0, unreadable = 0;
    struct savings savings = {0};
    for (const struct table_source *source = sources; source < sources + count; source++) {
        const struct process_sums *sums = source->sums;
        double own = fmax(sums->rows.items[0]->wall - sums->serial_mpi, 0);
        /* More threads do not shorten a sleep. */
        double awake = fmax(own - sums->serial_asleep, 0);
        double gain = awake / sums->seconds * (1 - 1.0 / MAX(sums->most_threads, 1));
        add_saving(&savings, gain, source);
        elapsed += sums->seconds;
        serial += own;
        unreadable += sums->unreadable;
        table->has_other_threads |= sums->usage.others >= MANY_OTHERS * sums->seconds;
    }
    table->serial_gain = bound_of(savings, table);
    table->serial = fraction(serial, elapsed);
    table->speedup_limit = table->serial > 0 ? 1 / table->serial : -1;
    if (fraction(unreadable, elapsed) >= MUCH_UNIDENTIFIED)
        table->serial = -1;
    if (table->serial < 0 || table->has_other_threads || (count > 0 && sources->too_few))
        table->serial_gain = table->speedup_limit = -1;
}
