/* SPDX-License-Identifier: MIT */
#include "descendants.h"

#include <inttypes.h>

#include "say.h"
#include "util/text.h"

enum { MAX_NAMED = 4 };

typedef VECTOR(const struct report_descendant *) descendants_t;

/* "descendants 12, 13 and 14 (python)" */
static const char *say_list(struct report *report, const descendants_t *chosen)
{
    const char *pids = "";
    size_t named = MIN(chosen->count, MAX_NAMED);
    for (size_t i = 0; i < named; i++)
        pids = say_joined(report, pids, SAY("%" PRId64, chosen->items[i]->pid),
                          i + 1 == chosen->count);
    if (named < chosen->count)
        pids = say_joined(report, pids, SAY("%zu more", chosen->count - named), true);
    const char *list = SAY("%s %s", by_count(chosen->count, "descendant", "descendants"), pids);

    const char *program = chosen->items[0]->program;
    FOR_EACH (descendant, *chosen)
        if (!same_text((*descendant)->program, program))
            return list;
    return program ? SAY("%s (%s)", list, program) : list;
}

const char *say_descendants(struct report *report)
{
    descendants_t stuck = {0};
    descendants_t with_openmp = {0};
    descendants_t with_mpi = {0};
    FOR_EACH (descendant, report->descendants) {
        if (descendant->seems_stuck)
            VECTOR_ADD(stuck, descendant);
        else if (descendant->has_openmp)
            VECTOR_ADD(with_openmp, descendant);
        else
            VECTOR_ADD(with_mpi, descendant);
    }
    const char *phrase = NULL;
    if (stuck.count)
        phrase = SAY("its %s %s stuck", say_list(report, &stuck),
                     by_count(stuck.count, "looks", "look"));
    else if (with_openmp.count)
        phrase = SAY("its %s %s an OpenMP runtime loaded", say_list(report, &with_openmp),
                     by_count(with_openmp.count, "has", "have"));
    else if (with_mpi.count)
        phrase = SAY("its %s %s MPI loaded", say_list(report, &with_mpi),
                     by_count(with_mpi.count, "has", "have"));
    free(stuck.items);
    free(with_openmp.items);
    free(with_mpi.items);
    return phrase;
}

const char *say_descendants_remedy(struct report *report)
{
    return SAY("Descendants are included in: ompstack --children %" PRId64, report->pid);
}
