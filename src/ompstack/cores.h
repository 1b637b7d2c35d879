/* ompstack CORE... [EXECUTABLE], or EXECUTABLE CORE...
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_CORES_H
#define OMPSTACK_CORES_H

#include "ompstack/common/output.h"

void cores_command(const struct options *options, struct output *output);

#endif
