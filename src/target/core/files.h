/* Finds a core's modules, and the files on disk that hold the code and symbols that it lacks.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_CORE_FILES_H
#define TARGET_CORE_FILES_H

#include "core.h"

/* Fails if an executable is given that is not the core's. */
bool files_find(struct core *core, struct failure *failure);

#endif
