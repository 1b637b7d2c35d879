/* Turns addresses into the report's frames and names, asking the host once for each.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FRAMES_SYMBOLIZER_H
#define INSPECT_FRAMES_SYMBOLIZER_H

#include "inspect/snapshot/snapshot.h"

typedef struct places places_t;

/* One machine frame: its inlined functions, innermost first, then the real one. */
typedef struct place {
    struct report_frame *frames;
    size_t count; /* 0 only if memory ran out */
} place_t;

#define PLACE_RETURN 1u  /* the address follows a call, and stands for that call */
#define PLACE_RUNTIME 2u /* the code runs on the runtime's behalf */

places_t *places_new(snapshot_t *snapshot);
void places_free(places_t *places);

/* Says that the outlined function at `address` is the body of such a construct.  Call it before
   asking for any place. */
void places_note_body(places_t *places, ompd_addr_t address, bool is_task);

/* Names a call that started a region, which may be all that is left of an inlined Fortran main
   program.  Call it before asking for any place. */
void places_note_caller(places_t *places, ompd_addr_t call_site);

place_t places_get(places_t *places, ompd_addr_t address, unsigned flags);
/* The call that returns to `address`, and the function that starts there.  NULL for 0. */
const struct report_frame *places_call(places_t *places, ompd_addr_t address);
const struct report_frame *places_entry(places_t *places, ompd_addr_t address);
/* The function that the call before `return_address` went to, if it has left the stack by a tail
   call, which it has unless `inner` is in it.  NULL also if the call does not name it. */
const struct report_frame *places_tail_caller(places_t *places, ompd_addr_t return_address,
                                              const struct report_frame *inner);
/* The name of the variable, or the part of one, at `address`; NULL if it has none. */
const char *places_variable(places_t *places, ompd_addr_t address);

#endif
