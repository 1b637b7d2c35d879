/* From variables, along their pointers, to locks on the heap: "grid.locks[5]", "grid%locks(7)".
   Only an element within known bounds is named, and only if its type is a lock's.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_LOCK_PATHS_H
#define TARGET_ELF_LOCK_PATHS_H

#include "lock_types.h"
#include "variables.h"

enum { LOCK_PATH_SIZE = 256 };

/* Set the first four members, and zero the rest, to begin. */
struct lock_search {
    struct frame_context target; /* only its memory, word size and byte order */
    size_t count;
    const uint64_t *addresses;
    char **names; /* one for each address, for the caller to free */

    size_t named;
    size_t steps;
    size_t last_step; /* that the current variable may take */
    struct reaches reaches;
    bool is_fortran;
    char path[LOCK_PATH_SIZE];
};

/* Names the locks that the variable leads to, unless an earlier one has.  It is a
   variable_visitor_t for a lock_search, and gives false once no more can be found. */
bool lock_paths_search(const struct variable *variable, void *search);
void lock_paths_finish(struct lock_search *search);

#endif
