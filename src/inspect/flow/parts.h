/* The bounds of functions, and where exceptions land in them, from the unwind tables.  Stripping
   leaves those.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FLOW_PARTS_H
#define INSPECT_FLOW_PARTS_H

#include "image.h"

/* An exception from a call in `calls` lands at `pad`. */
struct landing {
    struct span calls;
    uint64_t pad;
};

/* The code of one unwind record: a function, or the .cold part of one. */
struct part {
    struct span code;
    struct image *image;
    struct span record;
    bool starts_in_frame;          /* so it is not entered by a call */
    LIST(struct landing) landings; /* by address */
};

/* NULL if no record covers `address`, or if any of it cannot be understood. */
const struct part *part_at(struct flow *flow, uint64_t address);
/* The part that starts the function to which `part` belongs; or NULL. */
const struct part *part_head(struct flow *flow, const struct part *part);
/* Where an exception from the call that returns to `return_address` lands; or 0. */
uint64_t part_landing_pad(const struct part *part, uint64_t return_address);
/* Fills in image->unwind_entries.  False if there are none. */
bool parts_list(struct flow *flow, struct image *image);

#endif
