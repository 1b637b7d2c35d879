/* SPDX-License-Identifier: MIT */
#include "terms.h"

#include "util/hash.h"

enum { MAX_TERMS = 1 << 18 };

static bool can_be_operand(struct value value)
{
    return !symbol_is_local(value.symbol) && value.symbol != SYMBOL_STACK
           && (value.size == WORD_BYTES || value.widening != WIDENING_UNKNOWN);
}

static uint64_t hash_operand(uint64_t so_far, struct value value)
{
    unsigned widening = value.size == WORD_BYTES ? WIDENING_UNKNOWN : value.widening;
    return hash_number(hash_number(so_far, value.offset), (uint64_t)value.symbol << 8 | widening);
}

void term_name(struct flow *flow, struct state *state, const struct sum *sum, struct value *value)
{
    struct term term = {state_register(state, sum->base), state_register(state, sum->index),
                        sum->shift, sum->index_is_negated};
    if (sum->index_size)
        term.index = state_narrow(state, term.index, sum->index_size, sum->index_is_signed);
    if (!can_be_operand(term.base) || !can_be_operand(term.index))
        return;
    uint64_t offset = sum->displacement;
    if (term.base.size == WORD_BYTES) {
        offset += term.base.offset;
        term.base.offset = 0;
    }
    uint64_t hash = hash_operand(hash_operand(0, term.base), term.index);
    hash = hash_number(hash, (unsigned)term.shift << 1 | term.index_is_negated);
    if (!map_get(&flow->term_by_hash, hash)) {
        if (flow->terms.count == MAX_TERMS)
            return;
        map_put_index(
            &flow->term_by_hash, hash,
            VECTOR_ADD(flow->terms, arena_duplicate(&flow->arena, &term, 1, sizeof term)));
    }
    *value = (struct value){.offset = offset,
                            .symbol = SYMBOL_FIRST_TERM
                                      + (uint32_t)map_get_index(&flow->term_by_hash, hash),
                            .size = WORD_BYTES};
}

const struct term *term_of(const struct flow *flow, uint32_t symbol)
{
    return symbol >= SYMBOL_FIRST_TERM ? flow->terms.items[symbol - SYMBOL_FIRST_TERM] : NULL;
}
