/* The one entry point of libgompd-inspect.so, which a debugger's plugin loads.
   SPDX-License-Identifier: MIT */
#ifndef DEBUGGER_LOOK_H
#define DEBUGGER_LOOK_H

#include <stdbool.h>

#include "host/host.h"

/* Besides inspect_look's flags: the JSON goes without the tasks, of which there may be millions. */
#define INSPECT_OMIT_TASKS 0x10000u

/* Looks once at the host's process.  `*json` gets the report, and `*text` its verdict as ompstack
   words it for a terminal of `width` columns (0 for none).

   On failure `*json` is NULL and `*text` says why, or is NULL too if memory ran out.  It never
   ends the debugger.  The caller frees both. */
bool gompd_debugger_look(const inspect_host_t *host, unsigned flags, unsigned width, char **json,
                         char **text);

#endif
