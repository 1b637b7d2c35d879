/* x86's spin loops, run on paper. */
#include "../spin.h"
#include "../target.h"
#include "x86.h"

enum operation { ADD, OR, ADC, SBB, AND, SUB, XOR, CMP, TEST, MOV };

static ompd_rc_t get(const struct gompd_paper *paper, unsigned reg, unsigned width, uint64_t *value)
{
    return gompd_paper_get(paper, gompd_x86_dwarf_number(paper->target, reg), width, value);
}

static ompd_rc_t get_address(const struct gompd_paper *paper, const struct gompd_x86 *insn,
                             ompd_addr_t *address)
{
    uint64_t base = 0;
    uint64_t index = 0;
    if (insn->base != X86_NONE)
        TRY(get(paper, insn->base, 8, &base));
    if (insn->index != X86_NONE)
        TRY(get(paper, insn->index, 8, &index));
    *address = gompd_wrap(paper->target, base + index * insn->scale + insn->displacement);
    return ompd_rc_ok;
}

static ompd_rc_t get_operand(struct gompd_paper *paper, const struct gompd_x86 *insn,
                             uint64_t *value)
{
    ompd_addr_t address;
    if (!insn->in_memory)
        return get(paper, insn->base, insn->width, value);
    TRY(get_address(paper, insn, &address));
    /* A global, or a register spilled to the stack, is not what the loop polls. */
    if (insn->base == X86_NONE || insn->base == X86_SP)
        return gompd_read_integer(paper->target, address, insn->width, value);
    return gompd_paper_poll(paper, insn->next, address, insn->width, value);
}

/* `destination` is X86_NONE for memory: a loop that stores is no spin loop. */
static ompd_rc_t compute(struct gompd_paper *paper, enum operation operation, unsigned width,
                         unsigned destination, uint64_t left, uint64_t right)
{
    uint64_t result = right;
    if ((operation == ADC || operation == SBB) && !paper->flags.known)
        return ompd_rc_unsupported;
    if (operation == ADC || operation == SBB)
        right += paper->flags.borrow;
    if (operation == ADD || operation == ADC) {
        result = left + right;
        paper->flags = gompd_flags_add(left, right, width);
    } else if (operation == SUB || operation == SBB || operation == CMP) {
        result = left - right;
        paper->flags = gompd_flags_subtract(left, right, width);
    } else if (operation != MOV) {
        result = operation == OR ? left | right : operation == XOR ? left ^ right : left & right;
        paper->flags = gompd_flags_add(result, 0, width);
    }
    if (operation == CMP || operation == TEST)
        return ompd_rc_ok;
    if (destination == X86_NONE)
        return ompd_rc_unavailable;
    gompd_paper_set(paper, gompd_x86_dwarf_number(paper->target, destination), width, result);
    return ompd_rc_ok;
}

/* An instruction on a register and the ModRM operand. */
static ompd_rc_t step_pair(struct gompd_paper *paper, const struct gompd_x86 *insn,
                           enum operation operation, bool to_register)
{
    uint64_t reg = 0;
    uint64_t operand = 0;
    if (operation != MOV || !to_register)
        TRY(get(paper, insn->reg, insn->width, &reg));
    if (operation != MOV || to_register)
        TRY(get_operand(paper, insn, &operand));
    if (to_register)
        return compute(paper, operation, insn->width, insn->reg, reg, operand);
    return compute(paper, operation, insn->width, insn->in_memory ? X86_NONE : insn->base, operand,
                   reg);
}

/* An instruction on the ModRM operand and a constant. */
static ompd_rc_t step_constant(struct gompd_paper *paper, const struct gompd_x86 *insn,
                               enum operation operation, uint64_t constant)
{
    uint64_t operand;
    TRY(get_operand(paper, insn, &operand));
    return compute(paper, operation, insn->width, insn->in_memory ? X86_NONE : insn->base, operand,
                   constant);
}

static ompd_rc_t step_data(struct gompd_paper *paper, struct gompd_x86 *insn)
{
    unsigned opcode = insn->opcode;
    if (insn->width < 4 || insn->thread_relative)
        return ompd_rc_unavailable;
    if (opcode < 0x40 && insn->has_modrm)
        return step_pair(paper, insn, opcode >> 3, opcode & 2);
    if (opcode == 0x85)
        return step_pair(paper, insn, TEST, false);
    if (opcode == 0x89 || opcode == 0x8b)
        return step_pair(paper, insn, MOV, opcode & 2);
    if (opcode == 0x81 || opcode == 0x83)
        return step_constant(paper, insn, insn->reg & 7, insn->immediate);
    if (opcode >= 0xb8 && opcode <= 0xbf)
        return compute(paper, MOV, insn->width, insn->reg, 0, insn->immediate);
    if (opcode == 0x8d) { /* lea */
        ompd_addr_t address;
        TRY(get_address(paper, insn, &address));
        return compute(paper, MOV, insn->width, insn->reg, 0, address);
    }
    if (opcode == 0xff && (insn->reg & 7) <= 1) { /* inc and dec, which leave the carry */
        bool carry = paper->flags.borrow;
        TRY(step_constant(paper, insn, insn->reg & 7 ? SUB : ADD, 1));
        paper->flags.borrow = carry;
        return ompd_rc_ok;
    }
    if (opcode < 0x40) { /* on the accumulator */
        insn->base = X86_AX;
        return step_constant(paper, insn, opcode >> 3, insn->immediate);
    }
    return ompd_rc_unavailable;
}

static ompd_rc_t step_conditional_jump(struct gompd_paper *paper, const struct gompd_x86 *insn)
{
    enum { PARITY = 5 };
    const struct gompd_flags *flags = &paper->flags;
    bool less = flags->negative != flags->overflow;
    const bool holds[] = {flags->overflow, flags->borrow, flags->zero, flags->borrow || flags->zero,
                          flags->negative, false,         less,        less || flags->zero};
    unsigned condition = insn->opcode >> 1 & 7;
    if (condition == PARITY)
        return ompd_rc_unavailable;
    if (!flags->known)
        return ompd_rc_unsupported;
    if (holds[condition] != (insn->opcode & 1))
        paper->registers.pc += insn->immediate;
    return ompd_rc_ok;
}

static ompd_rc_t step(struct gompd_paper *paper)
{
    struct gompd_x86 insn;
    TRY(gompd_x86_decode(paper->target, paper->registers.pc, &insn));
    paper->registers.pc = insn.next;
    if (gompd_x86_is_conditional_jump(&insn))
        return step_conditional_jump(paper, &insn);
    if (insn.opcode == 0xe9 || insn.opcode == 0xeb)
        paper->registers.pc += insn.immediate;
    else if (gompd_x86_is_nop(&insn))
        paper->paused |= insn.opcode == 0x90 && insn.repeat;
    else
        return step_data(paper, &insn);
    return ompd_rc_ok;
}

ompd_rc_t gompd_x86_find_spin(struct gompd_target *target, const gompd_registers_t *registers,
                              ompd_addr_t *address)
{
    enum { EFLAGS = 9, RFLAGS = 49, CARRY = 0x1, ZERO = 0x40, SIGN = 0x80, OVERFLOW = 0x800 };
    unsigned number = target->facts.pointer_size == 8 ? RFLAGS : EFLAGS;
    uint64_t flags = registers->value[number];
    struct gompd_paper paper = {.target = target,
                                .registers = *registers,
                                .flags = {gompd_knows(registers, number), flags & SIGN,
                                          flags & ZERO, flags & CARRY, flags & OVERFLOW}};
    return gompd_paper_run(&paper, step, address);
}
