/* riscv64: the descriptor, and scanning accessors. */
#include "../target.h"

enum { ZERO, RETURN_ADDRESS, STACK, GLOBAL_POINTER };

enum opcode {
    LOAD = 0x03,
    FENCE = 0x0f,
    IMMEDIATE = 0x13,
    AUIPC = 0x17,
    STORE = 0x23,
    REGISTER = 0x33,
    LUI = 0x37,
    BRANCH = 0x63,
    JALR = 0x67,
    JAL = 0x6f,
};

/* Bits `high` to `low` of the instruction, moved to bit `to` of an immediate. */
static uint64_t piece(uint64_t code, unsigned high, unsigned low, unsigned to)
{
    return (uint64_t)gompd_bits(code, high, low) << to;
}

static void scan_jump(struct gompd_scan *scan, unsigned link, struct gompd_value destination)
{
    if (link)
        gompd_scan_call(scan, destination.constant ? destination.number : 0);
    else if (destination.constant)
        gompd_scan_jump(scan, destination.number, false);
    else
        gompd_scan_return(scan);
}

static struct gompd_value scan_memory(struct gompd_scan *scan, unsigned base, uint64_t offset,
                                      unsigned width)
{
    if (base == STACK)
        return GOMPD_OPAQUE;
    return gompd_scan_access(scan, gompd_plus(scan->registers[base], offset), width);
}

static void scan_full(struct gompd_scan *scan, ompd_addr_t pc, uint64_t code)
{
    struct gompd_value *registers = scan->registers;
    unsigned opcode = gompd_bits(code, 6, 0);
    unsigned rd = gompd_bits(code, 11, 7);
    unsigned rs1 = gompd_bits(code, 19, 15);
    unsigned function = gompd_bits(code, 14, 12);
    uint64_t immediate = gompd_extend(code >> 20, 12);
    uint64_t upper = gompd_extend(code & 0xfffff000, 32);
    uint64_t near = piece(code, 31, 31, 12) | piece(code, 7, 7, 11) | piece(code, 30, 25, 5)
                    | piece(code, 11, 8, 1);
    uint64_t far = piece(code, 31, 31, 20) | piece(code, 19, 12, 12) | piece(code, 20, 20, 11)
                   | piece(code, 30, 21, 1);
    if (opcode == LOAD)
        registers[rd] = scan_memory(scan, rs1, immediate, 1U << (function & 3));
    else if (opcode == STORE)
        scan_memory(scan, rs1, (immediate & ~UINT64_C(31)) | rd, 1U << (function & 3));
    else if (opcode == AUIPC || opcode == LUI)
        registers[rd] = gompd_constant(opcode == AUIPC ? pc + upper : upper);
    else if (opcode == IMMEDIATE && !function && rs1 != ZERO) /* addi */
        gompd_scan_address(scan, rd, gompd_plus(registers[rs1], immediate));
    else if (opcode == REGISTER && !function && !gompd_bits(code, 31, 25)) /* add */
        registers[rd] = gompd_sum(registers[rs1], registers[gompd_bits(code, 24, 20)]);
    else if (opcode == BRANCH)
        gompd_scan_jump(scan, pc + gompd_extend(near, 13), true);
    else if (opcode == JAL)
        scan_jump(scan, rd, gompd_constant(pc + gompd_extend(far, 21)));
    else if (opcode == JALR)
        scan_jump(scan, rd, gompd_plus(registers[rs1], immediate));
    else if (opcode != FENCE)
        registers[rd] = GOMPD_OPAQUE;
}

/* c.mv, c.add, c.jr and c.jalr */
static void scan_compressed_pair(struct gompd_scan *scan, uint64_t code)
{
    struct gompd_value *registers = scan->registers;
    unsigned rd = gompd_bits(code, 11, 7);
    unsigned rs2 = gompd_bits(code, 6, 2);
    bool adds = gompd_bits(code, 12, 12);
    if (rs2 == ZERO)
        scan_jump(scan, adds, registers[rd]);
    else
        registers[rd] = adds ? gompd_sum(registers[rd], registers[rs2]) : registers[rs2];
}

