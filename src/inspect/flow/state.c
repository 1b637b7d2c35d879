/* SPDX-License-Identifier: MIT */
#include "state.h"

#include <string.h>

struct value state_unknown(struct state *state)
{
    return (struct value){.symbol = state->next_symbol++, .size = WORD_BYTES};
}

void state_enter(struct state *state, const struct machine *machine)
{
    *state = (struct state){.next_symbol = SYMBOL_FIRST_LOCAL};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        state->registers[i] = state_unknown(state);
    state->registers[machine->stack_pointer].symbol = SYMBOL_STACK;
    for (unsigned i = 0; i < FLOW_ARGUMENT_COUNT; i++) {
        struct value argument = {.symbol = SYMBOL_FIRST_ARGUMENT + i, .size = WORD_BYTES};
        if (i < machine->argument_count)
            state->registers[machine->arguments[i]] = argument;
        else
            state->slots[state->slot_count++] = (struct slot){
                machine->return_address_bytes + WORD_BYTES * (i - machine->argument_count),
                WORD_BYTES, argument};
    }
}

/* ---- Slots ---- */

/* Those that overlap [start, end). */
static void forget_slots(struct state *state, int64_t start, int64_t end)
{
    uint8_t count = 0;
    for (size_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].offset + state->slots[i].size <= start || state->slots[i].offset >= end)
            state->slots[count++] = state->slots[i];
    state->slot_count = count;
}

static void expose(struct state *state, int64_t offset)
{
    if (offset >= 0)
        state->arguments_are_exposed = true;
    else
        state->exposed_from = MIN(state->exposed_from, offset);
    forget_slots(state, MIN(offset, 0), offset >= 0 ? INT64_MAX : 0);
}

void state_consume(struct state *state, struct value value)
{
    if (value.symbol == SYMBOL_STACK)
        expose(state, (int64_t)value.offset);
}

static bool is_followed(const struct state *state, int64_t offset, unsigned size)
{
    return offset > INT32_MIN && offset < INT32_MAX && (size == 4 || size == WORD_BYTES)
           && (offset >= 0 ? !state->arguments_are_exposed : offset + size <= state->exposed_from);
}

static bool is_shared(const struct state *state, const struct slot *slot)
{
    uint32_t symbol = slot->value.symbol;
    bool found = symbol != SYMBOL_ZERO && symbol < SYMBOL_FIRST_LOCAL;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        found |= state->registers[i].symbol == symbol;
    for (size_t i = 0; i < state->held_count; i++)
        found |= state->held[i].address.symbol == symbol;
    return found;
}

/* When they are full, the oldest one that says nothing of a register, argument or lock goes. */
static void add_slot(struct state *state, struct slot slot)
{
    for (size_t i = 0; i < state->slot_count && state->slot_count == MAX_SLOTS; i++)
        if (!is_shared(state, &state->slots[i]))
            forget_slots(state, state->slots[i].offset, state->slots[i].offset + 1);
    slot.value.size = MIN(slot.value.size, slot.size);
    if (state->slot_count < MAX_SLOTS && is_followed(state, slot.offset, slot.size))
        state->slots[state->slot_count++] = slot;
}

static const struct slot *find_slot(const struct state *state, int64_t offset)
{
    for (size_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].offset == offset)
            return &state->slots[i];
    return NULL;
}

void state_store(struct state *state, struct value address, unsigned size, struct value value)
{
    state_consume(state, value);
    if (!value_is(address, SYMBOL_STACK))
        return;
    int64_t offset = (int64_t)address.offset;
    forget_slots(state, offset, size && offset < INT32_MAX ? offset + size : INT64_MAX);
    add_slot(state, (struct slot){offset, (uint8_t)size, value});
}

struct value state_load(struct state *state, struct value address, unsigned size, bool is_signed)
{
    if (!value_is(address, SYMBOL_STACK))
        return state_unknown(state);
    const struct slot *slot = find_slot(state, (int64_t)address.offset);
    if (slot && slot->size >= size)
        return state_narrow(state, slot->value, size, is_signed);
    struct value value = state_unknown(state);
    if (size != 4 && size != WORD_BYTES)
        return value;
    state_store(state, address, size, value);
    return state_narrow(state, value, size, is_signed);
}

/* ---- Registers ---- */

struct value state_register(struct state *state, int reg)
{
    if (reg == REGISTER_NONE)
        return value_constant(0);
    return reg < 0 ? state_unknown(state) : state->registers[reg];
}

struct value state_narrow(struct state *state, struct value value, unsigned size, bool is_signed)
{
    if (!size || size > WORD_BYTES)
        return state_unknown(state);
    if (value.symbol == SYMBOL_ZERO && size <= value.size)
        return size == WORD_BYTES ? value : value_constant(widen(value.offset, size, is_signed));
    if (size < 4)
        return state_unknown(state);
    if (size == 4) {
        value.size = 4;
        value.widening = is_signed ? WIDENING_SIGN : WIDENING_ZERO;
    }
    return value;
}

