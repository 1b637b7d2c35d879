/* The limits that bear on a process's speed.  The others are named where they explain a finding.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_TEXT_LIMITS_H
#define RENDER_TEXT_LIMITS_H

#include "render/common/describe.h"

void text_limits(struct writer *out, const struct report *report);

#endif
