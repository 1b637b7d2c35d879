/* ppc64le: the descriptor, and scanning accessors. */
#include "../target.h"

enum { SIZE = 4, STACK = 1, TOC = 2, ENTRY = 12 };

enum opcode {
    COMPARE_LOGICAL = 10,
    COMPARE = 11,
    ADDI = 14,
    ADDIS = 15,
    BRANCH_IF = 16,
    BRANCH = 18,
    BRANCH_TO_REGISTER = 19,
    FIRST_LOGICAL = 20,
    ORI = 24,
    LAST_LOGICAL = 30,
    INDEXED = 31,
    LWZ = 32,
    LBZ = 34,
    STW = 36,
    STB = 38,
    LD = 58,
    STD = 62,
};

/* A function's first two instructions compute the TOC pointer.  Local callers skip them. */
static ompd_rc_t global_entry(struct gompd_scan *scan, ompd_addr_t *function)
{
    ompd_addr_t before = *function - 2 * (ompd_addr_t)SIZE;
    uint64_t code;
    TRY(gompd_read_code(scan->target, before, SIZE, &code));
    if (gompd_bits(code, 31, 26) == ADDIS && gompd_bits(code, 25, 21) == TOC)
        *function = before;
    return ompd_rc_ok;
}

static ompd_rc_t scan_branch(struct gompd_scan *scan, ompd_addr_t pc, uint64_t code)
{
    enum { BCLR = 16, BCCTR = 528, ALWAYS = 0x14 };
    bool links = code & 1;
    bool conditional = (gompd_bits(code, 25, 21) & ALWAYS) != ALWAYS;
    unsigned extended = gompd_bits(code, 10, 1);
    if (gompd_bits(code, 31, 26) == BRANCH_IF) {
        gompd_scan_jump(scan, pc + gompd_extend(code & ~3U, 16), conditional);
    } else if (gompd_bits(code, 31, 26) == BRANCH) {
        ompd_addr_t destination = pc + gompd_extend(code & ~3U, 26);
        TRY(global_entry(scan, &destination));
        if (links)
            gompd_scan_call(scan, destination);
        else
            gompd_scan_jump(scan, destination, false);
    } else if (extended == BCLR || extended == BCCTR) {
        if (links)
            gompd_scan_call(scan, 0);
        else if (!conditional)
            gompd_scan_return(scan);
    }
    return ompd_rc_ok;
}

static void scan_indexed(struct gompd_scan *scan, uint64_t code)
{
    enum { CMP = 0, CMPL = 32, ADD = 266, OR = 444, MTSPR = 467, SYNC = 598 };
    struct gompd_value *registers = scan->registers;
    unsigned t = gompd_bits(code, 25, 21);
    unsigned a = gompd_bits(code, 20, 16);
    unsigned b = gompd_bits(code, 15, 11);
    unsigned extended = gompd_bits(code, 10, 1);
    if (extended == ADD) {
        registers[t] = gompd_sum(registers[a], registers[b]);
    } else if (extended == OR && t == b) { /* mr */
        registers[a] = registers[t];
    } else if (extended != CMP && extended != CMPL && extended != MTSPR && extended != SYNC) {
        /* Some write one field and some the other; the TOC pointer is never their result. */
        struct gompd_value toc = registers[TOC];
        registers[t] = registers[a] = GOMPD_OPAQUE;
        registers[TOC] = toc;
    }
}

static void scan_memory(struct gompd_scan *scan, uint64_t code, struct gompd_value base)
{
    enum { LWA = 2 };
    unsigned opcode = gompd_bits(code, 31, 26);
    unsigned t = gompd_bits(code, 25, 21);
    bool doubleword = opcode == LD || opcode == STD;
    unsigned width = doubleword && (code & 3) != LWA ? 8 : opcode == LBZ || opcode == STB ? 1 : 4;
    uint64_t offset = gompd_extend(doubleword ? code & ~3U : code, 16);
    if (gompd_bits(code, 20, 16) != STACK)
        gompd_scan_access(scan, gompd_plus(base, offset), width);
    if ((opcode == LD || opcode == LWZ || opcode == LBZ) && t != TOC)
        scan->registers[t] = GOMPD_OPAQUE;
}

static ompd_rc_t scan_instruction(struct gompd_scan *scan)
{
    struct gompd_value *registers = scan->registers;
    ompd_addr_t pc = scan->pc;
    uint64_t code;
    if (pc == scan->start)
        registers[ENTRY] = gompd_constant(pc);
    TRY(gompd_scan_fetch(scan, SIZE, &code));
    unsigned opcode = gompd_bits(code, 31, 26);
    unsigned t = gompd_bits(code, 25, 21);
    unsigned a = gompd_bits(code, 20, 16);
    struct gompd_value base = a ? registers[a] : gompd_constant(0);
    uint64_t immediate = gompd_extend(code, 16);
    if (opcode == BRANCH_IF || opcode == BRANCH || opcode == BRANCH_TO_REGISTER)
        return scan_branch(scan, pc, code);
    if (opcode < 7) /* no code, a trap, or a prefix of POWER10's */
        return ompd_rc_unavailable;

    if (opcode == ADDI && a && t != TOC)
        gompd_scan_address(scan, t, gompd_plus(base, immediate));
    else if (opcode == ADDI || opcode == ADDIS)
        registers[t] = gompd_plus(base, opcode == ADDIS ? immediate << 16 : immediate);
    else if (opcode == LD || opcode == STD || (opcode >= LWZ && opcode <= STB && !(opcode & 1)))
        scan_memory(scan, code, base);
    else if (opcode == INDEXED)
        scan_indexed(scan, code);
    else if (opcode == ORI && !immediate) /* nop */
        registers[a] = registers[t];
    else if (opcode != COMPARE && opcode != COMPARE_LOGICAL)
        registers[opcode >= FIRST_LOGICAL && opcode <= LAST_LOGICAL ? a : t] = GOMPD_OPAQUE;
    return ompd_rc_ok;
}

const struct gompd_arch gompd_ppc64le = {
    .name = "ppc64le",
    .pointer_size = 8,
    .tls_after_pthread = true,
    .dtv_to_thread_pointer = 8 + 0x7000,
    .scan = scan_instruction,
    .preserved = 0xffffe006, /* r1, r2, r13 to r31 */
};