struct value state_sum(struct state *state, const struct machine *machine, const struct sum *sum)
{
    struct value base = state_register(state, sum->base);
    struct value index = state_register(state, sum->index);
    if (sum->index == REGISTER_NONE && !sum->displacement)
        return base;
    if (sum->index_size)
        index = state_narrow(state, index, sum->index_size, sum->index_is_signed);
    base.offset += sum->displacement;
    base.source = index.source = 0;
    base.widening = index.widening = WIDENING_UNKNOWN;
    if (value_is(index, SYMBOL_ZERO)) {
        uint64_t amount = index.offset << sum->shift;
        base.offset += sum->index_is_negated ? -amount : amount;
        return base;
    }
    if (value_is(base, SYMBOL_ZERO) && !sum->shift && !sum->index_is_negated) {
        index.offset += base.offset;
        return index;
    }
    /* An element of a local array.  Its own offset may be added later. */
    bool starts_at_frame = sum->base == machine->frame_pointer && !sum->displacement;
    if (index.symbol == SYMBOL_STACK || (base.symbol == SYMBOL_STACK && starts_at_frame))
        expose(state, INT64_MIN);
    else if (sum->base != machine->stack_pointer || !sum->index_is_negated)
        state_consume(state, base);
    return state_unknown(state);
}

void state_set(struct state *state, const struct machine *machine, int reg, struct value value)
{
    if (reg != machine->stack_pointer && reg != machine->frame_pointer)
        state_consume(state, value);
    if (reg == machine->stack_pointer)
        state->has_pushed = false;
    if (reg >= 0)
        state->registers[reg] = value;
}

static void keep_registers(struct state *state, uint64_t kept)
{
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        if (!(kept & BIT(i)))
            state->registers[i] = state_unknown(state);
}

void state_call(struct state *state, const struct machine *machine)
{
    keep_registers(state, machine->preserved);
    state->range = state->next_range = 0;
    /* The callee owns all that lies below the stack pointer, and its arguments. */
    struct value stack = state->registers[machine->stack_pointer];
    struct value frame = state->registers[machine->frame_pointer];
    if (value_is(stack, SYMBOL_STACK))
        forget_slots(state, INT64_MIN, (int64_t)stack.offset);
    if (machine->arguments_lie_below_record && value_is(frame, SYMBOL_STACK)
        && frame.offset - stack.offset <= (uint64_t)FLOW_ARGUMENT_COUNT * WORD_BYTES)
        forget_slots(state, INT64_MIN, (int64_t)frame.offset);
}

void state_return_twice(struct state *state, const struct machine *machine)
{
    keep_registers(state, BIT(machine->stack_pointer) | BIT(machine->frame_pointer));
    state->slot_count = 0;
    state_release_all(state, BIT(FLOW_LOCK) | BIT(FLOW_NEST_LOCK) | BIT(FLOW_FORTRAN_NEST_LOCK));
}

/* ---- Locks ---- */

static bool are_equal(struct value a, struct value b)
{
    return value_is(a, b.symbol) && value_is(b, a.symbol) && a.offset == b.offset;
}

static bool may_be_equal(struct value a, struct value b)
{
    return a.symbol != b.symbol || (uint32_t)a.offset == (uint32_t)b.offset;
}

static void drop_held(struct state *state, size_t index)
{
    memmove(&state->held[index], &state->held[index + 1],
            (--state->held_count - index) * sizeof *state->held);
}

void state_acquire(struct state *state, struct held held)
{
    if (state->held_count < MAX_HELD)
        state->held[state->held_count++] = held;
}

enum release state_release(struct state *state, enum flow_lock_kind kind, struct value address)
{
    for (size_t i = state->held_count; i-- > 0;) {
        if (state->held[i].kind == kind && are_equal(state->held[i].address, address)) {
            drop_held(state, i);
            return RELEASED_EXACTLY;
        }
    }
    size_t before = state->held_count;
    for (size_t i = before; i-- > 0;)
        if (state->held[i].kind == kind && may_be_equal(state->held[i].address, address))
            drop_held(state, i);
    return state->held_count < before ? RELEASED_MAYBE : RELEASED_NOTHING;
}

void state_release_all(struct state *state, unsigned kinds)
{
    for (size_t i = state->held_count; i-- > 0;)
        if (kinds & BIT(state->held[i].kind))
            drop_held(state, i);
}

/* ---- Where paths meet ---- */

/* Places whose values are related in the same way on both paths share a new symbol.  Symbols are
   given out in the order of the places, so that equal states are spelt alike. */
