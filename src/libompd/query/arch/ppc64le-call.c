/* ppc64le's calls.  Any but a direct one has its destination in r12, so the question is where r12
   came from: from a slot in the TOC, which is this architecture's GOT, or from a pointer. */
#include "ppc64le.h"

enum {
    MAX_STUB_SIZE = 6 * PPC_SIZE,
    MAX_SETUP_SIZE = 16 * PPC_SIZE,
    /* Larger than any function of libgomp's. */
    MAX_JUMP_DISTANCE = 4096,
    /* From a call back to the start of its function, in a program. */
    MAX_FUNCTION_SIZE = 1 << 20,
    BCTR = 0x4e800420,
    BCTRL = 0x4e800421,
};

struct placed {
    ompd_addr_t pc;
    struct gompd_ppc insn;
};

/* It errs toward yes. */
static bool may_write(const struct gompd_ppc *insn, unsigned reg)
{
    unsigned opcode = insn->opcode;
    bool only_stores =
        opcode == PPC_STW || opcode == PPC_STB || (opcode == PPC_STD && !(insn->code & 3));
    if (only_stores || opcode == PPC_PREFIX || gompd_ppc_is_comparison(insn)
        || (opcode == PPC_INDEXED && insn->extended == PPC_MTSPR))
        return false;
    if (gompd_ppc_is_move(insn) || (opcode >= PPC_FIRST_LOGICAL && opcode <= PPC_LAST_LOGICAL))
        return insn->a == reg;
    bool writes_only_t = opcode == PPC_ADDI || opcode == PPC_ADDIS || opcode == PPC_LWZ
                         || opcode == PPC_LBZ || (opcode == PPC_LD && !(insn->code & 1));
    return insn->t == reg || (!writes_only_t && insn->a == reg);
}

/* The last instruction before `end` that may write `reg`.  Unavailable if a branch comes first. */
static ompd_rc_t find_writer(struct gompd_target *target, ompd_addr_t end, unsigned reg,
                             struct placed *writer)
{
    for (writer->pc = end - PPC_SIZE; end - writer->pc <= MAX_SETUP_SIZE; writer->pc -= PPC_SIZE) {
        TRY(gompd_ppc_decode(target, writer->pc, &writer->insn));
        if (gompd_ppc_is_branch(&writer->insn))
            break;
        if (may_write(&writer->insn, reg))
            return ompd_rc_ok;
    }
    return ompd_rc_unavailable;
}

/* The TOC pointer of the code at `pc`, as the start of its function computes it. */
static ompd_rc_t find_toc(struct gompd_target *target, ompd_addr_t pc, ompd_addr_t *toc)
{
    struct gompd_ppc next = {0};
    for (ompd_addr_t at = pc; pc - at < MAX_FUNCTION_SIZE; at -= PPC_SIZE) {
        struct gompd_ppc insn;
        TRY(gompd_ppc_decode(target, at, &insn));
        /* Relative to the function's address or, in a program at a fixed address, to 0. */
        if (insn.opcode == PPC_ADDIS && insn.t == PPC_TOC && (insn.a == PPC_ENTRY || !insn.a)
            && next.opcode == PPC_ADDI && next.t == PPC_TOC && next.a == PPC_TOC) {
            *toc = (insn.a ? at : 0) + (insn.immediate << 16) + next.immediate;
            return ompd_rc_ok;
        }
        next = insn;
    }
    return ompd_rc_unavailable;
}

/* POWER10's load relative to the PC, of which `load` is the second half. */
static ompd_rc_t find_relative_slot(struct gompd_target *target, const struct placed *load,
                                    ompd_addr_t *slot)
{
    enum { RELATIVE_LOAD = 0x0410 >> 2 };
    ompd_addr_t pc = load->pc - PPC_SIZE;
    struct gompd_ppc prefix;
    TRY(gompd_ppc_decode(target, pc, &prefix));
    if (gompd_bits(prefix.code, 31, 18) != RELATIVE_LOAD)
        return ompd_rc_unavailable;
    *slot = pc + gompd_extend(prefix.code << 16 | (uint16_t)load->insn.code, 34);
    return ompd_rc_ok;
}

/* The slot that r12 was loaded from when `end` is reached, on behalf of the code at `caller`.
   Unavailable if it was not loaded from one; 0 if the slot cannot be found. */
