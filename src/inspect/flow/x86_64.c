/* x86-64.  Capstone's record of which operands are written has gaps, so an instruction that is not
   listed here is taken to write its first operand too.
   SPDX-License-Identifier: MIT */
#include <elf.h>

#include "machine.h"
#include "util/text.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15 };

static int number_of(unsigned reg)
{
    /* Each is stored plus one, so that 0 stands for the rest. */
#define NAMES(number, a, b, c, d)                                                                  \
    [X86_REG_##a] = (number) + 1, [X86_REG_##b] = (number) + 1, [X86_REG_##c] = (number) + 1,      \
    [X86_REG_##d] = (number) + 1
#define NUMBERED(name) NAMES(name, name, name##D, name##W, name##B)
    static const uint8_t numbers[X86_REG_ENDING] = {NAMES(RAX, RAX, EAX, AX, AL),
                                                    NAMES(RDX, RDX, EDX, DX, DL),
                                                    NAMES(RCX, RCX, ECX, CX, CL),
                                                    NAMES(RBX, RBX, EBX, BX, BL),
                                                    NAMES(RSI, RSI, ESI, SI, SIL),
                                                    NAMES(RDI, RDI, EDI, DI, DIL),
                                                    NAMES(RBP, RBP, EBP, BP, BPL),
                                                    NAMES(RSP, RSP, ESP, SP, SPL),
                                                    [X86_REG_AH] = RAX + 1,
                                                    [X86_REG_DH] = RDX + 1,
                                                    [X86_REG_CH] = RCX + 1,
                                                    [X86_REG_BH] = RBX + 1,
                                                    NUMBERED(R8),
                                                    NUMBERED(R9),
                                                    NUMBERED(R10),
                                                    NUMBERED(R11),
                                                    NUMBERED(R12),
                                                    NUMBERED(R13),
                                                    NUMBERED(R14),
                                                    NUMBERED(R15)};
#undef NUMBERED
#undef NAMES
    if (reg == X86_REG_INVALID || reg == X86_REG_RIZ)
        return REGISTER_NONE;
    return reg < COUNT_OF(numbers) && numbers[reg] ? numbers[reg] - 1 : REGISTER_OTHER;
}

/* A general register of 32 or 64 bits, which an instruction writes whole; else negative. */
static int whole_register(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG && operand->size >= 4 ? number_of(operand->reg)
                                                             : REGISTER_OTHER;
}

static struct sum address_of(const cs_insn *insn, const cs_x86_op *operand)
{
    const x86_op_mem *memory = &operand->mem;
    if (memory->segment == X86_REG_FS || memory->segment == X86_REG_GS
        || insn->detail->x86.addr_size != WORD_BYTES)
        return sum_of(REGISTER_OTHER, 0);
    if (memory->base == X86_REG_RIP)
        return sum_of(REGISTER_NONE, (int64_t)(insn->address + insn->size + memory->disp));
    struct sum sum = sum_of(number_of(memory->base), memory->disp);
    sum.index = (int8_t)number_of(memory->index);
    sum.shift = memory->scale > 0 ? (uint8_t)__builtin_ctz((unsigned)memory->scale) : 0;
    return sum;
}

/* `reg` becomes the operand. */
static void fetch(const cs_insn *insn, const cs_x86_op *from, int reg, bool is_signed,
                  struct instruction *out)
{
    if (from->type == X86_OP_MEM)
        add_effect(out, EFFECT_LOAD, reg, from->size, is_signed, address_of(insn, from));
    else if (from->type == X86_OP_IMM)
        add_effect(out, EFFECT_SET, reg, WORD_BYTES, false, sum_of(REGISTER_NONE, from->imm));
    else
        add_effect(out, EFFECT_SET, reg, from->size, is_signed, sum_of(whole_register(from), 0));
}

static bool lift_move(const cs_insn *insn, bool is_signed, struct instruction *out)
{
    const cs_x86_op *to = &insn->detail->x86.operands[0];
    const cs_x86_op *from = to + 1;
    if (to->type == X86_OP_MEM) {
        int reg = from->type == X86_OP_REG ? whole_register(from) : REGISTER_SCRATCH;
        if (reg == REGISTER_SCRATCH)
            fetch(insn, from, reg, false, out);
        add_effect(out, EFFECT_STORE, reg, to->size, false, address_of(insn, to));
        return true;
    }
    int reg = whole_register(to);
    if (reg < 0)
        return false;
    fetch(insn, from, reg, is_signed, out);
    if (to->size < WORD_BYTES && (is_signed || from->type == X86_OP_IMM))
        add_effect(out, EFFECT_SET, reg, to->size, false, sum_of(reg, 0));
    return true;
}

static bool lift_addition(const cs_insn *insn, bool subtracts, struct instruction *out)
{
    const cs_x86_op *to = &insn->detail->x86.operands[0];
    const cs_x86_op *from = to + 1;
    struct sum sum = sum_of(whole_register(to), 0);
    if (sum.base < 0 || from->type == X86_OP_MEM)
        return false;
    if (from->type == X86_OP_IMM) {
        sum.displacement = subtracts ? -(uint64_t)from->imm : (uint64_t)from->imm;
    } else {
        sum.index = (int8_t)whole_register(from);
        sum.index_is_negated = subtracts;
    }
    add_effect(out, EFFECT_SET, sum.base, to->size, false, sum);
    return true;
}

static void move_stack(struct instruction *out, int base, int64_t distance)
{
    add_effect(out, EFFECT_SET, RSP, WORD_BYTES, false, sum_of(base, distance));
}

/* What is pushed is not followed: it may be an argument, which the callee can change. */
static bool lift_stack(const cs_insn *insn, struct instruction *out)
{
    const cs_x86_op *operand = &insn->detail->x86.operands[0];
    if (insn->id == X86_INS_LEAVE) {
        move_stack(out, RBP, WORD_BYTES);
        add_clobber(out, RBP);
    } else if (insn->id == X86_INS_PUSH && operand->size != 2) {
        add_effect(out, EFFECT_CONSUME, whole_register(operand), 0, false,
                   sum_of(REGISTER_NONE, 0));
        out->pushes = true;
        move_stack(out, RSP, -WORD_BYTES);
        add_effect(out, EFFECT_STORE, REGISTER_OTHER, WORD_BYTES, false, sum_of(RSP, 0));
    } else if (insn->id == X86_INS_POP && whole_register(operand) >= 0) {
        move_stack(out, RSP, WORD_BYTES);
        add_clobber(out, whole_register(operand));
    } else {
        add_clobber(out, RSP);
        return false;
    }
    return true;
}

/* False if it is not one whose result is followed. */
static bool lift_data(const cs_insn *insn, struct instruction *out)
{
    const cs_x86 *x86 = &insn->detail->x86;
    const cs_x86_op *first = &x86->operands[0];
    const cs_x86_op *second = &x86->operands[1];
    switch (insn->id) {
    case X86_INS_MOV:
    case X86_INS_MOVABS:
    case X86_INS_MOVZX:
        return lift_move(insn, false, out);
    case X86_INS_MOVSX:
    case X86_INS_MOVSXD:
        return lift_move(insn, true, out);
    case X86_INS_CDQE:
        add_effect(out, EFFECT_SET, RAX, 4, true, sum_of(RAX, 0));
        return true;
    case X86_INS_LEA:
        if (whole_register(first) < 0)
            return false;
        add_effect(out, EFFECT_SET, whole_register(first), first->size, false,
                   address_of(insn, second));
        return true;
    case X86_INS_ADD:
    case X86_INS_SUB:
        return lift_addition(insn, insn->id == X86_INS_SUB, out);
    case X86_INS_SHL:
        if (whole_register(first) < 0 || x86->op_count != 2 || second->type != X86_OP_IMM)
            return false;
        add_effect(out, EFFECT_SET, whole_register(first), first->size, false,
                   shifted(whole_register(first), (uint64_t)second->imm & (8U * first->size - 1)));
        return true;
    case X86_INS_XOR:
        if (whole_register(first) < 0 || whole_register(first) != whole_register(second))
            return false;
        add_effect(out, EFFECT_SET, whole_register(first), WORD_BYTES, false,
                   sum_of(REGISTER_NONE, 0));
        return true;
    case X86_INS_AND:
    case X86_INS_CMP:
        if (second->type == X86_OP_IMM)
            set_range(out, second->imm);
        out->masks = insn->id == X86_INS_AND;
        return !out->masks;
    case X86_INS_PUSH:
    case X86_INS_POP:
    case X86_INS_LEAVE:
    case X86_INS_ENTER:
    case X86_INS_PUSHFQ:
    case X86_INS_POPFQ:
        return lift_stack(insn, out);
    case X86_INS_NOP:
        out->is_padding = true;
        return true;
    case X86_INS_TEST:
    case X86_INS_BT:
        return true;
    default:
        return false;
    }
}

static bool only_reads_first_operand(const cs_insn *insn)
{
    return insn->id == X86_INS_DIV || insn->id == X86_INS_IDIV || insn->id == X86_INS_MUL
           || (insn->id == X86_INS_IMUL && insn->detail->x86.op_count == 1);
}

static bool writes_second_operand(const cs_insn *insn)
{
    return insn->id == X86_INS_XCHG || insn->id == X86_INS_XADD || insn->id == X86_INS_MULX;
}

/* Those that change registers which Capstone does not always name. */
static uint64_t hidden_results(const cs_insn *insn)
{
    switch (insn->id) {
    case X86_INS_CMPXCHG:
    case X86_INS_XLATB:
        return BIT(RAX);
    case X86_INS_SYSCALL:
    case X86_INS_INT:
    case X86_INS_RDTSCP:
        return BIT(RAX) | BIT(RCX) | BIT(RDX) | BIT(R11);
    default:
        return insn->detail->x86.prefix[0] == X86_PREFIX_REP
                       || insn->detail->x86.prefix[0] == X86_PREFIX_REPNE
                   ? BIT(RCX)
                   : 0;
    }
}

static bool stores_saved_state(const cs_insn *insn)
{
    return insn->id == X86_INS_FXSAVE || insn->id == X86_INS_FXSAVE64 || insn->id == X86_INS_XSAVE
           || insn->id == X86_INS_XSAVE64 || insn->id == X86_INS_XSAVEC
           || insn->id == X86_INS_XSAVEC64 || insn->id == X86_INS_FNSAVE
           || insn->id == X86_INS_FNSTENV;
}

static void lift_other(const cs_insn *insn, struct instruction *out)
{
    const cs_detail *detail = insn->detail;
    for (size_t i = 0; i < MIN(detail->x86.op_count, COUNT_OF(detail->x86.operands)); i++) {
        const cs_x86_op *operand = &detail->x86.operands[i];
        bool is_written = operand->access & CS_AC_WRITE || (i == 1 && writes_second_operand(insn))
                          || (i == 0 && !only_reads_first_operand(insn));
        if (operand->type == X86_OP_MEM && is_written)
            add_effect(out, EFFECT_STORE, REGISTER_OTHER,
                       stores_saved_state(insn) ? 0 : operand->size, false,
                       address_of(insn, operand));
        if (operand->type != X86_OP_REG)
            continue;
        int reg = number_of(operand->reg);
        if (reg == RBP || (reg == RSP && i > 0))
            add_effect(out, EFFECT_CONSUME, reg, 0, false, sum_of(REGISTER_NONE, 0));
        if (is_written)
            add_clobber(out, reg);
    }
    for (size_t i = 0; i < detail->regs_write_count; i++)
        add_clobber(out, number_of(detail->regs_write[i]));
    out->clobbered |= hidden_results(insn);
}

static bool is_in_group(const cs_insn *insn, unsigned group)
{
    for (size_t i = 0; i < insn->detail->groups_count; i++)
        if (insn->detail->groups[i] == group)
            return true;
    return false;
}

static enum control control_of(const cs_insn *insn)
{
    switch (insn->id) {
    case X86_INS_CALL:
        return CONTROL_CALL;
    case X86_INS_JMP:
        return CONTROL_JUMP;
    case X86_INS_RET:
        return CONTROL_RETURN;
    case X86_INS_UD2:
    case X86_INS_HLT:
    case X86_INS_INT3:
        return CONTROL_TRAP;
    case X86_INS_LOOP:
    case X86_INS_LOOPE:
    case X86_INS_LOOPNE:
    case X86_INS_XBEGIN:
        return CONTROL_BRANCH;
    default:
        return is_in_group(insn, CS_GRP_JUMP) ? CONTROL_BRANCH : CONTROL_NEXT;
    }
}

static bool lift(const cs_insn *insn, struct instruction *out)
{
    const cs_x86_op *operand = &insn->detail->x86.operands[0];
    out->size = (uint8_t)insn->size;
    out->control = control_of(insn);
    out->is_padding = insn->id == X86_INS_INT3;
    if (out->control == CONTROL_NEXT && !lift_data(insn, out))
        lift_other(insn, out);
    if (out->control == CONTROL_NEXT || out->control == CONTROL_RETURN
        || out->control == CONTROL_TRAP)
        return true;
    if (operand->type == X86_OP_IMM) {
        out->target = (uint64_t)operand->imm;
    } else {
        fetch(insn, operand, REGISTER_SCRATCH, false, out);
        out->target_register = REGISTER_SCRATCH;
    }
    if (insn->id == X86_INS_JA || insn->id == X86_INS_JBE)
        out->condition = insn->id == X86_INS_JA ? CONDITION_ABOVE : CONDITION_NOT_ABOVE;
    if (insn->id == X86_INS_LOOP || insn->id == X86_INS_LOOPE || insn->id == X86_INS_LOOPNE
        || insn->id == X86_INS_XBEGIN)
        out->clobbered = BIT(RAX) | BIT(RCX);
    return out->control != CONTROL_BRANCH || operand->type == X86_OP_IMM;
}

/* The size of an instruction with a VEX or EVEX prefix, or 0.  Capstone lacks many of AVX-512's,
   and gets the size of some wrong, but all have one form: the prefix, an opcode, operands as ModRM
   gives them, and a byte of immediate that depends on the opcode. */
static size_t vector_instruction_size(const uint8_t *code, size_t size, bool *touches_memory)
{
    enum { VEX2 = 0xc5, VEX3 = 0xc4, EVEX = 0x62, VZERO = 0x77 };
    size_t at = code[0] == VEX2 ? 2 : code[0] == VEX3 ? 3 : code[0] == EVEX ? 4 : size;
    if (at + 2 > size)
        return 0;
    unsigned map = code[0] == VEX2 ? 1 : code[1] & 7;
    unsigned opcode = code[at++];
    if (map == 1 && opcode == VZERO)
        return 0;
    unsigned mode = code[at] >> 6;
    unsigned base = code[at++] & 7;
    *touches_memory = mode != 3;
    if (mode != 3 && base == 4 && at < size)
        base = code[at++] & 7;
    at += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    at += map == 3
          || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 || (opcode & 0xfc) == 0xc4));
    return at <= size ? at : 0;
}

