#include "expression.h"

#include <dwarf.h>
#include <endian.h>

#include "util/numbers.h"

enum { STACK_LIMIT = 16 };

struct machine {
    const struct frame_context *frame;
    uint64_t stack[STACK_LIMIT];
    size_t depth;
    bool is_value;
};

int frame_slot(uint64_t number, uint64_t return_column)
{
    if (number < FRAME_LINK_SLOT)
        return (int)number;
    return number == return_column ? FRAME_LINK_SLOT : -1;
}

static uint64_t to_word(const struct frame_context *frame, uint64_t value)
{
    return frame->word_size == 4 ? (uint32_t)value : value;
}

bool frame_read_word(const struct frame_context *frame, uint64_t address, uint64_t *value)
{
    /* Unwinding does little else, so the word is converted at once and not byte by byte. */
    uint64_t word = 0;
    if (!reader_get(frame->memory, to_word(frame, address), frame->word_size, &word))
        return false;
    *value = frame->big_endian ? be64toh(word) >> (64 - 8 * frame->word_size) : le64toh(word);
    return true;
}

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->depth == STACK_LIMIT)
        return false;
    machine->stack[machine->depth++] = to_word(machine->frame, value);
    return true;
}

static bool pop(struct machine *machine, uint64_t *value)
{
    if (machine->depth == 0)
        return false;
    *value = machine->stack[--machine->depth];
    return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    const struct frame_registers *registers = machine->frame->registers;
    int slot = frame_slot(number, machine->frame->return_column);
    return slot >= 0 && (registers->known & BIT(slot))
           && push(machine, registers->value[slot] + offset);
}

static bool apply_binary(struct machine *machine, uint8_t atom)
{
    uint64_t a;
    uint64_t b;
    if (!pop(machine, &b) || !pop(machine, &a))
        return false;
    switch (atom) {
    case DW_OP_plus:
        return push(machine, a + b);
    case DW_OP_minus:
        return push(machine, a - b);
    case DW_OP_mul:
        return push(machine, a * b);
    case DW_OP_and:
        return push(machine, a & b);
    case DW_OP_or:
        return push(machine, a | b);
    case DW_OP_shl:
        return b < 64 && push(machine, a << b);
    case DW_OP_shr:
        return b < 64 && push(machine, a >> b);
    case DW_OP_ge:
        return push(machine, (int64_t)a >= (int64_t)b);
    default:
        return false;
    }
}

static bool apply(struct machine *machine, const Dwarf_Op *operation)
{
    const struct frame_context *frame = machine->frame;
    uint8_t atom = operation->atom;
    uint64_t top;
    switch (atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(machine, atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(machine, operation->number);
    case DW_OP_reg0 ... DW_OP_reg31:
        machine->is_value = true;
        return push_register(machine, atom - DW_OP_reg0, 0);
    case DW_OP_regx:
        machine->is_value = true;
        return push_register(machine, operation->number, 0);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, atom - DW_OP_breg0, operation->number);
    case DW_OP_bregx:
        return push_register(machine, operation->number, operation->number2);
    case DW_OP_fbreg:
        return frame->frame_base && push(machine, frame->frame_base + operation->number);
    case DW_OP_call_frame_cfa:
        return frame->cfa && push(machine, frame->cfa);
    case DW_OP_push_object_address:
        return frame->object && push(machine, frame->object);
    case DW_OP_deref:
        return pop(machine, &top) && frame_read_word(frame, top, &top) && push(machine, top);
    case DW_OP_plus_uconst:
        return pop(machine, &top) && push(machine, top + operation->number);
    case DW_OP_dup:
        return pop(machine, &top) && push(machine, top) && push(machine, top);
    case DW_OP_drop:
        return pop(machine, &top);
    case DW_OP_stack_value:
        machine->is_value = true;
        return true;
    default:
        return apply_binary(machine, atom);
    }
}

bool expression_evaluate(const struct frame_context *frame, const Dwarf_Op *operations,
                         size_t count, uint64_t *result, bool *is_value)
{
    struct machine machine = {.frame = frame};
    for (size_t i = 0; i < count; i++)
        if (!apply(&machine, &operations[i]))
            return false;
    *is_value = machine.is_value;
    return pop(&machine, result);
}
