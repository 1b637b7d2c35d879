/* The constant that an x86-64 call is given as its first argument. */
#include "../target.h"
#include "x86.h"

enum {
    DI = 7,
    /* Arguments are looked for in this many bytes before the return address, a bit for each. */
    WINDOW = 64,
    /* Decoding starts this much earlier, to fall into step with the real instructions. */
    RUN_UP = 32,
    /* Jumps are looked for this far away, a page at a time. */
    REACH = 64 << 10,
    PAGE = 4096,
};

struct constant {
    ompd_addr_t value; /* 0: not a constant */
    uint64_t later;    /* the instructions since it was set, by their place in the window */
};

static bool is_sse_move(unsigned opcode)
{
    static const uint8_t moves[] = {0x10, 0x11, 0x16, 0x28, 0x29, 0x57,
                                    0x6c, 0x6e, 0x6f, 0xd6, 0xef};
    for (size_t i = 0; i < sizeof moves; i++)
        if (opcode == (X86_ESCAPED | moves[i]))
            return true;
    return false;
}

/* False for an instruction whose effects are not known.  X86_NONE stands for memory. */
static bool follow(struct constant *registers, const struct gompd_x86 *insn)
{
    unsigned opcode = insn->opcode;
    unsigned operand = insn->in_memory ? X86_NONE : insn->base;
    bool is_absolute = insn->base == X86_NONE && insn->index == X86_NONE;
    if (gompd_x86_is_nop(insn) || is_sse_move(opcode) || (opcode >= 0x50 && opcode <= 0x57))
        return true;
    if (insn->width < 4)
        return insn->in_memory && (opcode == 0x88 || opcode == 0x89 || opcode == 0xc6);
    if (opcode == 0x8d) /* lea */
        registers[insn->reg] =
            (struct constant){is_absolute && insn->width == 8 ? insn->displacement : 0, 0};
    else if (opcode >= 0xb8 && opcode <= 0xbf)
        registers[insn->reg] =
            (struct constant){insn->width == 8 ? insn->immediate : (uint32_t)insn->immediate, 0};
    else if (opcode == 0x89 && insn->width == 8)
        registers[operand] = registers[insn->reg];
    else if (opcode == 0x89 || opcode == 0xc7 || opcode == 0x81 || opcode == 0x83
             || (opcode < 0x40 && insn->has_modrm && !(opcode & 2)))
        registers[operand].value = 0;
    else if (opcode == 0x8b || opcode == 0x63 || (opcode < 0x40 && insn->has_modrm))
        registers[insn->reg].value = 0;
    else
        return false;
    return true;
}

/* Unavailable unless decoding from `pc` ends with a call at `end`. */
static ompd_rc_t trace(struct gompd_target *target, ompd_addr_t pc, ompd_addr_t end,
                       struct constant *argument)
{
    struct constant registers[X86_NONE + 1] = {0};
    for (struct gompd_x86 insn; pc < end; pc = insn.next) {
        TRY(gompd_x86_decode(target, pc, &insn));
        if (pc < end - WINDOW)
            continue;
        for (size_t i = 0; i < X86_NONE; i++)
            registers[i].later |= UINT64_C(1) << (pc - (end - WINDOW));
        if (insn.next == end && gompd_x86_is_call(&insn)) {
            *argument = registers[DI];
            return ompd_rc_ok;
        }
        if (!follow(registers, &insn))
            for (size_t i = 0; i < X86_NONE; i++)
                registers[i].value = 0;
    }
    return ompd_rc_unavailable;
}

/* Where the bytes would jump to if they were a jump; otherwise 0. */
static ompd_addr_t destination_of(const uint8_t *bytes, size_t size, ompd_addr_t address)
{
    if (size >= 2 && (bytes[0] == 0xeb || (bytes[0] & 0xf0) == 0x70))
        return address + 2 + gompd_extend(bytes[1], 8);
    /* A long conditional jump is recognized by its second byte. */
    if (size < 5 || (bytes[0] != 0xe9 && (bytes[0] & 0xf0) != 0x80))
        return 0;
    uint32_t distance = bytes[1] | bytes[2] << 8 | bytes[3] << 16 | (uint32_t)bytes[4] << 24;
    return address + 5 + gompd_extend(distance, 32);
}

/* Compilers merge calls that differ only in their arguments, so another path may join. */
static ompd_rc_t check_no_jump_joins(struct gompd_target *target, ompd_addr_t end, uint64_t places)
{
    ompd_addr_t first = end > REACH ? (end - REACH) / PAGE * PAGE : 0;
    for (ompd_addr_t page = first; page < end + REACH; page += PAGE) {
        uint8_t bytes[PAGE + 4];
        size_t size = sizeof bytes;
        ompd_rc_t rc = gompd_read_bytes(target, page, size, bytes);
        if (rc == ompd_rc_device_read_error)
            rc = gompd_read_bytes(target, page, size = PAGE, bytes);
        if (rc == ompd_rc_device_read_error) /* outside the file */
            continue;
        TRY(rc);
        for (size_t i = 0; i < PAGE; i++) {
            uint64_t place = destination_of(bytes + i, size - i, page + i) - (end - WINDOW);
            if (place < WINDOW && places >> place & 1)
                return ompd_rc_unavailable;
        }
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_x86_find_argument(struct gompd_target *target, ompd_addr_t return_address,
                                  ompd_addr_t *value)
{
    struct constant argument = {0};
    ompd_rc_t rc = ompd_rc_unavailable;
    for (size_t back = WINDOW + RUN_UP; rc == ompd_rc_unavailable && back > WINDOW; back--)
        rc = trace(target, return_address - back, return_address, &argument);
    TRY(rc);
    if (!argument.value)
        return ompd_rc_unavailable;
    TRY(check_no_jump_joins(target, return_address, argument.later));
    *value = argument.value;
    return ompd_rc_ok;
}