static bool decode(struct decoder *decoder, const uint8_t *code, size_t size,
                   struct instruction *out)
{
    const cs_insn *insn = decoder_decode(decoder, code, size, out->address);
    bool touches_memory;
    size_t vector_size = vector_instruction_size(code, size, &touches_memory);
    if (insn && (!vector_size || vector_size == insn->size))
        return lift(insn, out);
    out->size = (uint8_t)vector_size;
    out->clobbered = (BIT(R15 + 1) - 1) & ~BIT(RSP);
    if (vector_size && touches_memory)
        add_effect(out, EFFECT_STORE, REGISTER_OTHER, 0, false, sum_of(RSP, INT32_MIN));
    return vector_size;
}

/* Any four bytes may be a displacement, if what comes before them allows it. */
static void find_references(const uint8_t *code, size_t size, uint64_t address,
                            references_t *references)
{
    enum { CALL = 0xe8, JUMP = 0xe9, ESCAPE = 0x0f, BRANCHES = 0x80, RELATIVE_MODRM = 0x05 };
    enum { SHORT_JUMP = 0xeb };
    for (size_t at = 1; at < size; at++) {
        uint8_t before = code[at - 1];
        if (before == SHORT_JUMP)
            VECTOR_ADD(*references,
                       (struct reference){address + at + 1,
                                          address + at + 1 + widen(code[at], 1, true), true});
        bool is_branch = before == CALL || before == JUMP
                         || (at > 1 && code[at - 2] == ESCAPE && (before & 0xf0) == BRANCHES);
        if (at + 4 > size || (!is_branch && (before & 0xc7) != RELATIVE_MODRM))
            continue;
        uint64_t end = address + at + 4;
        uint64_t distance = widen(decode_unsigned(code + at, 4, false), 4, true);
        VECTOR_ADD(*references, (struct reference){end, end + distance, is_branch});
    }
}

