/* What ppc64le's scanner, its spin stepper and its decoder of calls share. */
#ifndef GOMPD_QUERY_ARCH_PPC64LE_H
#define GOMPD_QUERY_ARCH_PPC64LE_H

#include "../target.h"

enum { PPC_SIZE = 4 };

/* Registers with a role.  A call through a pointer passes the callee's address in PPC_ENTRY. */
enum { PPC_STACK = 1, PPC_TOC = 2, PPC_ENTRY = 12, PPC_FIRST_SAVED = 14 };

enum gompd_ppc_opcode {
    PPC_PREFIX = 1, /* the first half of one of POWER10's long instructions */
    PPC_COMPARE_LOGICAL = 10,
    PPC_COMPARE = 11,
    PPC_ADDI = 14,
    PPC_ADDIS = 15,
    PPC_BRANCH_IF = 16,
    PPC_BRANCH = 18,
    PPC_BRANCH_TO_REGISTER = 19,
    PPC_FIRST_LOGICAL = 20,
    PPC_ORI = 24,
    PPC_LAST_LOGICAL = 30,
    PPC_INDEXED = 31,
    PPC_LWZ = 32,
    PPC_LBZ = 34,
    PPC_STW = 36,
    PPC_STB = 38,
    PPC_PLD = 57,
    PPC_LD = 58,
    PPC_STD = 62,
};

/* The second opcode of PPC_INDEXED. */
enum { PPC_CMP = 0, PPC_CMPL = 32, PPC_ADD = 266, PPC_OR = 444, PPC_MTSPR = 467, PPC_SYNC = 598 };

/* The last two bits of PPC_LD, when it loads a signed word. */
enum { PPC_LWA = 2 };

/* An instruction's fields.  The result goes to `t`, except that logical instructions write `a`. */
struct gompd_ppc {
    uint64_t code;
    unsigned opcode;
    unsigned t;
    unsigned a;
    unsigned b;
    unsigned extended;
    uint64_t immediate; /* sign-extended, and without the bits of the opcode that ld and std have */
};

ompd_rc_t gompd_ppc_decode(struct gompd_target *target, ompd_addr_t pc, struct gompd_ppc *insn);

/* `mr a, t` */
static inline bool gompd_ppc_is_move(const struct gompd_ppc *insn)
{
    return insn->opcode == PPC_INDEXED && insn->extended == PPC_OR && insn->t == insn->b;
}

static inline bool gompd_ppc_is_comparison(const struct gompd_ppc *insn)
{
    return insn->opcode == PPC_COMPARE || insn->opcode == PPC_COMPARE_LOGICAL
           || (insn->opcode == PPC_INDEXED
               && (insn->extended == PPC_CMP || insn->extended == PPC_CMPL));
}

static inline bool gompd_ppc_is_branch(const struct gompd_ppc *insn)
{
    return insn->opcode == PPC_BRANCH || insn->opcode == PPC_BRANCH_IF
           || insn->opcode == PPC_BRANCH_TO_REGISTER;
}

/* Where a PPC_BRANCH or PPC_BRANCH_IF at `pc` leads. */
ompd_addr_t gompd_ppc_destination(ompd_addr_t pc, const struct gompd_ppc *insn);
/* A function's first two instructions compute the TOC pointer, and local callers skip them.  This
   moves `function` back to them. */
ompd_rc_t gompd_ppc_global_entry(struct gompd_target *target, ompd_addr_t *function);

ompd_rc_t gompd_ppc_find_spin(struct gompd_target *target, const gompd_registers_t *registers,
                              ompd_addr_t *address);
ompd_rc_t gompd_ppc_find_call(struct gompd_target *target, ompd_addr_t return_address,
                              struct gompd_call *call);

#endif
