/* The wrappers of longjmp and its like. */
#ifndef GOMPD_AGENT_JUMPS_H
#define GOMPD_AGENT_JUMPS_H

#include "loaded.h"

/* Finds the functions that they pass their calls to.  For use with loaded_visit. */
void agent_find_jumps(struct loaded *loaded, void *unused);

#endif
