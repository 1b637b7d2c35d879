/* The integer instructions of x86-64 and i686, taken apart. */
#ifndef GOMPD_QUERY_ARCH_X86_H
#define GOMPD_QUERY_ARCH_X86_H

#include "../machine.h"

enum { X86_AX, X86_CX, X86_DX, X86_BX, X86_SP, X86_BP, X86_NONE = 16 };

/* Opcodes that start with 0x0f. */
enum { X86_ESCAPED = 0x100 };

struct gompd_x86 {
    ompd_addr_t next;
    unsigned opcode;
    unsigned width; /* of the operands, in bytes */
    bool repeat;
    bool thread_relative; /* through fs or gs */
    bool has_modrm;
    bool in_memory;
    unsigned reg;  /* the ModRM register, or the one in the opcode */
    unsigned base; /* the other operand: this register, or memory at the sum below */
    unsigned index;
    unsigned scale;
    uint64_t displacement; /* a PC-relative one is made absolute */
    uint64_t immediate;    /* sign-extended */
};

/* Unavailable for what is not an ordinary integer or SSE instruction. */
ompd_rc_t gompd_x86_decode(struct gompd_target *target, ompd_addr_t pc, struct gompd_x86 *insn);
/* In any of its forms, endbr too. */
bool gompd_x86_is_nop(const struct gompd_x86 *insn);
bool gompd_x86_is_call(const struct gompd_x86 *insn);
bool gompd_x86_is_conditional_jump(const struct gompd_x86 *insn);
unsigned gompd_x86_dwarf_number(const struct gompd_target *target, unsigned reg);

ompd_rc_t gompd_x86_find_spin(struct gompd_target *target, const gompd_registers_t *registers,
                              ompd_addr_t *address);
ompd_rc_t gompd_x86_find_call(struct gompd_target *target, ompd_addr_t return_address,
                              struct gompd_call *call);
ompd_rc_t gompd_x86_find_argument(struct gompd_target *target, ompd_addr_t return_address,
                                  ompd_addr_t *value);

#endif
