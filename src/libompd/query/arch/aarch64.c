/* aarch64: the descriptor, scanning accessors, and calls. */
#include "aarch64.h"

#define IS_CALL(code) (((code)&0xfc000000) == 0x94000000)
#define IS_CALL_REGISTER(code) (((code)&0xfffffc1f) == 0xd63f0000)
#define IS_JUMP_REGISTER(code) (((code)&0xfffffc1f) == 0xd61f0000)
#define IS_CONTROL(code) (((code)&0x1c000000) == 0x14000000) /* branches and the system */

/* A PLT stub, or the load of a call's GOT slot, lies within this many instructions. */
enum { MAX_SEQUENCE = 8 };

ompd_addr_t gompd_a64_destination(ompd_addr_t pc, uint64_t code)
{
    if (A64_IS_JUMP(code) || IS_CALL(code))
        return pc + gompd_extend(code, 26) * A64_SIZE;
    return pc + gompd_extend(code >> 5, A64_IS_JUMP_ON_BIT(code) ? 14 : 19) * A64_SIZE;
}

uint64_t gompd_a64_immediate(uint64_t code)
{
    return (uint64_t)gompd_bits(code, 21, 10) << (gompd_bits(code, 22, 22) * 12);
}

uint64_t gompd_a64_move_wide(uint64_t code, uint64_t old)
{
    enum { MOVN = 0, MOVK = 3 };
    unsigned shift = gompd_bits(code, 22, 21) * 16;
    uint64_t value = (uint64_t)gompd_bits(code, 20, 5) << shift;
    if (gompd_bits(code, 30, 29) == MOVK)
        return (old & ~(UINT64_C(0xffff) << shift)) | value;
    return gompd_bits(code, 30, 29) == MOVN ? ~value : value;
}

static void scan_memory(struct gompd_scan *scan, uint64_t code)
{
    struct gompd_value *registers = scan->registers;
    unsigned base = gompd_bits(code, 9, 5);
    unsigned width = 1U << gompd_bits(code, 31, 30);
    bool loads = gompd_bits(code, 23, 22);
    struct gompd_value address = registers[base];
    struct gompd_value loaded = GOMPD_OPAQUE;
    bool understood = true;
    if (A64_IS_LOAD_OR_STORE(code))
        address = gompd_plus(address, (uint64_t)gompd_bits(code, 21, 10) * width);
    else if ((code & 0x3f200c00) == 0x38000000) /* ldur */
        address = gompd_plus(address, gompd_extend(code >> 12, 9));
    else if ((code & 0x3f20fc00) == 0x38206800) /* at the sum of two registers */
        address = gompd_sum(address, registers[gompd_bits(code, 20, 16)]);
    else
        understood = (code & 0x3fbffc00) == 0x089ffc00; /* ldar, stlr */
    if (understood && base != A64_SP)
        loaded = gompd_scan_access(scan, address, width);

    if ((code & 0x3a000000) == 0x28000000) { /* a pair */
        loads = gompd_bits(code, 22, 22);
        if (loads)
            registers[gompd_bits(code, 14, 10)] = GOMPD_OPAQUE;
    }
    if (loads && !gompd_bits(code, 26, 26))
        registers[gompd_bits(code, 4, 0)] = loaded;
}

static void scan_data(struct gompd_scan *scan, ompd_addr_t pc, uint64_t code)
{
    struct gompd_value *registers = scan->registers;
    unsigned destination = gompd_bits(code, 4, 0);
    struct gompd_value first = registers[gompd_bits(code, 9, 5)];
    struct gompd_value second = registers[gompd_bits(code, 20, 16)];
    uint64_t distance = gompd_extend(gompd_bits(code, 23, 5) << 2 | gompd_bits(code, 30, 29), 21);
    bool adds = gompd_bits(code, 31, 29) == 4; /* 64 bits, and no flags */
    if ((code & 0x0a000000) == 0x08000000)
        scan_memory(scan, code);
    else if ((code & 0x9f000000) == 0x90000000) /* adrp */
        registers[destination] = gompd_constant((pc & ~UINT64_C(0xfff)) + (distance << 12));
    else if ((code & 0x9f000000) == 0x10000000) /* adr */
        gompd_scan_address(scan, destination, gompd_constant(pc + distance));
    else if (A64_IS_ADD_IMMEDIATE(code) && adds && first.number > UINT16_MAX)
        gompd_scan_address(scan, destination, gompd_plus(first, gompd_a64_immediate(code)));
    else if (A64_IS_ADD_IMMEDIATE(code) && adds)
        registers[destination] = gompd_plus(first, gompd_a64_immediate(code));
    else if (A64_IS_ADD_REGISTER(code) && adds && !gompd_bits(code, 15, 10))
        registers[destination] = gompd_sum(first, second);
    else if (A64_IS_MOVE_REGISTER(code))
        registers[destination] = second;
    else if (A64_IS_MOVE_WIDE(code))
        registers[destination] =
            gompd_constant(gompd_a64_move_wide(code, registers[destination].number));
    else
        registers[destination] = GOMPD_OPAQUE;
    registers[A64_SP] = GOMPD_OPAQUE;
}

