/* SPDX-License-Identifier: MIT */
#include "rank.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_RANK_DIGITS 10

/* Best first.  A batch system's number comes last, because the ranks that mpirun starts inside an
   allocation inherit the number of the step that runs mpirun or its daemon. */
static const char *const variables[] = {
    "OMPI_COMM_WORLD_RANK=", "PMI_RANK=", "PMIX_RANK=", "PMI_ID=", "SLURM_PROCID=",
};

#define VARIABLE_COUNT (sizeof variables / sizeof *variables)

struct search {
    size_t variable; /* the best one seen so far */
    int64_t rank;
};

static int64_t parse_rank(const char *digits, size_t length)
{
    if (length == 0 || length > MAX_RANK_DIGITS)
        return RANK_NONE;
    int64_t rank = 0;
    for (size_t i = 0; i < length; i++) {
        if (digits[i] < '0' || digits[i] > '9')
            return RANK_NONE;
        rank = rank * 10 + (digits[i] - '0');
    }
    return rank <= INT32_MAX ? rank : RANK_NONE;
}

static void consider(struct search *search, const char *entry, size_t length)
{
    for (size_t i = 0; i < search->variable; i++) {
        size_t prefix = strlen(variables[i]);
        if (length < prefix || memcmp(entry, variables[i], prefix) != 0)
            continue;
        int64_t rank = parse_rank(entry + prefix, length - prefix);
        if (rank != RANK_NONE)
            *search = (struct search){i, rank};
        return;
    }
}

int64_t rank_from_environment(const char *block, size_t size)
{
    struct search search = {VARIABLE_COUNT, RANK_NONE};
    for (size_t at = 0; at < size;) {
        size_t length = strnlen(block + at, size - at);
        consider(&search, block + at, length);
        at += length + 1;
    }
    return search.rank;
}

int64_t rank_of_process(pid_t pid)
{
    char path[sizeof "/proc/-2147483648/environ"];
    snprintf(path, sizeof path, "/proc/%d/environ", (int)pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return RANK_NONE;

    struct search search = {VARIABLE_COUNT, RANK_NONE};
    char *entry = NULL;
    size_t capacity = 0;
    while (getdelim(&entry, &capacity, '\0', file) > 0)
        consider(&search, entry, strlen(entry));
    free(entry);
    fclose(file);
    return search.rank;
}
