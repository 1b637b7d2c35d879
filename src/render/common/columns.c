/* SPDX-License-Identifier: MIT */
#include "columns.h"

#include "util/text.h"

/* With this much unknown, the work that was seen may be far from all. */
#define DOUBTFUL_SHARE 0.05

const struct column columns[COLUMN_COUNT] = {{ACTIVITY_WORK, "work", "work"},
                                             {COLUMN_MPI, "MPI", "in MPI"},
                                             {COLUMN_ASLEEP, "asleep", "asleep (as for I/O)"},
                                             {ACTIVITY_BARRIER, "barrier", "waiting at barriers"},
                                             {ACTIVITY_LOCK, "lock", "waiting for locks"},
                                             {ACTIVITY_SCHEDULING, "scheduling", "scheduling"},
                                             {ACTIVITY_IDLE, "idle", "idle"},
                                             {ACTIVITY_UNKNOWN, "unknown", "unknown"}};

double column_share(const struct column *column, const struct profile_split *split)
{
    if (column->source == COLUMN_MPI)
        return split->mpi;
    if (column->source == COLUMN_ASLEEP)
        return split->asleep;
    return column->source == ACTIVITY_WORK ? split_computing(split) : split->of[column->source];
}

const char *columns_percent(struct arena *arena, double share)
{
    return share > 0 && share < 0.005 ? "<1%" : arena_format(arena, "%.0f%%", 100 * share);
}

const char *columns_summary(struct arena *arena, const struct profile_split *split)
{
    return arena_format(arena, "%s of the threads' time was %swork",
                        columns_percent(arena, split_computing(split)),
                        split->of[ACTIVITY_UNKNOWN] >= DOUBTFUL_SHARE ? "seen to be " : "");
}

const char *columns_subject(struct arena *arena, const struct profile *profile)
{
    const struct profile_process *first = profile->processes.items;
    size_t count = profile->processes.count;
    bool one_program = count > 0, all_ranks = true;
    FOR_EACH (process, profile->processes) {
        one_program &= same_text(process->program, first->program);
        all_ranks &= process->rank >= 0;
    }
    const char *who = count == 1
                          ? profile_process_words(arena, first)
                          : arena_format(arena, "%zu %s", count, all_ranks ? "ranks" : "processes");
    return one_program ? arena_format(arena, "%s (%s)", who, path_base(first->program)) : who;
}
