/* aarch64.  An instruction that is not listed here is taken to write its first operand, and, if it
   has one in memory, that and all its registers.
   SPDX-License-Identifier: MIT */
#include <elf.h>

#include "machine.h"

enum { X16 = 16, X17, X19 = 19, X29 = 29, X30, SP, INSTRUCTION_BYTES = 4 };

/* The zero register is REGISTER_NONE, which adds nothing to a sum. */
static int number_of(unsigned reg)
{
    if (reg >= ARM64_REG_X0 && reg <= ARM64_REG_X28)
        return (int)(reg - ARM64_REG_X0);
    if (reg >= ARM64_REG_W0 && reg <= ARM64_REG_W30)
        return (int)(reg - ARM64_REG_W0);
    switch (reg) {
    case ARM64_REG_X29:
        return X29;
    case ARM64_REG_X30:
        return X30;
    case ARM64_REG_SP:
    case ARM64_REG_WSP:
        return SP;
    case ARM64_REG_INVALID:
    case ARM64_REG_XZR:
    case ARM64_REG_WZR:
        return REGISTER_NONE;
    default:
        return REGISTER_OTHER;
    }
}

static int register_of(const cs_arm64_op *operand)
{
    return operand->type == ARM64_OP_REG ? number_of(operand->reg) : REGISTER_OTHER;
}

/* In bytes; 0 for a vector whose size is not fixed. */
static unsigned size_of(const cs_arm64_op *operand)
{
    static const struct {
        unsigned first, last, size;
    } banks[] = {{ARM64_REG_B0, ARM64_REG_B31, 1},  {ARM64_REG_H0, ARM64_REG_H31, 2},
                 {ARM64_REG_S0, ARM64_REG_S31, 4},  {ARM64_REG_D0, ARM64_REG_D31, 8},
                 {ARM64_REG_Q0, ARM64_REG_Q31, 16}, {ARM64_REG_W0, ARM64_REG_W30, 4},
                 {ARM64_REG_WZR, ARM64_REG_WZR, 4}, {ARM64_REG_WSP, ARM64_REG_WSP, 4}};
    for (size_t i = 0; i < COUNT_OF(banks); i++)
        if (operand->reg >= banks[i].first && operand->reg <= banks[i].last)
            return banks[i].size;
    return register_of(operand) == REGISTER_OTHER ? 0 : WORD_BYTES;
}

static void set_index(struct sum *sum, unsigned reg, const cs_arm64_op *operand)
{
    static const uint8_t sizes[] = {
        [ARM64_EXT_UXTB] = 1, [ARM64_EXT_UXTH] = 2, [ARM64_EXT_UXTW] = 4, [ARM64_EXT_UXTX] = 0,
        [ARM64_EXT_SXTB] = 1, [ARM64_EXT_SXTH] = 2, [ARM64_EXT_SXTW] = 4, [ARM64_EXT_SXTX] = 0};
    bool is_plain =
        operand->shift.type == ARM64_SFT_INVALID || operand->shift.type == ARM64_SFT_LSL;
    sum->index = (int8_t)(is_plain ? number_of(reg) : REGISTER_OTHER);
    sum->shift = operand->shift.type == ARM64_SFT_LSL ? operand->shift.value % 64 : 0;
    sum->index_size = operand->ext < COUNT_OF(sizes) ? sizes[operand->ext] : 0;
    sum->index_is_signed = operand->ext == ARM64_EXT_SXTB || operand->ext == ARM64_EXT_SXTH
                           || operand->ext == ARM64_EXT_SXTW;
}

static uint64_t immediate_of(const cs_arm64_op *operand)
{
    return (uint64_t)operand->imm << (operand->shift.type == ARM64_SFT_LSL
                                          ? operand->shift.value % 64
                                          : 0);
}

static const cs_arm64_op *memory_operand(const cs_arm64 *arm)
{
    for (size_t i = 0; i < MIN(arm->op_count, COUNT_OF(arm->operands)); i++)
        if (arm->operands[i].type == ARM64_OP_MEM)
            return &arm->operands[i];
    return NULL;
}

static struct sum address_of(const cs_arm64_op *operand)
{
    struct sum sum = sum_of(number_of(operand->mem.base), operand->mem.disp);
    set_index(&sum, operand->mem.index, operand);
    return sum;
}

