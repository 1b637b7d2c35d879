/* SPDX-License-Identifier: MIT */
#include "allocations.h"

#include <string.h>
#include <unistd.h>

#include "command.h"
#include "util/text.h"

enum { MAX_ALLOCATIONS = 32 /* each takes an srun */ };

enum column { ID, NAME, STATE, UID, USER, NODES, REASON, COLUMN_COUNT };
#define COLUMNS "--format=%A|%i|%T|%U|%u|%N|%r"

static bool fail_as_unknown(const char *job, struct failure *failure)
{
    return failure_set(failure, FAILURE_OTHER,
                       "Slurm knows no job %s. `squeue --me` lists yours; one that has ended has "
                       "no processes to report on.",
                       job);
}

static bool add_nodes(struct allocation *allocation, const char *pattern, uint64_t deadline,
                      struct arena *arena, struct failure *failure)
{
    const char *argv[] = {"scontrol", "show", "hostnames", pattern, NULL};
    char *names = command_output(argv, deadline, failure);
    if (!names)
        return false;
    for (char *rest = names, *name; (name = strsep(&rest, "\n"));)
        if (name[0])
            LIST_ADD(arena, allocation->nodes, arena_copy(arena, name));
    free(names);
    return true;
}

static bool split_row(char *line, const char *row[COLUMN_COUNT])
{
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        row[i] = strsep(&line, "|");
    return row[COLUMN_COUNT - 1];
}

static void explain_state(const char *job, const char *row[COLUMN_COUNT], struct failure *failure)
{
    if (same_text(row[STATE], "PENDING"))
        failure_set(failure, FAILURE_OTHER,
                    "job %s is pending (%s), so it has no processes yet. Try again once it runs.",
                    job, row[REASON]);
    else
        failure_set(failure, FAILURE_OTHER,
                    "job %s is %s, and Slurm starts nothing in a job that is not running. If it "
                    "has left core files, give those.",
                    job, row[STATE]);
}

static bool add_rows(const char *job, char *rows, uint64_t deadline, struct arena *arena,
                     allocations_t *allocations, struct failure *failure)
{
    fail_as_unknown(job, failure);
    for (char *line; (line = strsep(&rows, "\n"));) {
        const char *row[COLUMN_COUNT];
        if (!split_row(line, row))
            continue;
        if (strtoul(row[UID], NULL, 10) != getuid())
            return failure_set(failure, FAILURE_OTHER,
                               "job %s belongs to %s, and only its owner can start a step in it. "
                               "Run ompstack as that user.",
                               job, row[USER]);
        if (!same_text(row[STATE], "RUNNING")) {
            explain_state(job, row, failure);
            continue;
        }
        if (allocations->count == MAX_ALLOCATIONS)
            return failure_set(failure, FAILURE_OTHER,
                               "job %s has more than %d tasks running. Name one, such as %s.", job,
                               MAX_ALLOCATIONS, row[NAME]);
        struct allocation allocation = {
            .id = arena_copy(arena, row[ID]),
            .name = arena_format(arena, "%.*s", (int)strcspn(row[NAME], "+"), row[NAME])};
        if (!add_nodes(&allocation, row[NODES], deadline, arena, failure))
            return false;
        LIST_ADD(arena, *allocations, allocation);
    }
    return allocations->count;
}

bool allocations_find(const char *job, uint64_t deadline, struct arena *arena,
                      allocations_t *allocations, struct failure *failure)
{
    const char *argv[] = {"squeue", "--noheader", "--all", "--states=all",
                          COLUMNS,  "--jobs",     job,     NULL};
    char *rows = command_output(argv, deadline, failure);
    if (!rows) /* its status is the same for every fault */
        return strstr(failure->message, "Invalid job id") && fail_as_unknown(job, failure);
    bool is_found = add_rows(job, rows, deadline, arena, allocations, failure);
    free(rows);
    return is_found;
}
