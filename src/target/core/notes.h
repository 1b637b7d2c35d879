/* A core's notes: its threads, signal, auxiliary vector and mapped files.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_CORE_NOTES_H
#define TARGET_CORE_NOTES_H

#include "core.h"

/* Reads as many as are sound.  False if that is not all of them. */
bool notes_read(struct core *core, const struct headers *headers);

#endif