static void scan_compressed(struct gompd_scan *scan, ompd_addr_t pc, uint64_t code)
{
    /* In octal: the quadrant, then the function. */
    enum { LW = 002, LD = 003, SW = 006, SD = 007, ADDI = 010, ARITHMETIC = 014, J = 015 };
    enum { BEQZ = 016, BNEZ = 017, PAIR = 024, FIRST_STACK_STORE = 025 };
    struct gompd_value *registers = scan->registers;
    unsigned kind = gompd_bits(code, 1, 0) << 3 | gompd_bits(code, 15, 13);
    unsigned rd = gompd_bits(code, 11, 7);
    unsigned short_rs1 = 8 + gompd_bits(code, 9, 7);
    unsigned short_rd = 8 + gompd_bits(code, 4, 2);
    uint64_t near = piece(code, 12, 12, 8) | piece(code, 6, 5, 6) | piece(code, 2, 2, 5)
                    | piece(code, 11, 10, 3) | piece(code, 4, 3, 1);
    uint64_t far = piece(code, 12, 12, 11) | piece(code, 8, 8, 10) | piece(code, 10, 9, 8)
                   | piece(code, 6, 6, 7) | piece(code, 7, 7, 6) | piece(code, 2, 2, 5)
                   | piece(code, 11, 11, 4) | piece(code, 5, 3, 1);
    if (kind == LW || kind == SW || kind == LD || kind == SD) {
        uint64_t rest =
            kind & 1 ? piece(code, 6, 5, 6) : piece(code, 5, 5, 6) | piece(code, 6, 6, 2);
        struct gompd_value loaded =
            scan_memory(scan, short_rs1, piece(code, 12, 10, 3) | rest, kind & 1 ? 8 : 4);
        if (kind < SW)
            registers[short_rd] = loaded;
    } else if (kind == ADDI) {
        uint64_t immediate = gompd_extend(piece(code, 12, 12, 5) | piece(code, 6, 2, 0), 6);
        gompd_scan_address(scan, rd, gompd_plus(registers[rd], immediate));
    } else if (kind == J) {
        gompd_scan_jump(scan, pc + gompd_extend(far, 12), false);
    } else if (kind == BEQZ || kind == BNEZ) {
        gompd_scan_jump(scan, pc + gompd_extend(near, 9), true);
    } else if (kind == PAIR) {
        scan_compressed_pair(scan, code);
    } else if (kind < FIRST_STACK_STORE) {
        registers[kind < ADDI ? short_rd : kind == ARITHMETIC ? short_rs1 : rd] = GOMPD_OPAQUE;
    }
}

static ompd_rc_t scan_instruction(struct gompd_scan *scan)
{
    enum { C_EBREAK = 0x9002 };
    ompd_addr_t pc = scan->pc;
    uint64_t low;
    uint64_t high;
    TRY(gompd_scan_fetch(scan, 2, &low));
    if (!low || low == C_EBREAK)
        return ompd_rc_unavailable;
    if ((low & 3) != 3) {
        scan_compressed(scan, pc, low);
    } else {
        TRY(gompd_scan_fetch(scan, 2, &high));
        /* A static link may reach a variable through this register, whose value is not known. */
        unsigned opcode = gompd_bits(low, 6, 0);
        if ((opcode == LOAD || opcode == IMMEDIATE)
            && gompd_bits(high << 16 | low, 19, 15) == GLOBAL_POINTER)
            return ompd_rc_unavailable;
        scan_full(scan, pc, high << 16 | low);
    }
    scan->registers[ZERO] = GOMPD_OPAQUE;
    return ompd_rc_ok;
}

const struct gompd_arch gompd_riscv64 = {
    .name = "riscv64",
    .pointer_size = 8,
    .tls_after_pthread = true,
    .dtv_to_thread_pointer = 16,
    .scan = scan_instruction,
    .preserved = 0x0ffc031c, /* sp, gp, tp, s0 to s11 */
};
