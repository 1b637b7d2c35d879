/* Symbols as their programmers wrote them.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FRAMES_NAMES_H
#define INSPECT_FRAMES_NAMES_H

#include "util/arena.h"

/* Undoes C++ mangling and gfortran's for module members.  `declared`, which may be NULL, is the
   name in the debug information: it shows what a compiler has added to a plain symbol. */
const char *name_readable(struct arena *arena, const char *symbol, const char *declared,
                          const char *file);
/* Where the suffix of an outlined body's symbol begins, or NULL. */
const char *name_outlined_suffix(const char *symbol);

#endif