/* A load or store of `count` registers.  A `size` of 0 is that of the registers. */
static bool lift_transfer(const cs_arm64 *arm, enum effect_kind kind, size_t count, unsigned size,
                          bool is_signed, struct instruction *out)
{
    const cs_arm64_op *memory = &arm->operands[count];
    if (arm->op_count <= count || memory->type != ARM64_OP_MEM)
        return false;
    size = size ? size : size_of(&arm->operands[0]);
    struct sum address = address_of(memory);
    bool steps_after = arm->op_count > count + 1;
    if (!size || (steps_after && memory[1].type != ARM64_OP_IMM))
        return false;
    /* A pair may overwrite its own base, which is then loaded last. */
    bool is_reversed = count == 2 && register_of(&arm->operands[0]) == address.base;
    for (size_t step = 0; step < count; step++) {
        size_t i = is_reversed ? count - 1 - step : step;
        int reg = register_of(&arm->operands[i]);
        struct sum place = address;
        place.displacement += i * size;
        if (kind == EFFECT_STORE || reg >= 0)
            add_effect(out, kind, reg, size, is_signed, place);
        if (is_signed && reg >= 0 && size_of(&arm->operands[i]) == 4)
            add_effect(out, EFFECT_SET, reg, 4, false, sum_of(reg, 0));
    }
    if ((arm->writeback || steps_after) && address.base >= 0)
        add_effect(out, EFFECT_SET, address.base, WORD_BYTES, false,
                   steps_after ? sum_of(address.base, memory[1].imm) : address);
    return true;
}

static bool lift_memory(const cs_insn *insn, struct instruction *out)
{
    static const struct {
        unsigned id, unscaled_id;
        enum effect_kind kind;
        uint8_t count, size;
        bool is_signed;
    } transfers[] = {{ARM64_INS_LDR, ARM64_INS_LDUR, EFFECT_LOAD, 1, 0, false},
                     {ARM64_INS_LDRB, ARM64_INS_LDURB, EFFECT_LOAD, 1, 1, false},
                     {ARM64_INS_LDRH, ARM64_INS_LDURH, EFFECT_LOAD, 1, 2, false},
                     {ARM64_INS_LDRSB, ARM64_INS_LDURSB, EFFECT_LOAD, 1, 1, true},
                     {ARM64_INS_LDRSH, ARM64_INS_LDURSH, EFFECT_LOAD, 1, 2, true},
                     {ARM64_INS_LDRSW, ARM64_INS_LDURSW, EFFECT_LOAD, 1, 4, true},
                     {ARM64_INS_LDP, ARM64_INS_LDNP, EFFECT_LOAD, 2, 0, false},
                     {ARM64_INS_LDPSW, ARM64_INS_LDPSW, EFFECT_LOAD, 2, 4, true},
                     {ARM64_INS_STR, ARM64_INS_STUR, EFFECT_STORE, 1, 0, false},
                     {ARM64_INS_STRB, ARM64_INS_STURB, EFFECT_STORE, 1, 1, false},
                     {ARM64_INS_STRH, ARM64_INS_STURH, EFFECT_STORE, 1, 2, false},
                     {ARM64_INS_STP, ARM64_INS_STNP, EFFECT_STORE, 2, 0, false}};
    for (size_t i = 0; i < COUNT_OF(transfers); i++)
        if (insn->id == transfers[i].id || insn->id == transfers[i].unscaled_id)
            return lift_transfer(&insn->detail->arm64, transfers[i].kind, transfers[i].count,
                                 transfers[i].size, transfers[i].is_signed, out);
    return false;
}

/* What the first operand becomes.  Its base is REGISTER_OTHER if that is not followed. */
static struct sum result_of(const cs_insn *insn)
{
    const cs_arm64_op *second = &insn->detail->arm64.operands[1];
    const cs_arm64_op *third = second + 1;
    struct sum sum = sum_of(register_of(second), 0);
    switch (insn->id) {
    case ARM64_INS_MOV:
    case ARM64_INS_MOVZ:
    case ARM64_INS_ADR:
    case ARM64_INS_ADRP:
        return second->type == ARM64_OP_IMM ? sum_of(REGISTER_NONE, (int64_t)immediate_of(second))
                                            : sum;
    case ARM64_INS_SXTW:
        return sum;
    case ARM64_INS_LSL:
        if (third->type != ARM64_OP_IMM)
            break;
        return shifted(sum.base, (uint64_t)third->imm % 64);
    case ARM64_INS_ADD:
    case ARM64_INS_SUB:
        if (third->type == ARM64_OP_IMM) {
            uint64_t amount = immediate_of(third);
            sum.displacement = insn->id == ARM64_INS_SUB ? -amount : amount;
            return sum;
        }
        if (third->type != ARM64_OP_REG)
            break;
        set_index(&sum, third->reg, third);
        sum.index_is_negated = insn->id == ARM64_INS_SUB;
        return sum;
    default:
        break;
    }
    return sum_of(REGISTER_OTHER, 0);
}