static void find_comparison(const cs_insn *insn, struct comparison *out)
{
    const cs_detail *detail = insn->detail;
    for (size_t i = 0; i < detail->regs_write_count; i++)
        out->decides |= detail->regs_write[i] == X86_REG_EFLAGS;
    out->keeps_outcome = starts_with(insn->mnemonic, "set");
    out->adds = insn->id == X86_INS_ADD || insn->id == X86_INS_SUB || insn->id == X86_INS_INC
                || insn->id == X86_INS_DEC || insn->id == X86_INS_XADD;
    for (size_t i = 0; i < MIN(detail->x86.op_count, COUNT_OF(detail->x86.operands)); i++) {
        const cs_x86_op *operand = &detail->x86.operands[i];
        int reg = operand->type == X86_OP_REG ? number_of(operand->reg) : REGISTER_NONE;
        if (reg == REGISTER_OTHER) /* it works on floating-point numbers */
            return;
        if (reg >= 0)
            out->registers |= BIT(reg);
        if (operand->type == X86_OP_MEM) {
            out->has_memory = true;
            out->memory = address_of(insn, operand);
        }
    }
}

const struct machine machine_x86_64 = {
    .capstone_arch = CS_ARCH_X86,
    .capstone_mode = CS_MODE_64,
    .decode = decode,
    .find_references = find_references,
    .find_comparison = find_comparison,
    .call_sizes = {5, 6},
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .preserved = BIT(RBX) | BIT(RBP) | BIT(RSP) | BIT(R12) | BIT(R13) | BIT(R14) | BIT(R15),
    .linker_scratch = BIT(R11),
    .arguments = {RDI, RSI, RDX, RCX, R8, R9},
    .argument_count = 6,
    .return_address_bytes = WORD_BYTES,
    .elf_machine = EM_X86_64,
    .jump_slot_relocation = R_X86_64_JUMP_SLOT,
    .data_slot_relocation = R_X86_64_GLOB_DAT,
};