static ompd_rc_t find_slot(struct gompd_target *target, ompd_addr_t end, ompd_addr_t caller,
                           ompd_addr_t *slot)
{
    struct placed load;
    TRY(find_writer(target, end, PPC_ENTRY, &load));
    if (gompd_ppc_is_move(&load.insn))
        TRY(find_writer(target, load.pc, load.insn.t, &load));
    if (load.insn.opcode == PPC_PLD)
        return find_relative_slot(target, &load, slot);
    if (load.insn.opcode != PPC_LD)
        return ompd_rc_unavailable;
    uint64_t offset = load.insn.immediate;
    if (load.insn.a != PPC_TOC) {
        struct placed high;
        TRY(find_writer(target, load.pc, load.insn.a, &high));
        if (high.insn.opcode != PPC_ADDIS || high.insn.a != PPC_TOC)
            return ompd_rc_unavailable;
        offset += high.insn.immediate << 16;
    }
    ompd_addr_t toc = 0;
    ompd_rc_t rc = find_toc(target, caller, &toc);
    *slot = rc == ompd_rc_ok ? toc + offset : 0;
    return rc == ompd_rc_nomem ? rc : ompd_rc_ok;
}

/* Unavailable unless the code at `stub` only jumps through a slot. */
static ompd_rc_t find_stubs_slot(struct gompd_target *target, ompd_addr_t stub, ompd_addr_t caller,
                                 ompd_addr_t *slot)
{
    for (ompd_addr_t pc = stub; pc - stub < MAX_STUB_SIZE; pc += PPC_SIZE) {
        struct gompd_ppc insn;
        TRY(gompd_ppc_decode(target, pc, &insn));
        if (insn.code == BCTR)
            return find_slot(target, pc, caller, slot);
        if (gompd_ppc_is_branch(&insn))
            break;
    }
    return ompd_rc_unavailable;
}

/* Whether a branch on one side of `last` leads to an instruction after `first`, up to `last`.
   `step` says which side. */
static bool is_joined_from(struct gompd_target *target, ompd_addr_t first, ompd_addr_t last,
                           int step)
{
    ompd_addr_t pc = last;
    for (int i = 0; i < MAX_JUMP_DISTANCE / PPC_SIZE; i++) {
        struct gompd_ppc insn;
        pc += step;
        if (gompd_ppc_decode(target, pc, &insn) != ompd_rc_ok)
            break;
        ompd_addr_t destination = gompd_ppc_destination(pc, &insn);
        if ((insn.opcode == PPC_BRANCH || insn.opcode == PPC_BRANCH_IF) && destination > first
            && destination <= last)
            return true;
    }
    return false;
}

/* The register that calls preserve, and that r12 is a copy of on every path to `call`; or -1. */
static int find_pointer_register(struct gompd_target *target, ompd_addr_t call)
{
    struct placed copy;
    struct placed later;
    if (find_writer(target, call, PPC_ENTRY, &copy) != ompd_rc_ok || !gompd_ppc_is_move(&copy.insn)
        || copy.insn.t < PPC_FIRST_SAVED)
        return -1;
    if (find_writer(target, call, copy.insn.t, &later) == ompd_rc_ok && later.pc > copy.pc)
        return -1;
    if (is_joined_from(target, copy.pc, call, -PPC_SIZE)
        || is_joined_from(target, copy.pc, call, PPC_SIZE))
        return -1;
    return (int)copy.insn.t;
}

ompd_rc_t gompd_ppc_find_call(struct gompd_target *target, ompd_addr_t return_address,
                              struct gompd_call *call)
{
    ompd_addr_t pc = return_address - PPC_SIZE;
    struct gompd_ppc insn;
    TRY(gompd_ppc_decode(target, pc, &insn));
    bool is_direct = insn.opcode == PPC_BRANCH && (insn.code & 3) == 1;
    if (!is_direct && insn.code != BCTRL)
        return ompd_rc_unavailable;

    ompd_addr_t destination = gompd_ppc_destination(pc, &insn);
    ompd_addr_t slot;
    ompd_rc_t rc = is_direct ? find_stubs_slot(target, destination, pc, &slot)
                             : find_slot(target, pc, pc, &slot);
    TRY(gompd_optional(rc));
    *call = (struct gompd_call){.pointer_register = -1};
    if (rc == ompd_rc_ok)
        return slot ? gompd_read_pointer(target, slot, 0, &call->callee) : ompd_rc_ok;
    if (is_direct) {
        call->callee = destination;
        return gompd_ppc_global_entry(target, &call->callee);
    }
    call->through_pointer = true;
    call->pointer_register = find_pointer_register(target, pc);
    return ompd_rc_ok;
}
