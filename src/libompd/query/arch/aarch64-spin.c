/* aarch64's spin loops, run on paper. */
#include "../spin.h"
#include "aarch64.h"

static unsigned width_of(uint64_t code)
{
    return gompd_bits(code, 31, 31) ? 8 : 4;
}

static ompd_rc_t get(const struct gompd_paper *paper, unsigned number, unsigned width,
                     uint64_t *value)
{
    *value = 0;
    return number == A64_ZERO ? ompd_rc_ok : gompd_paper_get(paper, number, width, value);
}

static void set(struct gompd_paper *paper, uint64_t code, unsigned width, uint64_t value)
{
    if (gompd_bits(code, 4, 0) != A64_ZERO)
        gompd_paper_set(paper, gompd_bits(code, 4, 0), width, value);
}

static bool is_comparison(uint64_t code)
{
    return (A64_IS_ADD_IMMEDIATE(code) || A64_IS_ADD_REGISTER(code)) && gompd_bits(code, 29, 29)
           && gompd_bits(code, 4, 0) == A64_ZERO;
}

static ompd_rc_t step_add(struct gompd_paper *paper, uint64_t code)
{
    unsigned width = width_of(code);
    bool subtracts = gompd_bits(code, 30, 30);
    uint64_t left;
    uint64_t right = gompd_a64_immediate(code);
    if (gompd_bits(code, 9, 5) == A64_SP || (A64_IS_ADD_REGISTER(code) && gompd_bits(code, 15, 10)))
        return ompd_rc_unavailable;
    TRY(get(paper, gompd_bits(code, 9, 5), width, &left));
    if (A64_IS_ADD_REGISTER(code))
        TRY(get(paper, gompd_bits(code, 20, 16), width, &right));
    if (gompd_bits(code, 29, 29)) {
        paper->flags = (subtracts ? gompd_flags_subtract : gompd_flags_add)(left, right, width);
        /* Here carry means "no borrow", whichever operation set it. */
        paper->flags.borrow ^= !subtracts;
    }
    set(paper, code, width, subtracts ? left - right : left + right);
    return ompd_rc_ok;
}

static ompd_rc_t step_load(struct gompd_paper *paper, uint64_t code)
{
    unsigned width = 1U << gompd_bits(code, 31, 30);
    uint64_t address;
    uint64_t value;
    if (gompd_bits(code, 23, 22) != 1 || gompd_bits(code, 9, 5) == A64_SP)
        return ompd_rc_unavailable;
    TRY(get(paper, gompd_bits(code, 9, 5), 8, &address));
    address += (uint64_t)gompd_bits(code, 21, 10) * width;
    paper->paused = true; /* libgomp has no instruction for that here */
    TRY(gompd_paper_poll(paper, paper->registers.pc, address, width, &value));
    set(paper, code, 8, value);
    return ompd_rc_ok;
}

static ompd_rc_t is_taken(const struct gompd_paper *paper, uint64_t code, bool *taken)
{
    const struct gompd_flags *flags = &paper->flags;
    if (A64_IS_JUMP_ON_FLAGS(code)) {
        bool at_least = flags->negative == flags->overflow;
        const bool holds[] = {flags->zero,
                              !flags->borrow,
                              flags->negative,
                              flags->overflow,
                              !flags->borrow && !flags->zero,
                              at_least,
                              at_least && !flags->zero,
                              true};
        *taken = holds[gompd_bits(code, 3, 1)] != (code & 1);
        return flags->known ? ompd_rc_ok : ompd_rc_unsupported;
    }
    uint64_t value;
    TRY(get(paper, gompd_bits(code, 4, 0), width_of(code), &value));
    if (A64_IS_JUMP_ON_BIT(code))
        value = value >> (gompd_bits(code, 31, 31) * 32 + gompd_bits(code, 23, 19)) & 1;
    *taken = (value != 0) == gompd_bits(code, 24, 24);
    return ompd_rc_ok;
}

static ompd_rc_t step(struct gompd_paper *paper)
{
    ompd_addr_t pc = paper->registers.pc;
    uint64_t code;
    uint64_t value;
    TRY(gompd_read_code(paper->target, pc, A64_SIZE, &code));
    paper->registers.pc += A64_SIZE;
    if (A64_IS_ADD_IMMEDIATE(code) || A64_IS_ADD_REGISTER(code))
        return step_add(paper, code);
    if (A64_IS_LOAD_OR_STORE(code))
        return step_load(paper, code);
    bool taken = A64_IS_JUMP(code);
    if (A64_IS_JUMP_ON_FLAGS(code) || A64_IS_JUMP_ON_ZERO(code) || A64_IS_JUMP_ON_BIT(code)) {
        TRY(is_taken(paper, code, &taken));
    } else if (A64_IS_MOVE_REGISTER(code)) {
        TRY(get(paper, gompd_bits(code, 20, 16), 8, &value));
        set(paper, code, width_of(code), value);
    } else if (A64_IS_MOVE_WIDE(code) && gompd_bits(code, 30, 29) != 3) { /* not movk */
        set(paper, code, width_of(code), gompd_a64_move_wide(code, 0));
    } else if (!taken && !A64_IS_HINT(code)) {
        return ompd_rc_unavailable;
    }
    if (taken)
        paper->registers.pc = gompd_a64_destination(pc, code);
    return ompd_rc_ok;
}

ompd_rc_t gompd_a64_find_spin(struct gompd_target *target, const gompd_registers_t *registers,
                              ompd_addr_t *address)
{
    struct gompd_paper paper = {.target = target, .registers = *registers};
    /* The flags have no DWARF number.  Making the last comparison again gives them back. */
    uint64_t code;
    if (gompd_read_code(target, registers->pc - A64_SIZE, A64_SIZE, &code) == ompd_rc_ok
        && is_comparison(code))
        paper.registers.pc -= A64_SIZE;
    return gompd_paper_run(&paper, step, address);
}
