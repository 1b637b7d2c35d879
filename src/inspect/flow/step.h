/* What one instruction does to a state, short of where it goes next.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FLOW_STEP_H
#define INSPECT_FLOW_STEP_H

#include "callees.h"
#include "state.h"

/* Where a value was read: an import's slot, or some entry of a constant table. */
struct source {
    uint64_t address;
    bool is_table;
    /* Of a table.  The value is base + (entry << shift). */
    uint32_t count; /* 0 if not known */
    uint8_t entry_size;
    bool is_signed;
    uint8_t shift;
    uint64_t base;
};

/* All zeroes is an empty list.  A value's `source` is an index in it, plus 1. */
struct sources {
    VECTOR(struct source) list;
    struct map by_hash;
};

void sources_clear(struct sources *sources);
/* NULL if it has none.  It lasts until the next step. */
const struct source *source_of(const struct sources *sources, struct value value);

void step_effects(struct flow *flow, struct sources *sources, const struct instruction *instruction,
                  struct state *state);
/* The function that a call or jump names, after its effects; NULL if it is not known. */
const struct callee *step_callee(struct flow *flow, const struct sources *sources,
                                 const struct instruction *instruction, struct state *state);

#endif
