/* SPDX-License-Identifier: MIT */
#include "live.h"

#include "ompstack/common/complain.h"
#include "ompstack/common/survey.h"

void live_command(const struct options *options, struct output *output)
{
    family_t family = {0};
    for (size_t i = 0; i < options->operand_count; i++)
        family_add(&family, options_pid(options->operands[i]));
    if (options->children)
        family_add_descendants(&family);
    struct survey_counts counts = survey_family(&family, options, output);
    if (counts.reports + counts.failures == 0)
        complain("none of the %zu processes from %s down has an OpenMP runtime loaded; if a daemon "
                 "started the ranks, as under srun, give the daemon's PID or their own",
                 family.count, options->operands[0]);
    free(family.items);
}