static bool only_compares(const cs_insn *insn)
{
    return insn->id == ARM64_INS_CMP || insn->id == ARM64_INS_CMN || insn->id == ARM64_INS_TST
           || insn->id == ARM64_INS_CCMP || insn->id == ARM64_INS_CCMN;
}

static void lift_other(const cs_insn *insn, struct instruction *out)
{
    const cs_arm64 *arm = &insn->detail->arm64;
    const cs_arm64_op *memory = memory_operand(arm);
    for (size_t i = 0; i < MIN(arm->op_count, COUNT_OF(arm->operands)); i++) {
        int reg = register_of(&arm->operands[i]);
        if (reg == X29 || (reg == SP && i > 0))
            add_effect(out, EFFECT_CONSUME, reg, 0, false, sum_of(REGISTER_NONE, 0));
        if (i == 0 || memory || arm->operands[i].access & CS_AC_WRITE)
            add_clobber(out, reg);
    }
    if (memory && insn->id != ARM64_INS_PRFM && insn->id != ARM64_INS_PRFUM) {
        add_effect(out, EFFECT_STORE, REGISTER_OTHER, 0, false, address_of(memory));
        if (arm->writeback || memory != &arm->operands[arm->op_count - 1])
            add_clobber(out, number_of(memory->mem.base));
    }
    if (insn->id == ARM64_INS_SVC)
        add_clobber(out, 0);
}

static void lift_data(const cs_insn *insn, struct instruction *out)
{
    const cs_arm64 *arm = &insn->detail->arm64;
    const cs_arm64_op *last = &arm->operands[arm->op_count ? arm->op_count - 1 : 0];
    out->is_padding = insn->id == ARM64_INS_NOP;
    if ((insn->id == ARM64_INS_CMP || insn->id == ARM64_INS_AND) && last->type == ARM64_OP_IMM)
        set_range(out, (int64_t)immediate_of(last));
    out->masks = insn->id == ARM64_INS_AND;
    if (only_compares(insn) || lift_memory(insn, out))
        return;
    int reg = register_of(&arm->operands[0]);
    struct sum result = result_of(insn);
    bool widens = insn->id == ARM64_INS_SXTW;
    if (reg >= 0 && result.base != REGISTER_OTHER)
        add_effect(out, EFFECT_SET, reg, widens ? 4 : size_of(&arm->operands[0]), widens, result);
    else
        lift_other(insn, out);
}

/* Jumps through a register.  Those that authenticate it are newer than Capstone 4. */
static bool lift_indirect(uint32_t word, struct instruction *out)
{
    static const enum control controls[] = {CONTROL_JUMP, CONTROL_CALL, CONTROL_RETURN};
    unsigned operation = word >> 21 & 7;
    if ((word & 0xfe1f0000) != 0xd61f0000 || operation >= COUNT_OF(controls))
        return false;
    out->control = controls[operation];
    out->target_register = (int8_t)(word >> 5 & 31);
    return true;
}

static bool lift_control(const cs_insn *insn, struct instruction *out)
{
    const cs_arm64 *arm = &insn->detail->arm64;
    switch (insn->id) {
    case ARM64_INS_BL:
        out->control = CONTROL_CALL;
        break;
    case ARM64_INS_B:
        out->control =
            arm->cc == ARM64_CC_INVALID || arm->cc == ARM64_CC_AL ? CONTROL_JUMP : CONTROL_BRANCH;
        if (arm->cc == ARM64_CC_HI || arm->cc == ARM64_CC_LS)
            out->condition = arm->cc == ARM64_CC_HI ? CONDITION_ABOVE : CONDITION_NOT_ABOVE;
        break;
    case ARM64_INS_CBZ:
    case ARM64_INS_CBNZ:
    case ARM64_INS_TBZ:
    case ARM64_INS_TBNZ:
        out->control = CONTROL_BRANCH;
        break;
    case ARM64_INS_BRK:
    case ARM64_INS_HLT:
        out->control = CONTROL_TRAP;
        return true;
    default:
        return false;
    }
    out->target = arm->op_count ? (uint64_t)arm->operands[arm->op_count - 1].imm : 0;
    return true;
}

/* Capstone 4 lacks the atomic instructions and SVE.  Outside the group of branches, an instruction
   can change only the registers in its fixed fields, and memory. */
