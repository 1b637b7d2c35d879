/* x86-64 and i686: the descriptors, and scanning accessors. */
#include "x86.h"

#include "../target.h"

static struct gompd_value operand_address(const struct gompd_scan *scan,
                                          const struct gompd_x86 *insn)
{
    struct gompd_value address = {!insn->thread_relative, insn->displacement, 0};
    if (insn->base != X86_NONE)
        address = gompd_sum(address, scan->registers[insn->base]);
    if (insn->index != X86_NONE)
        address =
            gompd_sum(address, insn->scale == 1 ? scan->registers[insn->index] : GOMPD_OPAQUE);
    return address;
}

static unsigned access_width(const struct gompd_x86 *insn)
{
    switch (insn->opcode) {
    case X86_ESCAPED | 0xb6: /* movzx and movsx */
    case X86_ESCAPED | 0xbe:
        return 1;
    case X86_ESCAPED | 0xb7:
    case X86_ESCAPED | 0xbf:
        return 2;
    case 0x63:
        return 4;
    default:
        return insn->width;
    }
}

/* i686 code learns its own address from a function that returns its return address. */
static ompd_rc_t scan_call(struct gompd_scan *scan, ompd_addr_t callee)
{
    struct gompd_x86 first = {0};
    if (scan->target->facts.pointer_size == 4)
        TRY(gompd_optional(gompd_x86_decode(scan->target, callee, &first)));
    if (first.opcode == 0x8b && first.in_memory && first.base == X86_SP && !first.displacement)
        scan->registers[first.reg] = gompd_constant(scan->pc);
    else
        gompd_scan_call(scan, callee);
    return ompd_rc_ok;
}

/* Forgets whichever register the instruction may have written. */
static void clobber(struct gompd_scan *scan, const struct gompd_x86 *insn)
{
    unsigned opcode = insn->opcode;
    bool is_group = (opcode >= 0x80 && opcode <= 0x83) || (opcode >= 0xc0 && opcode <= 0xff)
                    || (opcode & ~0xfU) == (X86_ESCAPED | 0x90);
    bool is_comparison = (opcode >= 0x38 && opcode <= 0x3d) || opcode == 0x84 || opcode == 0x85
                         || (opcode >= 0x80 && opcode <= 0x83 && (insn->reg & 7) == 7);
    bool is_push = opcode >= 0x50 && opcode <= 0x57;
    if (is_comparison || is_push)
        return;
    bool writes_operand = is_group
                          || ((opcode < 0x40 || opcode == 0x88 || opcode == 0x89) && insn->has_modrm
                              && !(opcode & 2));
    if (!writes_operand)
        scan->registers[insn->reg] = GOMPD_OPAQUE;
    else if (!insn->in_memory && insn->has_modrm)
        scan->registers[insn->base] = GOMPD_OPAQUE;
}

/* A move to or from the stack. */
static void scan_spill(struct gompd_scan *scan, const struct gompd_x86 *insn)
{
    struct gompd_value *reg = &scan->registers[insn->reg];
    bool same_place = scan->spilled_at == insn->displacement;
    if (insn->opcode == 0x8b) {
        *reg = same_place ? scan->spilled : GOMPD_OPAQUE;
    } else if (same_place || !scan->spilled.constant) {
        scan->spilled = reg->constant ? *reg : GOMPD_OPAQUE;
        scan->spilled_at = insn->displacement;
    }
}

static void scan_data(struct gompd_scan *scan, const struct gompd_x86 *insn)
{
    struct gompd_value *registers = scan->registers;
    unsigned opcode = insn->opcode;
    bool on_register = insn->has_modrm && !insn->in_memory;
    if (insn->in_memory && opcode != 0x8d && insn->base != X86_SP)
        gompd_scan_access(scan, operand_address(scan, insn), access_width(insn));

    if (insn->in_memory && insn->base == X86_SP && (opcode == 0x89 || opcode == 0x8b))
        scan_spill(scan, insn);
    else if (opcode == 0x8d) /* lea */
        gompd_scan_address(scan, insn->reg, operand_address(scan, insn));
    else if (opcode >= 0xb8 && opcode <= 0xbf) /* mov of a constant */
        registers[insn->reg] = gompd_constant(insn->immediate);
    else if (opcode == 0xc7 && on_register)
        registers[insn->base] = gompd_constant(insn->immediate);
    else if (opcode == 0x89 && on_register) /* mov */
        registers[insn->base] = registers[insn->reg];
    else if (opcode == 0x05) /* add of a constant */
        registers[X86_AX] = gompd_plus(registers[X86_AX], insn->immediate);
    else if ((opcode == 0x81 || opcode == 0x83) && on_register && insn->reg == 0)
        registers[insn->base] = gompd_plus(registers[insn->base], insn->immediate);
    else if (opcode == 0x03 && insn->thread_relative) /* add of the thread pointer */
        registers[insn->reg].constant = false;
    else
        clobber(scan, insn);
}

static ompd_rc_t scan_instruction(struct gompd_scan *scan)
{
    struct gompd_x86 insn;
    TRY(gompd_x86_decode(scan->target, scan->pc, &insn));
    scan->pc = insn.next;
    ompd_addr_t destination = gompd_wrap(scan->target, insn.next + insn.immediate);
    unsigned indirect = insn.opcode == 0xff ? insn.reg & 7 : 0;
    if (insn.opcode == 0xe8)
        return scan_call(scan, destination);
    if (indirect == 2)
        gompd_scan_call(scan, 0);
    else if (insn.opcode == 0xc3 || indirect == 4)
        gompd_scan_return(scan);
    else if (insn.opcode == 0xe9 || insn.opcode == 0xeb || gompd_x86_is_conditional_jump(&insn))
        gompd_scan_jump(scan, destination, gompd_x86_is_conditional_jump(&insn));
    else if (insn.opcode == 0xcc) /* a breakpoint hides the real instruction */
        return ompd_rc_unavailable;
    else if (!gompd_x86_is_nop(&insn))
        scan_data(scan, &insn);
    return ompd_rc_ok;
}

const struct gompd_arch gompd_x86_64 = {
    .name = "x86_64",
    .pointer_size = 8,
    .scan = scan_instruction,
    .preserved = 0xf038, /* rbx, rsp, rbp, r12 to r15 */
    .syscalls =
        &(const struct gompd_syscall_abi){
            .futex = {202, 202},
            .restart = 219,
            .number = 0,
            .result = 0,
            .arguments = {5, 4, 1, 10}, /* rdi, rsi, rdx, r10 */
            .instruction_size = 2,
            .instructions = {{0x0f, 0x05}},
            .set_futex_size = 5,
            .set_futex = {0xb8, 202, 0, 0, 0},
        },
    .find_spin = gompd_x86_find_spin,
    .find_call = gompd_x86_find_call,
    .find_argument = gompd_x86_find_argument,
};

const struct gompd_arch gompd_i686 = {
    .name = "i686",
    .pointer_size = 4,
    .scan = scan_instruction,
    .preserved = 0xf8, /* ebx, esp, ebp, esi, edi */
    .syscalls =
        &(const struct gompd_syscall_abi){
            .futex = {240, 422},
            .restart = 0,
            .number = 0,
            .result = 0,
            .arguments = {3, 1, 2, 6}, /* ebx, ecx, edx, esi */
            .instruction_size = 2,
            .instructions = {{0xcd, 0x80}},
            .set_futex_size = 5,
            .set_futex = {0xb8, 240, 0, 0, 0},
        },
    .find_spin = gompd_x86_find_spin,
    .find_call = gompd_x86_find_call,
};
