/* SPDX-License-Identifier: MIT */
#include "profile.h"

#include <inttypes.h>
#include <string.h>

#include "report/names.h"
#include "util/text.h"

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    arena_release(&profile->arena);
    free(profile);
}

const char *activity_name(enum activity activity)
{
    static const char *const names[ACTIVITY_COUNT] = {
        [ACTIVITY_UNKNOWN] = "unknown",       [ACTIVITY_WORK] = "work",
        [ACTIVITY_BARRIER] = "barrier",       [ACTIVITY_LOCK] = "lock",
        [ACTIVITY_SCHEDULING] = "scheduling", [ACTIVITY_IDLE] = "idle"};
    return names[activity];
}

double split_total(const struct profile_split *split)
{
    double total = 0;
    for (size_t i = 0; i < ACTIVITY_COUNT; i++)
        total += split->of[i];
    return total;
}

double split_computing(const struct profile_split *split)
{
    return MAX(split->of[ACTIVITY_WORK] - split->mpi - split->asleep, 0);
}

void split_add(struct profile_split *sum, const struct profile_split *split, double factor)
{
    for (size_t i = 0; i < ACTIVITY_COUNT; i++)
        sum->of[i] += split->of[i] * factor;
    sum->mpi += split->mpi * factor;
    sum->asleep += split->asleep * factor;
    sum->spinning += split->spinning * factor;
}

const char *profile_cut_name(struct arena *arena, const char *whole, size_t room)
{
    static const char gap[] = "...";
    char *name = name_shorten(whole);
    arena_adopt(arena, name);
    if (strlen(name) > room)
        name_elide(name, '<', '>');
    if (strlen(name) > room && name[0] != '(') {
        name_elide(name, '(', ')');
        name_drop(name, " const");
    }
    return strlen(name) <= room
               ? name
               : arena_format(arena, "%s%s", gap, name + strlen(name) - room + strlen(gap));
}

const char *profile_place(struct arena *arena, const char *function, const char *file,
                          uint32_t line)
{
    const char *name = profile_cut_name(arena, function, LONG_NAME);
    if (!file)
        return name;
    return line ? arena_format(arena, "%s at %s:%u", name, path_base(file), (unsigned)line)
                : arena_format(arena, "%s in %s", name, path_base(file));
}

const char *profile_row_words(struct arena *arena, const struct profile_row *row)
{
    return profile_place(arena, row->label, row->file, row->line);
}

const char *profile_process_words(struct arena *arena, const struct profile_process *process)
{
    return process->rank >= 0 ? arena_format(arena, "rank %" PRId64, process->rank)
                              : arena_format(arena, "process %" PRId64, process->pid);
}

const char *profile_line_words(struct arena *arena, const struct profile_line *line)
{
    if (!line->function)
        return profile_place(arena, line->call ? line->call : "an unknown place", NULL, 0);
    const char *place = profile_place(arena, line->function, line->file, line->line);
    return line->call
               ? arena_format(arena, "%s, in %s", place, profile_place(arena, line->call, NULL, 0))
               : place;
}

const char *profile_lock_words(const struct profile_lock *lock)
{
    if (lock->name)
        return lock->name;
    if (lock->kind == WAIT_UNKNOWN || wait_kind_has(lock->kind, IS_VAGUE)
        || wait_kind_has(lock->kind, IS_VARIABLE))
        return "a lock";
    const char *words = wait_kind_words(lock->kind);
    return starts_with(words, "for ") ? words + strlen("for ") : words;
}

double process_useful(const struct profile_process *process)
{
    const struct profile_table *table = &process->table;
    return split_computing(&table->split) * table->thread_seconds / table->seconds;
}
