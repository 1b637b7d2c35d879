/* Names for sums of values that are not constants, such as &locks[i].  Code that works one out
   twice gets the same symbol, and its value can be had from those of its operands.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FLOW_TERMS_H
#define INSPECT_FLOW_TERMS_H

#include "code.h"
#include "state.h"

/* base + (index << shift), or minus that.  An operand of 4 bytes is widened as it says. */
struct term {
    struct value base;
    struct value index;
    uint8_t shift;
    bool index_is_negated;
};

/* Sets `value` to the whole of `sum`, unless an operand is not wholly known or has no lasting
   name. */
void term_name(struct flow *flow, struct state *state, const struct sum *sum, struct value *value);
/* NULL if `symbol` is no term's. */
const struct term *term_of(const struct flow *flow, uint32_t symbol);

#endif
