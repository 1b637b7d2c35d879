/* s390x: the descriptor, and scanning accessors. */
#include "../target.h"

enum { STACK = 15, ALWAYS = 15 };

/* Instructions with an operand in memory.  An opcode is the first byte, and for the long forms
   also the last byte or the fourth nibble. */
static const struct access {
    uint16_t opcode;
    uint8_t width;
    bool loads;
} accesses[] = {
    {0x5800, 4, true},  /* l */
    {0xe302, 8, true},  /* ltg */
    {0xe304, 8, true},  /* lg */
    {0xe312, 4, true},  /* lt */
    {0xe314, 4, true},  /* lgf */
    {0xe316, 4, true},  /* llgf */
    {0xe320, 8, false}, /* cg */
    {0xe321, 8, false}, /* clg */
    {0xe358, 4, true},  /* ly */
    {0xe390, 1, true},  /* llgc */
    {0xe394, 1, true},  /* llc */
    {0xc408, 8, true},  /* lgrl */
    {0xc40c, 4, true},  /* lgfrl */
    {0xc40d, 4, true},  /* lrl */
    {0xc40e, 4, true},  /* llgfrl */
    {0xc608, 8, false}, /* cgrl */
    {0xc60a, 8, false}, /* clgrl */
};

/* An instruction as the top bits of 48. */
struct instruction {
    ompd_addr_t pc;
    uint64_t code;
    unsigned opcode;
    unsigned r1;
};

static ompd_rc_t fetch(struct gompd_scan *scan, struct instruction *insn)
{
    *insn = (struct instruction){.pc = scan->pc};
    unsigned halves = 1;
    for (unsigned i = 0; i < halves; i++) {
        uint64_t half;
        TRY(gompd_scan_fetch(scan, 2, &half));
        insn->code |= half << (32 - 16 * i);
        halves = (gompd_bits(insn->code, 47, 46) + 3) / 2;
    }
    unsigned first = gompd_bits(insn->code, 47, 40);
    insn->opcode = first << 8;
    insn->r1 = gompd_bits(insn->code, 39, 36);
    if (first == 0xa7 || first == 0xc0 || first == 0xc4 || first == 0xc6) {
        insn->opcode |= gompd_bits(insn->code, 35, 32);
    } else if (first == 0xe3 || first == 0xeb || first == 0xec) {
        insn->opcode |= gompd_bits(insn->code, 7, 0);
    } else if (first == 0xb2 || first == 0xb3 || first == 0xb9) {
        insn->opcode |= gompd_bits(insn->code, 39, 32);
        insn->r1 = gompd_bits(insn->code, 23, 20);
    }
    return first ? ompd_rc_ok : ompd_rc_unavailable;
}

static ompd_addr_t relative(const struct instruction *insn, unsigned bits)
{
    return insn->pc + 2 * gompd_extend(insn->code >> (32 - bits), bits);
}

static ompd_rc_t operand_address(struct gompd_scan *scan, const struct instruction *insn,
                                 struct gompd_value *address)
{
    if (insn->opcode >> 12 == 0xc) {
        *address = gompd_constant(relative(insn, 32));
        return ompd_rc_ok;
    }
    unsigned x = gompd_bits(insn->code, 35, 32);
    unsigned b = gompd_bits(insn->code, 31, 28);
    struct gompd_value index = x ? scan->registers[x] : gompd_constant(0);
    struct gompd_value base = b ? scan->registers[b] : gompd_constant(0);
    /* A byte at an odd address is reached from the GOT, by a distance that is kept in a literal. */
    if (b && base.constant && index.source) {
        TRY(gompd_read_pointer(scan->target, index.source, 0, &index.number));
        index.constant = true;
    }
    uint64_t displacement = gompd_bits(insn->code, 15, 8) << 12 | gompd_bits(insn->code, 27, 16);
    *address = gompd_plus(gompd_sum(base, index), gompd_extend(displacement, 20));
    return ompd_rc_ok;
}

static ompd_rc_t scan_access(struct gompd_scan *scan, const struct instruction *insn,
                             const struct access *access)
{
    struct gompd_value address;
    struct gompd_value loaded = GOMPD_OPAQUE;
    TRY(operand_address(scan, insn, &address));
    if (insn->opcode >> 12 == 0xc || gompd_bits(insn->code, 31, 28) != STACK)
        loaded = gompd_scan_access(scan, address, access->width);
    if (access->loads)
        scan->registers[insn->r1] = loaded;
    return ompd_rc_ok;
}

static ompd_rc_t scan_instruction(struct gompd_scan *scan)
{
    struct instruction insn;
    TRY(fetch(scan, &insn));
    for (size_t i = 0; i < COUNT_OF(accesses); i++)
        if (accesses[i].opcode == insn.opcode)
            return scan_access(scan, &insn, &accesses[i]);
    switch (insn.opcode) {
    case 0x0700: /* bcr, which with register 0 is a nop */
        if (insn.r1 == ALWAYS && gompd_bits(insn.code, 35, 32))
            gompd_scan_return(scan);
        break;
    case 0xa704: /* brc */
    case 0xc004: /* brcl */
        if (insn.r1)
            gompd_scan_jump(scan, relative(&insn, insn.opcode == 0xa704 ? 16 : 32),
                            insn.r1 != ALWAYS);
        break;
    case 0xec64: /* compare and branch, in all widths and signs */
    case 0xec65:
    case 0xec76:
    case 0xec77:
    case 0xec7c:
    case 0xec7d:
    case 0xec7e:
    case 0xec7f:
        gompd_scan_jump(scan, relative(&insn, 16), true);
        break;
    case 0xc005: /* brasl */
        gompd_scan_call(scan, relative(&insn, 32));
        break;
    case 0xc000: /* larl */
        gompd_scan_address(scan, insn.r1, gompd_constant(relative(&insn, 32)));
        break;
    case 0xb904: /* lgr */
        scan->registers[insn.r1] = scan->registers[gompd_bits(insn.code, 19, 16)];
        break;
    default:
        scan->registers[insn.r1] = GOMPD_OPAQUE;
    }
    return ompd_rc_ok;
}

const struct gompd_arch gompd_s390x = {
    .name = "s390x",
    .pointer_size = 8,
    .big_endian = true,
    .scan = scan_instruction,
    .preserved = 0xbfc0, /* r6 to r13, r15 */
};
