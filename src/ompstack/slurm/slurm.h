/* ompstack --slurm JOBID
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_SLURM_SLURM_H
#define OMPSTACK_SLURM_SLURM_H

#include "ompstack/common/output.h"

/* Whether this is the ompstack that another has started on a node. */
bool slurm_is_on_node(void);
void slurm_command(const struct options *options, struct output *output);

#endif
