/* ompstack --slurm, as it runs on each of the job's nodes.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_SLURM_NODE_H
#define OMPSTACK_SLURM_NODE_H

#include "ompstack/common/options.h"

int node_command(const struct options *options);

#endif
