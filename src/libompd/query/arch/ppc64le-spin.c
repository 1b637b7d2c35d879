/* ppc64le's spin loops, run on paper.

   A comparison writes one of eight condition fields.  The paper keeps only the last one written,
   with `negative` for "less than". */
#include "../spin.h"
#include "ppc64le.h"

static ompd_rc_t get_base(const struct gompd_paper *paper, const struct gompd_ppc *insn,
                          uint64_t *value)
{
    *value = 0;
    return insn->a ? gompd_paper_get(paper, insn->a, 8, value) : ompd_rc_ok;
}

static ompd_rc_t step_comparison(struct gompd_paper *paper, const struct gompd_ppc *insn)
{
    bool is_indexed = insn->opcode == PPC_INDEXED;
    bool is_signed = is_indexed ? insn->extended == PPC_CMP : insn->opcode == PPC_COMPARE;
    unsigned width = insn->t & 1 ? 8 : 4;
    uint64_t left;
    uint64_t right = is_signed ? insn->immediate : (uint16_t)insn->immediate;
    TRY(gompd_paper_get(paper, insn->a, width, &left));
    if (is_indexed)
        TRY(gompd_paper_get(paper, insn->b, width, &right));
    struct gompd_flags flags = gompd_flags_subtract(left, right, width);
    flags.negative = is_signed ? flags.negative != flags.overflow : flags.borrow;
    paper->flags = flags;
    paper->condition_field = insn->t >> 2;
    return ompd_rc_ok;
}

static ompd_rc_t step_load(struct gompd_paper *paper, const struct gompd_ppc *insn)
{
    enum { UPDATES_BASE = 1 };
    unsigned form = insn->opcode == PPC_LD ? insn->code & 3 : 0;
    unsigned width = insn->opcode == PPC_LD && form != PPC_LWA ? 8 : 4;
    uint64_t address;
    uint64_t value;
    /* A global, or a register spilled to the stack, is not what a loop polls. */
    if (form & UPDATES_BASE || insn->a == PPC_STACK || insn->a == PPC_TOC)
        return ompd_rc_unavailable;
    TRY(get_base(paper, insn, &address));
    paper->paused = true; /* libgomp has no instruction for that here */
    TRY(gompd_paper_poll(paper, paper->registers.pc, address + insn->immediate, width, &value));
    gompd_paper_set(paper, insn->t, 8, form == PPC_LWA ? gompd_extend(value, 32) : value);
    return ompd_rc_ok;
}

static ompd_rc_t is_taken(const struct gompd_paper *paper, const struct gompd_ppc *insn,
                          bool *taken)
{
    enum { IGNORES_CONDITION = 0x10, IF_SET = 0x8, IGNORES_COUNT = 0x4, IF_COUNT_ENDS = 0x2 };
    enum { LESS, GREATER, EQUAL, OVERFLOW };
    /* The count register has no number that a tool could give it by.  It is taken not to run out:
       when it does, libgomp goes to sleep on the same word. */
    *taken = insn->t & IGNORES_COUNT || !(insn->t & IF_COUNT_ENDS);
    if (insn->t & IGNORES_CONDITION)
        return ompd_rc_ok;
    const struct gompd_flags *flags = &paper->flags;
    unsigned bit = insn->a & 3;
    if (bit == OVERFLOW) /* the outcome of a system call */
        return ompd_rc_unavailable;
    if (!flags->known || paper->condition_field != insn->a >> 2)
        return ompd_rc_unsupported;
    const bool holds[] = {[LESS] = flags->negative,
                          [GREATER] = !flags->negative && !flags->zero,
                          [EQUAL] = flags->zero};
    *taken &= holds[bit] == ((insn->t & IF_SET) != 0);
    return ompd_rc_ok;
}

static ompd_rc_t step_branch(struct gompd_paper *paper, ompd_addr_t pc,
                             const struct gompd_ppc *insn)
{
    enum { LINKS_OR_IS_ABSOLUTE = 3, BCLR = 16 };
    bool returns = insn->opcode == PPC_BRANCH_TO_REGISTER;
    bool taken = true;
    if (insn->code & LINKS_OR_IS_ABSOLUTE || (returns && insn->extended != BCLR))
        return ompd_rc_unavailable;
    if (insn->opcode != PPC_BRANCH)
        TRY(is_taken(paper, insn, &taken));
    if (taken && returns)
        return ompd_rc_unavailable;
    if (taken)
        paper->registers.pc = gompd_ppc_destination(pc, insn);
    return ompd_rc_ok;
}

/* Copies, and adding to a count.  Those that also set a condition are in no spin loop. */
static ompd_rc_t step_data(struct gompd_paper *paper, const struct gompd_ppc *insn)
{
    enum { EXTSW = 986 };
    uint64_t value;
    if (insn->opcode == PPC_ADDI) {
        TRY(get_base(paper, insn, &value));
        gompd_paper_set(paper, insn->t, 8, value + insn->immediate);
        return ompd_rc_ok;
    }
    if (insn->opcode == PPC_ORI && !insn->immediate && insn->a == insn->t) /* nop */
        return ompd_rc_ok;
    bool extends = insn->opcode == PPC_INDEXED && insn->extended == EXTSW;
    if ((!extends && !gompd_ppc_is_move(insn)) || insn->code & 1)
        return ompd_rc_unavailable;
    TRY(gompd_paper_get(paper, insn->t, 8, &value));
    gompd_paper_set(paper, insn->a, 8, extends ? gompd_extend(value, 32) : value);
    return ompd_rc_ok;
}

static ompd_rc_t step(struct gompd_paper *paper)
{
    ompd_addr_t pc = paper->registers.pc;
    struct gompd_ppc insn;
    TRY(gompd_ppc_decode(paper->target, pc, &insn));
    paper->registers.pc += PPC_SIZE;
    if (gompd_ppc_is_comparison(&insn))
        return step_comparison(paper, &insn);
    if (insn.opcode == PPC_LWZ || insn.opcode == PPC_LD)
        return step_load(paper, &insn);
    if (gompd_ppc_is_branch(&insn))
        return step_branch(paper, pc, &insn);
    return step_data(paper, &insn);
}

ompd_rc_t gompd_ppc_find_spin(struct gompd_target *target, const gompd_registers_t *registers,
                              ompd_addr_t *address)
{
    struct gompd_paper paper = {.target = target, .registers = *registers};
    /* A tool cannot give the condition fields.  Making the last comparison again gives one back. */
    struct gompd_ppc last;
    if (gompd_ppc_decode(target, registers->pc - PPC_SIZE, &last) == ompd_rc_ok
        && gompd_ppc_is_comparison(&last))
        paper.registers.pc -= PPC_SIZE;
    return gompd_paper_run(&paper, step, address);
}
