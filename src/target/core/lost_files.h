/* What to say of a core's files that were not found, or not in its version.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_CORE_LOST_FILES_H
#define TARGET_CORE_LOST_FILES_H

#include "core.h"

/* For the end of a look: only then is it known which of them were needed. */
void lost_files_warn(struct core *core);

/* Replaces `failure` if one of them may be why no runtime could be read. */
void lost_files_explain(const struct core *core, struct failure *failure);

#endif
