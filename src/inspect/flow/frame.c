/* SPDX-License-Identifier: MIT */
#include "frame.h"

#include "inspect/snapshot/memory.h"
#include "terms.h"

enum { MAX_TERM_DEPTH = 6 };

bool frame_find(struct flow *flow, gompd_lwp_t lwp, uint64_t index, struct live_frame *frame)
{
    gompd_frame_t found;
    if (!session_frame(flow->session, lwp, index, &found))
        return false;
    *frame = (struct live_frame){lwp, index, found.pc, found.sp,
                                 index && !(found.flags & GOMPD_FRAME_INTERRUPTED)};
    return true;
}

uint64_t frame_instruction(const struct live_frame *frame)
{
    return frame->is_return ? frame->pc - 1 : frame->pc;
}

static bool read_register(struct flow *flow, const struct live_frame *frame, int reg,
                          uint64_t *value)
{
    if (reg == flow->machine->stack_pointer) {
        *value = frame->sp;
        return frame->sp;
    }
    if (frame->index)
        return flow->machine->preserved & BIT(reg)
               && ASK_HOST(flow->session, get_frame_register, frame->lwp, frame->index, reg, value);
    gompd_registers_t registers = {.size = sizeof registers};
    if (!ASK_HOST(flow->session, get_registers, frame->lwp, &registers))
        return false;
    *value = registers.value[reg];
    return registers.known & BIT(reg) && registers.pc == frame->pc;
}

/* The stack pointer on entry. */
static bool find_stack(struct flow *flow, const struct live_frame *frame, const struct state *state,
                       uint64_t *stack)
{
    int8_t candidates[] = {flow->machine->stack_pointer, flow->machine->frame_pointer};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        struct value value = state->registers[candidates[i]];
        if (value_is(value, SYMBOL_STACK) && read_register(flow, frame, candidates[i], stack)) {
            *stack -= value.offset;
            return true;
        }
    }
    return false;
}

static bool read_slot(struct flow *flow, uint64_t address, unsigned size, uint64_t *value)
{
    uint32_t half;
    if (size == WORD_BYTES)
        return session_read(flow->session, address, size, 1, value);
    if (!session_read(flow->session, address, sizeof half, 1, &half))
        return false;
    *value = half;
    return true;
}

/* Takes in that `place`, whose symbol is that of `wanted`, holds `content`.  False if that
   contradicts the answer so far. */
static bool learn(struct flow_argument *answer, struct value wanted, struct value place,
                  uint64_t content)
{
    unsigned size = MIN(wanted.size, place.size);
    uint64_t value = widen(content - place.offset + wanted.offset, size, false);
    if (answer->size && widen(value ^ answer->value, MIN(size, answer->size), false))
        return false;
    if (size > answer->size)
        *answer = (struct flow_argument){size, value};
    return true;
}

static struct flow_argument look_up(struct flow *flow, const struct live_frame *frame,
                                    const struct state *state, struct value wanted)
{
    if (wanted.symbol == SYMBOL_ZERO)
        return (struct flow_argument){wanted.size, wanted.offset};
    struct flow_argument answer = {0};
    bool agree = true;
    uint64_t content;
    for (int reg = 0; reg < REGISTER_SCRATCH; reg++)
        if (state->registers[reg].symbol == wanted.symbol
            && read_register(flow, frame, reg, &content))
            agree &= learn(&answer, wanted, state->registers[reg], content);
    uint64_t stack;
    for (size_t i = 0; i < state->slot_count; i++) {
        const struct slot *slot = &state->slots[i];
        if (slot->value.symbol == wanted.symbol && find_stack(flow, frame, state, &stack)
            && read_slot(flow, stack + (uint64_t)slot->offset, slot->value.size, &content))
            agree &= learn(&answer, wanted, slot->value, content);
    }
    return agree ? answer : (struct flow_argument){0};
}

static struct flow_argument evaluate(struct flow *flow, const struct live_frame *frame,
                                     const struct state *state, struct value wanted, int depth)
{
    struct flow_argument answer = look_up(flow, frame, state, wanted);
    const struct term *term = term_of(flow, wanted.symbol);
    if (answer.size == wanted.size || !term || depth == MAX_TERM_DEPTH)
        return answer;
    const struct value operands[] = {term->base, term->index};
    uint64_t numbers[COUNT_OF(operands)];
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        struct flow_argument operand = evaluate(flow, frame, state, operands[i], depth + 1);
        if (operand.size < operands[i].size)
            return answer;
        numbers[i] = widen(operand.value, operands[i].size, operands[i].widening == WIDENING_SIGN);
    }
    uint64_t scaled = numbers[1] << term->shift;
    uint64_t sum = wanted.offset + numbers[0] + (term->index_is_negated ? -scaled : scaled);
    return (struct flow_argument){wanted.size, widen(sum, wanted.size, false)};
}

struct flow_argument frame_evaluate(struct flow *flow, const struct live_frame *frame,
                                    const struct state *state, struct value wanted)
{
    return evaluate(flow, frame, state, wanted, 0);
}
