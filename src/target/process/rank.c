#include "rank.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/numbers.h"
#include "util/text.h"

/* Best first.  A batch system's number comes last, because the ranks that mpirun starts inside an
   allocation inherit the number of the step that runs mpirun or its daemon. */
static const char *const variables[] = {
    "OMPI_COMM_WORLD_RANK=", "PMI_RANK=", "PMIX_RANK=", "PMI_ID=", "SLURM_PROCID=",
};

void rank_consider(struct rank_search *search, const char *entry)
{
    for (size_t i = 0; i + search->merit < COUNT_OF(variables); i++) {
        if (!starts_with(entry, variables[i]))
            continue;
        const char *digits = entry + strlen(variables[i]);
        uint64_t rank = strtoull(digits, NULL, 10);
        if (digits[0] && !digits[strspn(digits, "0123456789")] && rank <= INT32_MAX)
            *search = (struct rank_search){COUNT_OF(variables) - i, rank};
    }
}

struct rank_search rank_search_process(pid_t pid)
{
    struct rank_search search = {0};
    char *path = text_format("/proc/%d/environ", pid);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return search;

    char *entry = NULL;
    size_t capacity = 0;
    while (getdelim(&entry, &capacity, '\0', file) > 0)
        rank_consider(&search, entry);
    free(entry);
    fclose(file);
    return search;
}

int64_t rank_of_process(pid_t pid)
{
    struct rank_search search = rank_search_process(pid);
    return search.merit ? (int64_t)search.rank : RANK_NONE;
}
