/* The target's code and constants, for the rest of this folder.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FLOW_CODE_H
#define INSPECT_FLOW_CODE_H

#include "inspect/snapshot/session.h"
#include "machine.h"

struct flow {
    const struct session *session;
    const struct machine *machine; /* NULL if the architecture has none */
    struct decoder decoder;
    bool lacks_decoder;
    uint64_t effort; /* what is left of one look's allowance */

    /* What has been worked out, by address.  The arena holds all but the walks. */
    struct arena arena;
    struct map pages;
    struct map images;
    struct map parts;
    struct map callees;
    struct map imports;
    struct map mentions;
    struct map walks;
    struct map positions;
    struct map term_by_hash;
    VECTOR(const struct term *) terms;
};

/* Loads the decoder if it must.  Nothing else in this folder may be called unless it is true. */
bool code_is_readable(struct flow *flow);
/* Takes from the look's allowance, in instructions followed.  False once that is used up. */
bool code_spend(struct flow *flow, uint64_t effort);

/* For what does not change.  Pages are kept, since a debugger's reads are slow. */
bool code_read(struct flow *flow, uint64_t address, size_t size, void *buffer);
bool code_read_number(struct flow *flow, uint64_t address, size_t size, uint64_t *number);
bool code_decode(struct flow *flow, uint64_t address, struct instruction *instruction);
/* Replaces `references` with those of the code in a range. */
bool code_find_references(struct flow *flow, uint64_t start, uint64_t end,
                          references_t *references);

#endif
