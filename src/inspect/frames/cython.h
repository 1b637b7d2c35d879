/* The names that Cython gives its C functions.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FRAMES_CYTHON_H
#define INSPECT_FRAMES_CYTHON_H

#include "util/arena.h"

/* "_binning._map_to_bins" for __pyx_pf_7sklearn_8_binning_2_map_to_bins in the file `module`.  An
   outlined body keeps its suffix.  Any other name, and NULL, is given back as it is. */
const char *cython_name(struct arena *arena, const char *name, const char *module);

#endif
