/* SPDX-License-Identifier: MIT */
#include "step.h"

#include "terms.h"
#include "util/hash.h"

void sources_clear(struct sources *sources)
{
    free(sources->list.items);
    map_clear(&sources->by_hash, NULL);
}

const struct source *source_of(const struct sources *sources, struct value value)
{
    return value.source ? &sources->list.items[value.source - 1] : NULL;
}

/* Equal sources get the same number, or values would lose them where paths meet. */
static struct value with_source(struct sources *sources, struct value value, struct source source)
{
    uint64_t shape = source.is_table | (unsigned)source.is_signed << 1
                     | (unsigned)source.entry_size << 8 | (unsigned)source.shift << 16
                     | (uint64_t)source.count << 32;
    uint64_t hash = hash_number(hash_number(hash_number(0, source.address), source.base), shape);
    if (!map_get(&sources->by_hash, hash) && sources->list.count < UINT16_MAX)
        map_put_index(&sources->by_hash, hash, VECTOR_ADD(sources->list, source));
    value.source = (uint16_t)(map_get_index(&sources->by_hash, hash) + 1);
    return value;
}

/* Takes apart a sum of a constant and one register that is not. */
static bool split_sum(struct state *state, const struct sum *sum, uint64_t *constant,
                      struct value *variable)
{
    struct value base = state_register(state, sum->base);
    struct value index = state_register(state, sum->index);
    bool base_is_constant = value_is(base, SYMBOL_ZERO);
    if (sum->index_is_negated || base_is_constant == value_is(index, SYMBOL_ZERO)
        || (!base_is_constant && (sum->shift || sum->index_size)))
        return false;
    *constant = sum->displacement + (base_is_constant ? base.offset : index.offset);
    *variable = base_is_constant ? index : base;
    return true;
}

/* The start of the constant table that a load indexes, or 0.  An index that is known counts as any
   other: branches are not decided, so it may be one that the table's guard would have refused. */
static uint64_t table_of(struct flow *flow, struct state *state, const struct sum *sum)
{
    if (sum->index == REGISTER_NONE || sum->index_is_negated)
        return 0;
    struct value starts[] = {state_register(state, sum->base), state_register(state, sum->index)};
    for (size_t i = 0; i < (sum->shift || sum->index_size ? 1 : COUNT_OF(starts)); i++) {
        uint64_t start = starts[i].offset + sum->displacement;
        const struct image *image = value_is(starts[i], SYMBOL_ZERO) ? image_at(flow, start) : NULL;
        if (image && image_is_constant(image, start))
            return start;
    }
    return 0;
}

static struct value load(struct flow *flow, struct sources *sources, const struct effect *effect,
                         struct state *state)
{
    struct value address = state_sum(state, flow->machine, &effect->sum);
    struct value value = state_load(state, address, effect->size, effect->is_signed);
    if (!effect->size || effect->size > WORD_BYTES)
        return value;
    const struct image *image =
        value_is(address, SYMBOL_ZERO) ? image_at(flow, address.offset) : NULL;
    bool is_import = image && image_import(image, address.offset);
    uint64_t table = is_import ? 0 : table_of(flow, state, &effect->sum);
    if (table)
        return with_source(sources, value,
                           (struct source){.address = table,
                                           .is_table = true,
                                           .count = state->range,
                                           .entry_size = effect->size,
                                           .is_signed = effect->is_signed});
    uint64_t number;
    if ((is_import || (image && image_is_constant(image, address.offset)))
        && code_read_number(flow, address.offset, effect->size, &number))
        value = value_constant(widen(number, effect->size, effect->is_signed));
    return is_import ? with_source(sources, value, (struct source){.address = address.offset})
                     : value;
}

/* An entry of a jump table is widened, scaled and added to a base on its way to the jump. */
static struct value compute(struct flow *flow, struct sources *sources, const struct effect *effect,
                            struct state *state)
{
    const struct sum *sum = &effect->sum;
    uint32_t next_symbol = state->next_symbol;
    struct value value = state_sum(state, flow->machine, sum);
    bool is_copy = sum->index == REGISTER_NONE && !sum->displacement;
    bool is_lost = value.size < WORD_BYTES || state->next_symbol != next_symbol;
    if (effect->size == WORD_BYTES && !is_copy && is_lost)
        term_name(flow, state, sum, &value);
    value = state_narrow(state, value, effect->size, effect->is_signed);
    uint64_t constant;
    struct value entry;
    const struct source *known =
        split_sum(state, sum, &constant, &entry) ? source_of(sources, entry) : NULL;
    if (!known || !known->is_table)
        return value;
    struct source table = *known;
    unsigned size = sum->index_size ? sum->index_size : effect->size;
    bool is_as_read = !table.base && !table.shift;
    if (size < table.entry_size || (!is_as_read && (size < WORD_BYTES || sum->shift))) {
        value.source = 0;
        return value;
    }
    if (size == table.entry_size)
        table.is_signed = sum->index_size ? sum->index_is_signed : effect->is_signed;
    table.shift += sum->shift;
    table.base += constant;
    return with_source(sources, value, table);
}

void step_effects(struct flow *flow, struct sources *sources, const struct instruction *instruction,
                  struct state *state)
{
    const struct machine *machine = flow->machine;
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        switch (effect->kind) {
        case EFFECT_SET:
            state_set(state, machine, effect->reg, compute(flow, sources, effect, state));
            break;
        case EFFECT_LOAD:
            state_set(state, machine, effect->reg, load(flow, sources, effect, state));
            break;
        case EFFECT_STORE:
            state_store(state, state_sum(state, machine, &effect->sum), effect->size,
                        state_register(state, effect->reg));
            break;
        case EFFECT_CONSUME:
            state_consume(state, state_register(state, effect->reg));
            break;
        }
    }
    for (uint64_t rest = instruction->clobbered; rest; rest &= rest - 1)
        state_set(state, machine, __builtin_ctzll(rest), state_unknown(state));
    state->has_pushed |= instruction->pushes;
    if (instruction->masks)
        state->range = MAX(state->range, instruction->range);
    else if (instruction->range)
        state->next_range = instruction->range;
}

const struct callee *step_callee(struct flow *flow, const struct sources *sources,
                                 const struct instruction *instruction, struct state *state)
{
    if (instruction->target_register == REGISTER_NONE)
        return callee_at(flow, instruction->target);
    struct value target = state_register(state, instruction->target_register);
    const struct source *source = source_of(sources, target);
    if (source && !source->is_table)
        return callee_through(flow, source->address);
    return value_is(target, SYMBOL_ZERO) ? callee_at(flow, target.offset) : NULL;
}