static bool lift_unknown(uint32_t word, struct instruction *out)
{
    unsigned group = word >> 25 & 15;
    bool is_transfer = (group & 5) == 4;
    bool is_vector_transfer = group == 2 && word >> 31;
    if ((group & 14) == 10)
        return false;
    add_clobber(out, (int)(word & 31));
    if (is_transfer)
        out->clobbered |=
            (3 * BIT(word >> 16 & 31) | BIT(word >> 5 & 31) | BIT(word >> 10 & 31)) & (BIT(SP) - 1);
    if (is_transfer || is_vector_transfer)
        add_effect(out, EFFECT_STORE, REGISTER_OTHER, 0, false,
                   sum_of((int)(word >> 5 & 31), INT32_MIN));
    return true;
}

static bool decode(struct decoder *decoder, const uint8_t *code, size_t size,
                   struct instruction *out)
{
    if (size < INSTRUCTION_BYTES || out->address % INSTRUCTION_BYTES)
        return false;
    uint32_t word = (uint32_t)decode_unsigned(code, INSTRUCTION_BYTES, false);
    out->size = INSTRUCTION_BYTES;
    if (!word) {
        out->control = CONTROL_TRAP;
        return out->is_padding = true;
    }
    if (lift_indirect(word, out))
        return true;
    const cs_insn *insn = decoder_decode(decoder, code, INSTRUCTION_BYTES, out->address);
    if (!insn)
        return lift_unknown(word, out);
    if (!lift_control(insn, out))
        lift_data(insn, out);
    return true;
}

/* The signed field of `bits` bits that starts at bit `first`. */
static uint64_t field_of(uint32_t word, unsigned first, unsigned bits)
{
    return (uint64_t)((int64_t)((uint64_t)word << (64 - first - bits)) >> (64 - bits));
}

/* A slot is read by an ldr from the page that the last adrp put in its base. */
static void find_references(const uint8_t *code, size_t size, uint64_t address,
                            references_t *references)
{
    uint64_t pages[32] = {0};
    for (size_t at = 0; at + INSTRUCTION_BYTES <= size; at += INSTRUCTION_BYTES) {
        uint32_t word = (uint32_t)decode_unsigned(code + at, INSTRUCTION_BYTES, false);
        uint64_t pc = address + at;
        struct reference reference = {.end = pc + INSTRUCTION_BYTES, .is_branch = true};
        if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
            reference.target = pc + 4 * field_of(word, 0, 26);
        } else if ((word & 0x9f000000) == 0x90000000) { /* adrp */
            pages[word & 31] = ((pc >> 12) + 4 * field_of(word, 5, 19) + (word >> 29 & 3)) << 12;
        } else if ((word & 0xffc00000) == 0xf9400000 && pages[word >> 5 & 31]) { /* ldr */
            reference.target = pages[word >> 5 & 31] + (uint64_t)WORD_BYTES * (word >> 10 & 0xfff);
            reference.is_branch = false;
        }
        if (reference.target)
            VECTOR_ADD(*references, reference);
    }
}

static void find_comparison(const cs_insn *insn, struct comparison *out)
{
    const cs_arm64 *arm = &insn->detail->arm64;
    out->keeps_outcome = insn->id == ARM64_INS_CSET;
    out->decides = arm->update_flags || only_compares(insn) || insn->id == ARM64_INS_FCMP
                   || insn->id == ARM64_INS_FCMPE || insn->id == ARM64_INS_CBZ
                   || insn->id == ARM64_INS_CBNZ || insn->id == ARM64_INS_TBZ
                   || insn->id == ARM64_INS_TBNZ;
    for (size_t i = 0; i < MIN(arm->op_count, COUNT_OF(arm->operands)); i++)
        if (register_of(&arm->operands[i]) >= 0)
            out->registers |= BIT(register_of(&arm->operands[i]));
}

const struct machine machine_aarch64 = {
    .capstone_arch = CS_ARCH_ARM64,
    .capstone_mode = CS_MODE_LITTLE_ENDIAN,
    .decode = decode,
    .find_references = find_references,
    .find_comparison = find_comparison,
    .call_sizes = {INSTRUCTION_BYTES},
    .stack_pointer = SP,
    .frame_pointer = X29,
    .preserved = (BIT(X30) - BIT(X19)) | BIT(SP),
    .linker_scratch = BIT(X16) | BIT(X17),
    .arguments = {0, 1, 2, 3, 4, 5, 6, 7},
    .argument_count = 8,
    .arguments_lie_below_record = true,
    .elf_machine = EM_AARCH64,
    .jump_slot_relocation = R_AARCH64_JUMP_SLOT,
    .data_slot_relocation = R_AARCH64_GLOB_DAT,
};
