/* ppc64le: the descriptor, and scanning accessors. */
#include "ppc64le.h"

ompd_rc_t gompd_ppc_decode(struct gompd_target *target, ompd_addr_t pc, struct gompd_ppc *insn)
{
    uint64_t code;
    TRY(gompd_read_code(target, pc, PPC_SIZE, &code));
    unsigned opcode = gompd_bits(code, 31, 26);
    bool is_scaled = opcode == PPC_LD || opcode == PPC_STD;
    *insn = (struct gompd_ppc){.code = code,
                               .opcode = opcode,
                               .t = gompd_bits(code, 25, 21),
                               .a = gompd_bits(code, 20, 16),
                               .b = gompd_bits(code, 15, 11),
                               .extended = gompd_bits(code, 10, 1),
                               .immediate = gompd_extend(is_scaled ? code & ~3U : code, 16)};
    return ompd_rc_ok;
}

ompd_addr_t gompd_ppc_destination(ompd_addr_t pc, const struct gompd_ppc *insn)
{
    return pc + gompd_extend(insn->code & ~3U, insn->opcode == PPC_BRANCH ? 26 : 16);
}

ompd_rc_t gompd_ppc_global_entry(struct gompd_target *target, ompd_addr_t *function)
{
    ompd_addr_t before = *function - 2 * (ompd_addr_t)PPC_SIZE;
    struct gompd_ppc insn;
    TRY(gompd_ppc_decode(target, before, &insn));
    if (insn.opcode == PPC_ADDIS && insn.t == PPC_TOC)
        *function = before;
    return ompd_rc_ok;
}

static ompd_rc_t scan_branch(struct gompd_scan *scan, ompd_addr_t pc, const struct gompd_ppc *insn)
{
    enum { BCLR = 16, BCCTR = 528, ALWAYS = 0x14 };
    bool links = insn->code & 1;
    bool conditional = (insn->t & ALWAYS) != ALWAYS;
    if (insn->opcode == PPC_BRANCH_IF) {
        gompd_scan_jump(scan, gompd_ppc_destination(pc, insn), conditional);
    } else if (insn->opcode == PPC_BRANCH) {
        ompd_addr_t destination = gompd_ppc_destination(pc, insn);
        TRY(gompd_ppc_global_entry(scan->target, &destination));
        if (links)
            gompd_scan_call(scan, destination);
        else
            gompd_scan_jump(scan, destination, false);
    } else if (insn->extended == BCLR || insn->extended == BCCTR) {
        if (links)
            gompd_scan_call(scan, 0);
        else if (!conditional)
            gompd_scan_return(scan);
    }
    return ompd_rc_ok;
}

static void scan_indexed(struct gompd_scan *scan, const struct gompd_ppc *insn)
{
    struct gompd_value *registers = scan->registers;
    if (insn->extended == PPC_ADD) {
        registers[insn->t] = gompd_sum(registers[insn->a], registers[insn->b]);
    } else if (gompd_ppc_is_move(insn)) {
        registers[insn->a] = registers[insn->t];
    } else if (insn->extended != PPC_MTSPR && insn->extended != PPC_SYNC) {
        /* Some write one field and some the other; the TOC pointer is never their result. */
        struct gompd_value toc = registers[PPC_TOC];
        registers[insn->t] = registers[insn->a] = GOMPD_OPAQUE;
        registers[PPC_TOC] = toc;
    }
}

static void scan_memory(struct gompd_scan *scan, const struct gompd_ppc *insn,
                        struct gompd_value base)
{
    unsigned opcode = insn->opcode;
    unsigned width = 4;
    if ((opcode == PPC_LD || opcode == PPC_STD) && (insn->code & 3) != PPC_LWA)
        width = 8;
    else if (opcode == PPC_LBZ || opcode == PPC_STB)
        width = 1;
    if (insn->a != PPC_STACK)
        gompd_scan_access(scan, gompd_plus(base, insn->immediate), width);
    if ((opcode == PPC_LD || opcode == PPC_LWZ || opcode == PPC_LBZ) && insn->t != PPC_TOC)
        scan->registers[insn->t] = GOMPD_OPAQUE;
}

static ompd_rc_t scan_instruction(struct gompd_scan *scan)
{
    struct gompd_value *registers = scan->registers;
    ompd_addr_t pc = scan->pc;
    struct gompd_ppc insn;
    if (pc == scan->start)
        registers[PPC_ENTRY] = gompd_constant(pc);
    TRY(gompd_ppc_decode(scan->target, pc, &insn));
    scan->pc += PPC_SIZE;
    unsigned opcode = insn.opcode;
    struct gompd_value base = insn.a ? registers[insn.a] : gompd_constant(0);
    if (gompd_ppc_is_branch(&insn))
        return scan_branch(scan, pc, &insn);
    if (opcode < 7) /* no code, a trap, or a prefix of POWER10's */
        return ompd_rc_unavailable;
    if (gompd_ppc_is_comparison(&insn))
        return ompd_rc_ok;

    if (opcode == PPC_ADDI && insn.a && insn.t != PPC_TOC)
        gompd_scan_address(scan, insn.t, gompd_plus(base, insn.immediate));
    else if (opcode == PPC_ADDI || opcode == PPC_ADDIS)
        registers[insn.t] = gompd_plus(base, insn.immediate << (opcode == PPC_ADDIS ? 16 : 0));
    else if (opcode == PPC_LD || opcode == PPC_STD
             || (opcode >= PPC_LWZ && opcode <= PPC_STB && !(opcode & 1)))
        scan_memory(scan, &insn, base);
    else if (opcode == PPC_INDEXED)
        scan_indexed(scan, &insn);
    else if (opcode == PPC_ORI && !insn.immediate) /* nop */
        registers[insn.a] = registers[insn.t];
    else if (opcode >= PPC_FIRST_LOGICAL && opcode <= PPC_LAST_LOGICAL)
        registers[insn.a] = GOMPD_OPAQUE;
    else
        registers[insn.t] = GOMPD_OPAQUE;
    return ompd_rc_ok;
}

const struct gompd_arch gompd_ppc64le = {
    .name = "ppc64le",
    .pointer_size = 8,
    .tls_after_pthread = true,
    .dtv_to_thread_pointer = 8 + 0x7000,
    .scan = scan_instruction,
    .preserved = 0xffffe006, /* r1, r2, r13 to r31 */
    .syscalls =
        &(const struct gompd_syscall_abi){
            .futex = {221, 221},
            .restart = 0,
            .number = 0,
            .result = 3,
            .arguments = {3, 4, 5, 6},
            .instruction_size = PPC_SIZE,
            .instructions = {{0x02, 0x00, 0x00, 0x44}, {0x01, 0x00, 0x00, 0x44}}, /* sc; scv 0 */
            .set_futex_size = PPC_SIZE,
            .set_futex = {0xdd, 0x00, 0x00, 0x38}, /* li r0, 221 */
        },
    .find_spin = gompd_ppc_find_spin,
    .find_call = gompd_ppc_find_call,
};
