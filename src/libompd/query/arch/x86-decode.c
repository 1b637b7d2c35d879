#include "../target.h"
#include "x86.h"

enum { MAX_LENGTH = 15, REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

/* What follows each opcode, 16 to a row:
     .  nothing          m  ModRM                    r  nothing; a register is in the opcode
     b  a byte           B  ModRM and a byte         t  ModRM, and an immediate for `test`
     z  up to 4 bytes    Z  ModRM and up to 4 bytes  v  a register in the opcode, and its value
     o  an address       ?  not understood */
static const char operands[] = "mmmmbz??mmmmbz??"
                               "mmmmbz??mmmmbz??"
                               "mmmmbz??mmmmbz??"
                               "mmmmbz??mmmmbz??"
                               "rrrrrrrrrrrrrrrr"
                               "rrrrrrrrrrrrrrrr"
                               "???m????zZbB...."
                               "bbbbbbbbbbbbbbbb"
                               "BZ?Bmmmmmmmm?m?m"
                               "rrrrrrrr..?....."
                               "oooo....bz......"
                               "vvvvvvvvvvvvvvvv"
                               "BB?.??BZ?.??.b??"
                               "mmmm????mmmmmmmm"
                               "????????zz?b????"
                               "????..tt......mm"
                               /* After 0x0f. */
                               "?????.?????.?m??"
                               "mmmmmmmmmmmmmmmm"
                               "????????mmmmmmmm"
                               "?.??????????????"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "BBBBmmm.????mmmm"
                               "zzzzzzzzzzzzzzzz"
                               "mmmmmmmmmmmmmmmm"
                               "??.mBm?????mBmmm"
                               "mm?m??mmm?Bmmmmm"
                               "mmBmBBBmrrrrrrrr"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmm?";

struct reader {
    struct gompd_target *target;
    ompd_addr_t pc;
    unsigned rex;
    bool pc_relative;
};

/* The next `size` bytes, sign-extended. */
static ompd_rc_t take(struct reader *reader, unsigned size, uint64_t *value)
{
    TRY(gompd_read_code(reader->target, reader->pc, size, value));
    *value = gompd_extend(*value, size * 8);
    reader->pc += size;
    return ompd_rc_ok;
}

static ompd_rc_t take_byte(struct reader *reader, unsigned *byte)
{
    uint64_t value;
    TRY(take(reader, 1, &value));
    *byte = (uint8_t)value;
    return ompd_rc_ok;
}

static unsigned register_in(const struct reader *reader, unsigned bits, unsigned extension)
{
    return (bits & 7) | (reader->rex & extension ? 8 : 0);
}

static bool has_byte_operands(unsigned opcode)
{
    if (opcode < 0x40 || (opcode >= 0x80 && opcode <= 0x8b) || (opcode >= 0xa0 && opcode <= 0xa3))
        return !(opcode & 1);
    return (opcode >= 0xb0 && opcode <= 0xb7) || opcode == 0xa8 || opcode == 0xc0 || opcode == 0xc6
           || opcode == 0xd0 || opcode == 0xd2 || opcode == 0xf6 || opcode == 0xfe;
}

static ompd_rc_t take_opcode(struct reader *reader, struct gompd_x86 *insn)
{
    unsigned byte = 0;
    for (int i = 0; i < MAX_LENGTH; i++) {
        TRY(take_byte(reader, &byte));
        if (byte == 0x66)
            insn->width = 2;
        else if (byte == 0xf3)
            insn->repeat = true;
        else if (byte == 0x64 || byte == 0x65)
            insn->thread_relative = true;
        else if (byte != 0xf0 && byte != 0xf2 && byte != 0x2e && byte != 0x3e && byte != 0x67)
            break;
    }
    if (reader->target->facts.pointer_size == 8 && (byte & 0xf0) == 0x40) {
        reader->rex = byte;
        TRY(take_byte(reader, &byte));
    }
    insn->opcode = byte;
    if (byte == 0x0f) {
        TRY(take_byte(reader, &byte));
        insn->opcode = X86_ESCAPED | byte;
    }
    if (reader->rex & REX_W)
        insn->width = 8;
    if (has_byte_operands(insn->opcode))
        insn->width = 1;
    return ompd_rc_ok;
}

static ompd_rc_t take_modrm(struct reader *reader, struct gompd_x86 *insn)
{
    unsigned modrm;
    TRY(take_byte(reader, &modrm));
    unsigned mode = modrm >> 6;
    insn->has_modrm = true;
    insn->in_memory = mode != 3;
    insn->reg = register_in(reader, modrm >> 3, REX_R);
    insn->base = register_in(reader, modrm, REX_B);
    bool has_sib = insn->in_memory && (modrm & 7) == X86_SP;
    if (has_sib) {
        unsigned sib;
        TRY(take_byte(reader, &sib));
        unsigned index = register_in(reader, sib >> 3, REX_X);
        insn->index = index == X86_SP ? X86_NONE : index;
        insn->scale = 1U << (sib >> 6);
        insn->base = register_in(reader, sib, REX_B);
    }
    if (mode == 0 && (insn->base & 7) == X86_BP) {
        insn->base = X86_NONE;
        reader->pc_relative = !has_sib && reader->target->facts.pointer_size == 8;
        mode = 2;
    }
    if (mode == 1 || mode == 2)
        TRY(take(reader, mode == 1 ? 1 : 4, &insn->displacement));
    return ompd_rc_ok;
}

static unsigned immediate_size(char form, const struct gompd_x86 *insn)
{
    bool is_test = form == 't' && (insn->reg & 7) == 0;
    if (form == 'b' || form == 'B')
        return 1;
    if (form == 'v')
        return insn->width;
    if (form == 'z' || form == 'Z' || is_test)
        return insn->width < 4 ? insn->width : 4;
    return 0;
}

ompd_rc_t gompd_x86_decode(struct gompd_target *target, ompd_addr_t pc, struct gompd_x86 *insn)
{
    struct reader reader = {.target = target, .pc = pc};
    *insn = (struct gompd_x86){.width = 4, .base = X86_NONE, .index = X86_NONE};
    TRY(take_opcode(&reader, insn));
    char form = operands[insn->opcode];
    if (form == '?')
        return ompd_rc_unavailable;
    if (form == 'r' || form == 'v')
        insn->reg = register_in(&reader, insn->opcode, REX_B);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
        TRY(take_modrm(&reader, insn));
    if (form == 'o') {
        insn->in_memory = true;
        TRY(take(&reader, target->facts.pointer_size, &insn->displacement));
    }
    unsigned size = immediate_size(form, insn);
    if (size)
        TRY(take(&reader, size, &insn->immediate));
    insn->next = reader.pc;
    if (reader.pc_relative)
        insn->displacement += insn->next;
    return ompd_rc_ok;
}

bool gompd_x86_is_nop(const struct gompd_x86 *insn)
{
    return (insn->opcode == 0x90 && insn->reg == X86_AX) || insn->opcode == (X86_ESCAPED | 0x1e)
           || insn->opcode == (X86_ESCAPED | 0x1f);
}

bool gompd_x86_is_call(const struct gompd_x86 *insn)
{
    return insn->opcode == 0xe8 || (insn->opcode == 0xff && (insn->reg & 7) == 2);
}

bool gompd_x86_is_conditional_jump(const struct gompd_x86 *insn)
{
    unsigned row = insn->opcode & ~0xfU;
    return row == 0x70 || row == (X86_ESCAPED | 0x80);
}

unsigned gompd_x86_dwarf_number(const struct gompd_target *target, unsigned reg)
{
    static const uint8_t x86_64[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return target->facts.pointer_size == 8 && reg < COUNT_OF(x86_64) ? x86_64[reg] : reg;
}
