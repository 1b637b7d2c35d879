/* Turns addresses into the report's frames and names, asking the host once for each.  For a probe
   it asks nothing, and frames have only their address, file and origin.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FRAMES_SYMBOLIZER_H
#define INSPECT_FRAMES_SYMBOLIZER_H

#include "inspect/snapshot/snapshot.h"

/* One machine frame: its inlined functions, innermost first, then the real one. */
struct machine_frame {
    size_t count;
    struct report_frame frames[];
};

#define FRAME_AFTER_CALL 1u  /* the address follows a call, and stands for that call */
#define FRAME_FOR_RUNTIME 2u /* the code runs on the runtime's behalf */

/* Set `snapshot`, and zero the rest, to begin. */
struct symbolizer {
    const struct snapshot *snapshot;
    struct map frames[(FRAME_AFTER_CALL | FRAME_FOR_RUNTIME) + 1]; /* by flags, then by address */
    struct map constructs;                                         /* by a body's entry */
    struct map callees;                                            /* by return address */
    struct map variables;
    struct map modules; /* indexes of the report's, by start address */
    const char *inlined_program;
};

void symbolizer_release(struct symbolizer *symbolizer);

/* Says that the outlined function at `address` is the body of a "parallel" or a "task".  Call it
   before asking for any place. */
void symbolizer_note_body(struct symbolizer *symbolizer, ompd_addr_t address,
                          const char *construct);
/* Names a call that started a region, which may be all that is left of an inlined Fortran main
   program.  Call it before asking for any place. */
void symbolizer_note_caller(struct symbolizer *symbolizer, ompd_addr_t call_site);

const struct machine_frame *symbolizer_frame(struct symbolizer *symbolizer, ompd_addr_t address,
                                             unsigned flags);
/* The call that returns to `address`, and the function that starts there.  NULL for 0. */
const struct report_frame *symbolizer_call(struct symbolizer *symbolizer, ompd_addr_t address);
const struct report_frame *symbolizer_entry(struct symbolizer *symbolizer, ompd_addr_t address);
/* A new frame for the function that starts at `entry`, which has left the stack by a tail call. */
struct report_frame *symbolizer_gone(struct symbolizer *symbolizer, ompd_addr_t entry);
/* The function that the call before `return_address` went to, if it has left the stack by a tail
   call, which it has unless `inner` is in it.  NULL also if the call does not name it. */
const struct report_frame *symbolizer_tail_caller(struct symbolizer *symbolizer,
                                                  ompd_addr_t return_address,
                                                  const struct report_frame *inner);
/* The name of the variable, or the part of one, at `address`; NULL if it has none. */
const char *symbolizer_variable(struct symbolizer *symbolizer, ompd_addr_t address);
/* Gives it a name that was found in another way. */
void symbolizer_note_variable(struct symbolizer *symbolizer, ompd_addr_t address, const char *name);
/* The name of the critical section whose lock that is; NULL unless it is a named one's. */
const char *symbolizer_critical(const struct symbolizer *symbolizer, ompd_addr_t address);

#endif