static ompd_rc_t scan_instruction(struct gompd_scan *scan)
{
    ompd_addr_t pc = scan->pc;
    uint64_t code;
    TRY(gompd_scan_fetch(scan, A64_SIZE, &code));
    if (IS_CALL(code) || IS_CALL_REGISTER(code))
        gompd_scan_call(scan, IS_CALL(code) ? gompd_a64_destination(pc, code) : 0);
    else if (A64_IS_JUMP(code) || A64_IS_JUMP_ON_FLAGS(code) || A64_IS_JUMP_ON_ZERO(code)
             || A64_IS_JUMP_ON_BIT(code))
        gompd_scan_jump(scan, gompd_a64_destination(pc, code), !A64_IS_JUMP(code));
    else if ((code & 0xfe000000) == 0xd6000000) /* ret, br */
        gompd_scan_return(scan);
    else if ((code & 0xff000000) == 0xd4000000 || !(code & 0x1e000000)) /* brk, or no code */
        return ompd_rc_unavailable;
    else
        scan_data(scan, pc, code);
    return ompd_rc_ok;
}

/* The GOT slot that the first jump or call through a register from `pc` on goes through, or 0.
   With an `end`, it is the one there, and other branches on the way are passed. */
static ompd_rc_t find_slot(struct gompd_target *target, ompd_addr_t pc, ompd_addr_t end,
                           ompd_addr_t *slot)
{
    struct gompd_scan scan = {.target = target, .pc = pc};
    *slot = 0;
    for (int i = 0; i < MAX_SEQUENCE; i++) {
        uint64_t code;
        TRY(gompd_scan_fetch(&scan, A64_SIZE, &code));
        if (end ? scan.pc == end : IS_JUMP_REGISTER(code)) {
            *slot = scan.registers[gompd_bits(code, 9, 5)].source;
            break;
        }
        if (!IS_CONTROL(code))
            scan_data(&scan, scan.pc - A64_SIZE, code);
        else if (!A64_IS_HINT(code) && !end)
            break;
        else if (!A64_IS_HINT(code))
            gompd_scan_call(&scan, 0);
    }
    return ompd_rc_ok;
}

static ompd_rc_t find_call(struct gompd_target *target, ompd_addr_t return_address,
                           struct gompd_call *call)
{
    ompd_addr_t pc = return_address - A64_SIZE;
    ompd_addr_t callee = 0;
    ompd_addr_t slot;
    uint64_t code;
    TRY(gompd_read_code(target, pc, A64_SIZE, &code));
    if (IS_CALL(code)) {
        callee = gompd_a64_destination(pc, code);
        TRY(find_slot(target, callee, 0, &slot));
    } else if (IS_CALL_REGISTER(code)) {
        TRY(find_slot(target, return_address - (ompd_addr_t)MAX_SEQUENCE * A64_SIZE, return_address,
                      &slot));
    } else {
        return ompd_rc_unavailable;
    }
    if (slot)
        TRY(gompd_read_pointer(target, slot, 0, &callee));
    bool through_pointer = !IS_CALL(code) && !slot;
    unsigned reg = gompd_bits(code, 9, 5);
    bool kept = through_pointer && target->arch->preserved >> reg & 1;
    *call = (struct gompd_call){through_pointer, callee, kept ? (int)reg : -1};
    return ompd_rc_ok;
}

const struct gompd_arch gompd_aarch64 = {
    .name = "aarch64",
    .pointer_size = 8,
    .tls_after_pthread = true,
    .scan = scan_instruction,
    .preserved = 0x3ff80000, /* x19 to x29 */
    .syscalls =
        &(const struct gompd_syscall_abi){
            .futex = {98, 98},
            .restart = 128,
            .number = 8,
            .result = 0,
            .arguments = {0, 1, 2, 3},
            .instruction_size = A64_SIZE,
            .instructions = {{0x01, 0x00, 0x00, 0xd4}}, /* svc #0 */
            .set_futex_size = A64_SIZE,
            .set_futex = {0x48, 0x0c, 0x80, 0xd2}, /* mov x8, #98 */
        },
    .find_spin = gompd_a64_find_spin,
    .find_call = find_call,
};