struct merger {
    struct {
        uint32_t symbols[2];
        uint64_t difference;
        uint64_t origin; /* the first such place's offset, on the first path */
    } groups[REGISTER_COUNT + MAX_SLOTS + MAX_HELD];
    uint32_t count;
    bool has_changed;
};

static void merge_value(struct merger *merger, struct value *value, struct value other)
{
    struct value merged = *value;
    merged.size = MIN(value->size, other.size);
    merged.source = value->source == other.source ? value->source : 0;
    merged.widening = value->size == other.size && value->widening == other.widening
                          ? value->widening
                          : WIDENING_UNKNOWN;
    uint64_t difference = value->offset - other.offset;
    if (symbol_is_local(value->symbol) || value->symbol != other.symbol || difference) {
        uint32_t i = 0;
        while (i < merger->count
               && (merger->groups[i].symbols[0] != value->symbol
                   || merger->groups[i].symbols[1] != other.symbol
                   || merger->groups[i].difference != difference))
            i++;
        if (i == merger->count)
            merger->groups[merger->count++] = (__typeof__(*merger->groups)){
                {value->symbol, other.symbol}, difference, value->offset};
        merged.symbol = SYMBOL_FIRST_LOCAL + i;
        merged.offset -= merger->groups[i].origin;
    }
    merger->has_changed |= merged.symbol != value->symbol || merged.offset != value->offset
                           || merged.size != value->size || merged.source != value->source
                           || merged.widening != value->widening;
    *value = merged;
}

static void merge_slots(struct merger *merger, struct state *state, const struct state *other)
{
    uint8_t count = 0;
    for (size_t i = 0; i < state->slot_count; i++) {
        struct slot slot = state->slots[i];
        const struct slot *match = find_slot(other, slot.offset);
        if (!match || match->size != slot.size)
            continue;
        merge_value(merger, &slot.value, match->value);
        state->slots[count++] = slot;
    }
    merger->has_changed |= count != state->slot_count;
    state->slot_count = count;
}

/* How well `b` stands for `a` on another path; 0 for not at all.  Any pair of one kind would be
   true, but sections with different names may share their code, which is when it is of use. */
static int likeness(const struct held *a, const struct held *b)
{
    if (a->kind != b->kind || a->callee != b->callee)
        return 0;
    if (a->sites & b->sites)
        return 3;
    return !symbol_is_local(a->address.symbol) && are_equal(a->address, b->address) ? 2 : 1;
}

static void merge_held(struct merger *merger, struct state *state, const struct state *other)
{
    const struct held *matches[MAX_HELD] = {0};
    bool is_taken[MAX_HELD] = {0};
    for (int wanted = 3; wanted > 0; wanted--) {
        for (size_t i = 0; i < state->held_count; i++) {
            for (size_t j = 0; j < other->held_count && !matches[i]; j++) {
                if (!is_taken[j] && likeness(&state->held[i], &other->held[j]) == wanted) {
                    matches[i] = &other->held[j];
                    is_taken[j] = true;
                }
            }
        }
    }
    uint8_t count = 0;
    for (size_t i = 0; i < state->held_count; i++) {
        struct held held = state->held[i];
        if (!matches[i])
            continue;
        merger->has_changed |= (matches[i]->sites & ~held.sites) != 0;
        held.sites |= matches[i]->sites;
        merge_value(merger, &held.address, matches[i]->address);
        state->held[count++] = held;
    }
    merger->has_changed |= count != state->held_count;
    state->held_count = count;
}

bool state_merge(struct state *state, const struct state *other, const struct machine *machine)
{
    int64_t exposed_from = state->exposed_from;
    bool arguments_were_exposed = state->arguments_are_exposed;
    uint32_t range = state->range;
    uint32_t next_range = state->next_range;
    bool had_pushed = state->has_pushed;

    /* Without a frame, its register may step through a local array. */
    struct value frame = state->registers[machine->frame_pointer];
    if (!are_equal(frame, other->registers[machine->frame_pointer])) {
        state_consume(state, frame);
        state_consume(state, other->registers[machine->frame_pointer]);
    }
    state->exposed_from = MIN(state->exposed_from, other->exposed_from);
    state->arguments_are_exposed |= other->arguments_are_exposed;
    state->range = range && other->range ? MAX(range, other->range) : 0;
    state->next_range = next_range == other->next_range ? next_range : 0;
    state->has_pushed |= other->has_pushed;

    struct merger merger;
    merger.count = 0;
    merger.has_changed = exposed_from != state->exposed_from || range != state->range
                         || arguments_were_exposed != state->arguments_are_exposed
                         || next_range != state->next_range || had_pushed != state->has_pushed;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        merge_value(&merger, &state->registers[i], other->registers[i]);
    merge_slots(&merger, state, other);
    merge_held(&merger, state, other);
    state->next_symbol = SYMBOL_FIRST_LOCAL + merger.count;
    return merger.has_changed;
}
