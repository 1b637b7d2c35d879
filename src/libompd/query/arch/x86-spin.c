/* x86's spin loops, run on paper. */
#include "../spin.h"
#include "../target.h"
#include "x86.h"

enum operation { ADD, OR, ADC, SBB, AND, SUB, XOR, CMP, TEST, MOV };

enum {
    RED_ZONE = 128,       /* a leaf function may use this much below the stack pointer */
    MAX_FRAME_SIZE = 512, /* of a function that spins */
    MAX_PROLOGUE_INSTRUCTIONS = 4,
    DIRECT_CALL_SIZE = 5,
    PAUSE_SIZE = 2,
};

static ompd_rc_t get(const struct gompd_paper *paper, unsigned reg, unsigned width, uint64_t *value)
{
    return gompd_paper_get(paper, gompd_x86_dwarf_number(paper->target, reg), width, value);
}

static ompd_rc_t set(struct gompd_paper *paper, unsigned reg, unsigned width, uint64_t value)
{
    /* A byte is written without clearing the rest, unlike four. */
    if (width == 1) {
        uint64_t whole;
        TRY(get(paper, reg, 8, &whole));
        value = (whole & ~UINT64_C(0xff)) | (uint8_t)value;
        width = 8;
    }
    gompd_paper_set(paper, gompd_x86_dwarf_number(paper->target, reg), width, value);
    return ompd_rc_ok;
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

/* Whether a memory operand is one of the function's own variables.  Optimized code may keep any
   pointer in bp, even one to a lock on the stack, but does not index backward from it. */
static bool is_local(const struct gompd_paper *paper, const struct gompd_x86 *insn,
                     ompd_addr_t address)
{
    enum { FIRST_I686_ARGUMENT = 8 };
    if (insn->base == X86_SP)
        return true;
    int64_t offset = (int64_t)insn->displacement;
    bool is_argument = paper->target->facts.pointer_size == 4 && offset >= FIRST_I686_ARGUMENT;
    uint64_t sp;
    return insn->base == X86_BP && insn->index == X86_NONE && (offset < 0 || is_argument)
           && get(paper, X86_SP, 8, &sp) == ompd_rc_ok
           && address - (sp - RED_ZONE) < RED_ZONE + MAX_FRAME_SIZE;
}

/* The ModRM operand. */
static ompd_rc_t get_operand(struct gompd_paper *paper, const struct gompd_x86 *insn,
                             uint64_t *value)
{
    ompd_addr_t address;
    if (!insn->in_memory)
        return get(paper, insn->base, insn->width, value);
    TRY(get_address(paper, insn, &address));
    /* A global or a local variable is not what the loop polls. */
    if (insn->base == X86_NONE || is_local(paper, insn, address))
        return gompd_paper_load(paper, address, insn->width, value);
    return gompd_paper_poll(paper, insn->next, address, insn->width, value);
}

static ompd_rc_t set_operand(struct gompd_paper *paper, const struct gompd_x86 *insn,
                             uint64_t value)
{
    ompd_addr_t address;
    if (!insn->in_memory)
        return set(paper, insn->base, insn->width, value);
    TRY(get_address(paper, insn, &address));
    if (is_local(paper, insn, address))
        return gompd_paper_store(paper, address, insn->width, value);
    /* A spin loop stores nothing else, unless to a counter that instrumentation has added. */
    return insn->base == X86_NONE ? GOMPD_PAPER_NOT_UNDERSTOOD : ompd_rc_unavailable;
}

/* The result goes to the ModRM register, or else to the other operand. */
static ompd_rc_t compute(struct gompd_paper *paper, const struct gompd_x86 *insn,
                         enum operation operation, bool to_register, uint64_t left, uint64_t right)
{
    unsigned width = insn->width;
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
    return to_register ? set(paper, insn->reg, width, result) : set_operand(paper, insn, result);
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
        return compute(paper, insn, operation, true, reg, operand);
    return compute(paper, insn, operation, false, operand, reg);
}

/* An instruction on the ModRM operand and a constant. */
static ompd_rc_t step_constant(struct gompd_paper *paper, const struct gompd_x86 *insn,
                               enum operation operation, uint64_t constant)
{
    uint64_t operand = 0;
    if (operation != MOV)
        TRY(get_operand(paper, insn, &operand));
    return compute(paper, insn, operation, false, operand, constant);
}

/* The condition in the low bits of a conditional instruction's opcode. */
static ompd_rc_t test_condition(const struct gompd_paper *paper, unsigned opcode, bool *is_met)
{
    enum { PARITY = 5 };
    const struct gompd_flags *flags = &paper->flags;
    bool less = flags->negative != flags->overflow;
    const bool holds[] = {flags->overflow, flags->borrow, flags->zero, flags->borrow || flags->zero,
                          flags->negative, false,         less,        less || flags->zero};
    unsigned condition = opcode >> 1 & 7;
    if (condition == PARITY)
        return ompd_rc_unavailable;
    if (!flags->known)
        return ompd_rc_unsupported;
    *is_met = holds[condition] != (opcode & 1);
    return ompd_rc_ok;
}

/* setcc and movzbl, through which unoptimized code passes a comparison. */
static ompd_rc_t step_truth_value(struct gompd_paper *paper, const struct gompd_x86 *insn)
{
    if (insn->in_memory || insn->base > X86_BX)
        return GOMPD_PAPER_NOT_UNDERSTOOD;
    uint64_t byte;
    if (insn->opcode == (X86_ESCAPED | 0xb6)) {
        TRY(get(paper, insn->base, 1, &byte));
        return set(paper, insn->reg, insn->width, byte);
    }
    bool is_met;
    TRY(test_condition(paper, insn->opcode, &is_met));
    return set(paper, insn->base, 1, is_met);
}

/* A system call, a trap, an exchange such as takes a lock, or arithmetic on a byte in memory. */
static bool has_effect(const struct gompd_x86 *insn)
{
    unsigned opcode = insn->opcode;
    bool changes_byte = opcode < 0x40 && opcode % 8 == 0 && opcode >> 3 != CMP && insn->in_memory;
    return opcode == (X86_ESCAPED | 0x05) || opcode == 0xcc || opcode == 0xcd || opcode == 0x87
           || opcode == (X86_ESCAPED | 0xb1) || opcode == (X86_ESCAPED | 0xc1) || changes_byte;
}

static ompd_rc_t step_data(struct gompd_paper *paper, struct gompd_x86 *insn)
{
    unsigned opcode = insn->opcode;
    if (has_effect(insn) || insn->thread_relative)
        return ompd_rc_unavailable;
    if (opcode == 0xa8 || opcode == 0xa9) { /* test, on the accumulator */
        insn->base = X86_AX;
        return step_constant(paper, insn, TEST, insn->immediate);
    }
    if (opcode == 0xf6 && (insn->reg & 7) == 0 && (insn->in_memory || insn->base <= X86_BX))
        return step_constant(paper, insn, TEST, insn->immediate);
    if (insn->width < 4)
        return GOMPD_PAPER_NOT_UNDERSTOOD;
    if (opcode < 0x40 && insn->has_modrm)
        return step_pair(paper, insn, opcode >> 3, opcode & 2);
    if (opcode == 0x85)
        return step_pair(paper, insn, TEST, false);
    if (opcode == 0x89 || opcode == 0x8b)
        return step_pair(paper, insn, MOV, opcode & 2);
    if (opcode == 0x81 || opcode == 0x83)
        return step_constant(paper, insn, insn->reg & 7, insn->immediate);
    if (opcode == 0xc7)
        return step_constant(paper, insn, MOV, insn->immediate);
    if (opcode >= 0xb8 && opcode <= 0xbf)
        return set(paper, insn->reg, insn->width, insn->immediate);
    if (opcode == 0x8d) { /* lea */
        ompd_addr_t address;
        TRY(get_address(paper, insn, &address));
        return set(paper, insn->reg, insn->width, address);
    }
    if (opcode == 0xff && (insn->reg & 7) <= 1) { /* inc and dec, which leave the carry */
        bool carry = paper->flags.borrow;
        TRY(step_constant(paper, insn, insn->reg & 7 ? SUB : ADD, 1));
        paper->flags.borrow = carry;
        return ompd_rc_ok;
    }
    if (opcode == 0xff || opcode == 0xc9) /* an indirect call or jump; leave */
        return ompd_rc_unavailable;
    if (opcode < 0x40) { /* on the accumulator */
        insn->base = X86_AX;
        return step_constant(paper, insn, opcode >> 3, insn->immediate);
    }
    if (opcode == (X86_ESCAPED | 0xb6) || (opcode & ~0xfU) == (X86_ESCAPED | 0x90))
        return step_truth_value(paper, insn);
    return GOMPD_PAPER_NOT_UNDERSTOOD;
}

/* ---- Calls.  Without inlining, `pause` is in a function of its own.  No other call is followed:
   a return could lead into a spin loop of the program's, which is not a wait of libgomp's. ---- */

static bool is_pause(const struct gompd_x86 *insn)
{
    return insn->opcode == 0x90 && insn->reg == X86_AX && insn->repeat;
}

/* Unavailable unless `call` goes straight to such a function. */
static ompd_rc_t check_calls_pause(struct gompd_target *target, const struct gompd_x86 *call)
{
    struct gompd_x86 insn = {.next = gompd_wrap(target, call->next + call->immediate)};
    for (int i = 0; call->opcode == 0xe8 && i <= MAX_PROLOGUE_INSTRUCTIONS; i++) {
        TRY(gompd_x86_decode(target, insn.next, &insn));
        if (is_pause(&insn))
            return ompd_rc_ok;
        /* Only the making of a frame comes first: push and mov. */
        if (!gompd_x86_is_nop(&insn) && insn.opcode != 0x55 && insn.opcode != 0x89)
            break;
    }
    return ompd_rc_unavailable;
}

static ompd_rc_t push(struct gompd_paper *paper, uint64_t value)
{
    unsigned width = paper->target->facts.pointer_size;
    uint64_t sp;
    TRY(get(paper, X86_SP, width, &sp));
    TRY(gompd_paper_store(paper, sp - width, width, value));
    return set(paper, X86_SP, width, sp - width);
}

static ompd_rc_t pop(struct gompd_paper *paper, uint64_t *value)
{
    unsigned width = paper->target->facts.pointer_size;
    uint64_t sp;
    TRY(get(paper, X86_SP, width, &sp));
    TRY(gompd_paper_load(paper, sp, width, value));
    return set(paper, X86_SP, width, sp + width);
}

static ompd_rc_t step_call(struct gompd_paper *paper, const struct gompd_x86 *insn)
{
    TRY(check_calls_pause(paper->target, insn));
    paper->registers.pc = gompd_wrap(paper->target, insn->next + insn->immediate);
    return push(paper, insn->next);
}

static ompd_rc_t step_return(struct gompd_paper *paper)
{
    struct gompd_x86 call;
    TRY(pop(paper, &paper->registers.pc));
    TRY(gompd_x86_decode(paper->target, paper->registers.pc - DIRECT_CALL_SIZE, &call));
    return check_calls_pause(paper->target, &call);
}

/* push and pop of the frame pointer.  Those of other registers begin or end other functions. */
static ompd_rc_t step_frame(struct gompd_paper *paper, const struct gompd_x86 *insn)
{
    unsigned width = paper->target->facts.pointer_size;
    uint64_t value;
    if (insn->reg != X86_BP)
        return ompd_rc_unavailable;
    if (insn->opcode == 0x55) {
        TRY(get(paper, X86_BP, width, &value));
        return push(paper, value);
    }
    TRY(pop(paper, &value));
    return set(paper, X86_BP, width, value);
}

static ompd_rc_t step(struct gompd_paper *paper)
{
    struct gompd_x86 insn;
    ompd_rc_t rc = gompd_x86_decode(paper->target, paper->registers.pc, &insn);
    TRY(rc == ompd_rc_unavailable ? GOMPD_PAPER_NOT_UNDERSTOOD : rc);
    paper->registers.pc = insn.next;
    bool jumps = insn.opcode == 0xe9 || insn.opcode == 0xeb;
    if (gompd_x86_is_conditional_jump(&insn))
        TRY(test_condition(paper, insn.opcode, &jumps));
    else if (is_pause(&insn))
        paper->paused = paper->met_pause = true;
    else if (insn.opcode == 0xe8)
        return step_call(paper, &insn);
    else if (insn.opcode == 0xc3)
        return step_return(paper);
    else if (insn.opcode >= 0x50 && insn.opcode <= 0x5f)
        return step_frame(paper, &insn);
    else if (!jumps && !gompd_x86_is_nop(&insn))
        return step_data(paper, &insn);
    if (jumps)
        paper->registers.pc += insn.immediate;
    return ompd_rc_ok;
}

/* `pause` is so slow that most stops in a spin loop are just after it. */
static bool follows_pause(struct gompd_target *target, ompd_addr_t pc)
{
    struct gompd_x86 insn;
    return gompd_x86_decode(target, pc - PAUSE_SIZE, &insn) == ompd_rc_ok && is_pause(&insn);
}

ompd_rc_t gompd_x86_find_spin(struct gompd_target *target, const gompd_registers_t *registers,
                              ompd_addr_t *address)
{
    enum { EFLAGS = 9, RFLAGS = 49, CARRY = 0x1, ZERO = 0x40, SIGN = 0x80, OVERFLOW = 0x800 };
    unsigned number = target->facts.pointer_size == 8 ? RFLAGS : EFLAGS;
    uint64_t flags = registers->value[number];
    struct gompd_paper paper = {.target = target,
                                .registers = *registers,
                                .met_pause = follows_pause(target, registers->pc),
                                .flags = {gompd_knows(registers, number), flags & SIGN,
                                          flags & ZERO, flags & CARRY, flags & OVERFLOW}};
    return gompd_paper_run(&paper, step, address);
}
