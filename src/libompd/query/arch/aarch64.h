/* What aarch64's scanner and its spin stepper share. */
#ifndef GOMPD_QUERY_ARCH_AARCH64_H
#define GOMPD_QUERY_ARCH_AARCH64_H

#include "../target.h"

/* Register 31 is the stack pointer or zero, as the instruction has it. */
enum { A64_SP = 31, A64_ZERO = 31, A64_SIZE = 4 };

#define A64_IS_ADD_IMMEDIATE(code) (((code)&0x1f800000) == 0x11000000)
#define A64_IS_ADD_REGISTER(code) (((code)&0x1f200000) == 0x0b000000)
#define A64_IS_MOVE_REGISTER(code) (((code)&0x7fe0ffe0) == 0x2a0003e0)
#define A64_IS_MOVE_WIDE(code) (((code)&0x1f800000) == 0x12800000)
#define A64_IS_LOAD_OR_STORE(code) (((code)&0x3f000000) == 0x39000000) /* with an offset */
#define A64_IS_JUMP(code) (((code)&0xfc000000) == 0x14000000)
#define A64_IS_JUMP_ON_FLAGS(code) (((code)&0xff000010) == 0x54000000)
#define A64_IS_JUMP_ON_ZERO(code) (((code)&0x7e000000) == 0x34000000)
#define A64_IS_JUMP_ON_BIT(code) (((code)&0x7e000000) == 0x36000000)
#define A64_IS_HINT(code) (((code)&0xfffff01f) == 0xd503201f) /* nop, yield, bti, paciasp */

/* Where a call or any of the jumps at `pc` leads. */
ompd_addr_t gompd_a64_destination(ompd_addr_t pc, uint64_t code);
/* The constant of an addition or subtraction. */
uint64_t gompd_a64_immediate(uint64_t code);
/* The result of movn, movz or movk on a register that held `old`. */
uint64_t gompd_a64_move_wide(uint64_t code, uint64_t old);

ompd_rc_t gompd_a64_find_spin(struct gompd_target *target, const gompd_registers_t *registers,
                              ompd_addr_t *address);

#endif
