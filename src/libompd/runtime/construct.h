/* Telling sections from a loop by the code that a thread runs.

   libgomp keeps the same record for sections as for `schedule(dynamic)` from 1.  But the function
   that began the construct is still on the stack, and the two begin with different calls. */
#ifndef GOMPD_RUNTIME_CONSTRUCT_H
#define GOMPD_RUNTIME_CONSTRUCT_H

#include "thread.h"

/* For a thread that is known to be in one of the two.  Unavailable without its frames, or if their
   functions may have begun either. */
ompd_rc_t gompd_runs_sections(struct gompd_space *space, const struct gompd_thread *thread,
                              bool *is_sections);

#endif
