/* The instruction decoders, on code assembled for them. */
#include <check.h>

#include "bare.h"
#include "suite.h"

enum { CODE = 0x11000, STUB = 0x12000, SLOT = 0x13010, WORD = 0x14000, CALLEE = 0x15000 };
enum { RAX, RDX, RCX, RBX, RSI, RDI, R10 = 10, RFLAGS = 49, ZERO_FLAG = 0x40 };
enum { FUTEX = 202, RESTART = 219, WAIT = 128, WAKE = 129, WAIT_BITSET_REALTIME = 265 };

#define ALL UINT64_MAX
#define BIT(n) (UINT64_C(1) << (n))
#define INTERRUPTED ((uint64_t)-512)

/* ---- Futex calls ---- */

#define X86_FUTEX "b8 ca 00 00 00  0f 05  c3" /* mov $202,%eax; syscall; ret */
#define X86_SLEEP "b8 e6 00 00 00  0f 05  c3"
#define A64_FUTEX "d2800c48 d4000001 d65f03c0" /* mov x8,#98; svc #0; ret */
#define PPC_SC "380000dd 44000002 4e800020"    /* li r0,221; sc; blr */
#define PPC_SCV "380000dd 44000001 4e800020"
#define X86_ARGUMENTS(op, timeout) [RDI] = WORD, [RSI] = (op), [RDX] = 8, [R10] = (timeout)

static const struct futex_case {
    const char *name;
    const struct gompd_arch *arch;
    const char *code;
    gompd_registers_t registers;
    ompd_rc_t rc;
    bool timed;
} futex_cases[] = {
#define X86(...)                                                                                   \
    &gompd_x86_64, X86_FUTEX,                                                                      \
    {                                                                                              \
        0, __VA_ARGS__                                                                             \
    }
#define A64(...)                                                                                   \
    &gompd_aarch64, A64_FUTEX,                                                                     \
    {                                                                                              \
        0, __VA_ARGS__                                                                             \
    }
#define PPC(code, ...)                                                                             \
    &gompd_ppc64le, code,                                                                          \
    {                                                                                              \
        0, __VA_ARGS__                                                                             \
    }
    {"asleep", X86(CODE + 7, FUTEX, ALL, {INTERRUPTED, X86_ARGUMENTS(WAIT, 0)}), ompd_rc_ok, false},
    {"from /proc",
     X86(CODE + 7, FUTEX, BIT(RDI) | BIT(RSI) | BIT(RDX) | BIT(R10), {X86_ARGUMENTS(WAIT, 0)}),
     ompd_rc_ok, false},
    {"upper halves are not arguments",
     X86(CODE + 7, FUTEX, ALL, {INTERRUPTED, X86_ARGUMENTS(WAIT | BIT(40), 0)}), ompd_rc_ok, false},
    {"glibc's timed wait",
     X86(CODE + 7, FUTEX, ALL, {INTERRUPTED, X86_ARGUMENTS(WAIT_BITSET_REALTIME, WORD)}),
     ompd_rc_ok, true},
    {"restarted", X86(CODE + 7, RESTART, ALL, {(uint64_t)-516, X86_ARGUMENTS(WAIT, WORD)}),
     ompd_rc_ok, true},
    {"a restarted sleep",
     &gompd_x86_64,
     X86_SLEEP,
     {0, CODE + 7, RESTART, ALL, {(uint64_t)-516, X86_ARGUMENTS(0, WORD)}},
     ompd_rc_unavailable,
     false},
    {"about to call", X86(CODE + 5, GOMPD_NO_SYSCALL, ALL, {FUTEX, X86_ARGUMENTS(WAIT, 0)}),
     ompd_rc_ok, false},
    {"the number is a coincidence",
     X86(CODE + 7, GOMPD_NO_SYSCALL, ALL, {FUTEX, X86_ARGUMENTS(WAIT, 0)}), ompd_rc_unavailable,
     false},
    {"woken", X86(CODE + 7, FUTEX, ALL, {0, X86_ARGUMENTS(WAIT, 0)}), ompd_rc_unavailable, false},
    {"waking", X86(CODE + 7, FUTEX, ALL, {INTERRUPTED, X86_ARGUMENTS(WAKE, 0)}),
     ompd_rc_unavailable, false},
    {"another call", X86(CODE + 7, 0, ALL, {INTERRUPTED, X86_ARGUMENTS(WAIT, 0)}),
     ompd_rc_unavailable, false},
    {"no number", X86(CODE + 7, GOMPD_UNKNOWN, ALL, {INTERRUPTED, X86_ARGUMENTS(WAIT, 0)}),
     ompd_rc_ok, false},
    {"no number, and no proof in the code",
     &gompd_x86_64,
     X86_SLEEP,
     {0, CODE + 7, GOMPD_UNKNOWN, ALL, {INTERRUPTED, X86_ARGUMENTS(WAIT, 0)}},
     ompd_rc_unsupported,
     false},
    {"no number, and no wait's arguments",
     X86(CODE + 7, GOMPD_UNKNOWN, ALL, {INTERRUPTED, X86_ARGUMENTS(WAKE, 0)}), ompd_rc_unavailable,
     false},
    {"no arguments", X86(CODE + 7, FUTEX, 0, {0}), ompd_rc_unsupported, false},
    {"i686",
     &gompd_i686,
     "cd 80",
     {0, CODE + 2, 240, ALL, {0xfffffe00, WAIT, 8, WORD}},
     ompd_rc_ok,
     false},
    {"aarch64, wound back", A64(CODE + 4, GOMPD_NO_SYSCALL, ALL, {WORD, WAIT, 8, [8] = 98}),
     ompd_rc_ok, false},
    {"aarch64, emulated", A64(CODE + 8, GOMPD_UNKNOWN, ALL, {WORD, WAIT, 8, [8] = 98}), ompd_rc_ok,
     false},
    {"aarch64, restarted", A64(CODE + 4, GOMPD_NO_SYSCALL, ALL, {WORD, WAIT, 8, WORD, [8] = 128}),
     ompd_rc_ok, true},
    {"aarch64, returned", A64(CODE + 8, GOMPD_UNKNOWN, ALL, {(uint64_t)-11, WAIT, 8, [8] = 98}),
     ompd_rc_unavailable, false},
    {"aarch64, elsewhere", A64(CODE, GOMPD_UNKNOWN, ALL, {WORD, WAIT, 8, [8] = 98}),
     ompd_rc_unavailable, false},
    {"ppc64le, asleep", PPC(PPC_SC, CODE + 8, 221, ALL, {221, [3] = WORD, WAIT, 8}), ompd_rc_ok,
     false},
    {"ppc64le, sc emulated", PPC(PPC_SC, CODE + 8, GOMPD_UNKNOWN, ALL, {221, [3] = WORD, WAIT, 8}),
     ompd_rc_ok, false},
    {"ppc64le, at scv",
     PPC(PPC_SCV, CODE + 4, GOMPD_NO_SYSCALL, ALL, {221, [3] = WORD, WAIT, 8, WORD}), ompd_rc_ok,
     true},
    {"ppc64le, sc without its address", PPC(PPC_SC, CODE + 8, 221, ALL, {221, [3] = 512, WAIT, 8}),
     ompd_rc_unsupported, false},
    {"ppc64le, scv without its address",
     PPC(PPC_SCV, CODE + 8, GOMPD_UNKNOWN, ALL, {221, [3] = INTERRUPTED, WAIT, 8}),
     ompd_rc_unsupported, false},
    {"ppc64le, restarted", PPC(PPC_SCV, CODE + 8, 0, ALL, {0, [3] = (uint64_t)-516, WAIT, 8, WORD}),
     ompd_rc_unavailable, false},
    {"ppc64le, failed", PPC(PPC_SC, CODE + 8, 221, ALL, {221, [3] = 4, WAIT, 8}),
     ompd_rc_unavailable, false},
    {"s390x", &gompd_s390x, "0a ee", {0, CODE + 2, 238, ALL, {0}}, ompd_rc_unsupported, false},
};

START_TEST(futex_waits)
{
    const struct futex_case *test = &futex_cases[_i];
    struct gompd_word_wait wait;
    bare_open(test->arch);
    bare_put_code(CODE, test->code);
    ompd_rc_t rc = gompd_decode_wait(bare.target, &test->registers, false, &wait);
    ck_assert_msg(rc == test->rc, "%s: %d", test->name, rc);
    if (rc == ompd_rc_ok)
        ck_assert_msg(wait.address == WORD && wait.expected == 8 && wait.timed == test->timed
                          && !wait.spinning,
                      "%s", test->name);
}
END_TEST

/* ---- Spin loops ---- */

/* Each polls the word at WORD + 4, which holds -1, and would repeat from every `stop`. */
static const struct loop {
    const struct gompd_arch *arch;
    const char *code;
    unsigned stops[8]; /* instructions that need no flags; the first is 0, and 0 ends the rest */
    gompd_registers_t registers;
} loops[] = {
    /* pause; add $1,%rax; cmp %rcx,%rax; je out; mov (%rdi),%edx; cmp %esi,%edx; je back */
    {&gompd_x86_64,
     "f3 90  48 83 c0 01  48 39 c8  74 06  8b 17  39 f2  74 ef  c3",
     {0, 2, 6, 11, 13},
     {.value = {[RCX] = 1000, [RDX] = UINT32_MAX, [RSI] = ALL, [RDI] = WORD + 4}}},
    /* cmp %rcx,%rax; je out; cmpl $-1,(%rdi); jne out; pause; inc %rax; jmp back */
    {&gompd_x86_64,
     "48 39 c8  74 0c  83 3f ff  75 07  f3 90  48 ff c0  eb ef  c3",
     {0, 5, 10, 12, 15},
     {.value = {[RCX] = 1000, [RDI] = WORD + 4}}},
    /* Doacross: pause; mov 8(%rdi,%rdx,8),%rax; cmp %rax,%rsi; je back */
    {&gompd_x86_64,
     "f3 90  48 8b 44 d7 08  48 39 c6  74 f4  c3",
     {0, 2},
     {.value = {[RDX] = 2, [RSI] = UINT32_MAX, [RDI] = WORD + 4 - 24}}},
    /* A 64-bit count in ecx and ebx, about to carry; the word is at (%ebp). */
    {&gompd_i686,
     "f3 90  83 c1 01  83 d3 00  89 c8  89 da  31 f0  31 fa  09 d0  74 08  8b 45 00  83 f8 ff  74 "
     "e4",
     {0, 2, 8, 10, 20},
     {.value = {1, UINT32_MAX, [5] = WORD + 4}}},
    /* add x1,x1,#1; cmp x1,x2; b.eq out; ldr w0,[x19,#4]; cmn w0,#1; b.eq back */
    {&gompd_aarch64,
     "91000421 eb02003f 54000080 b9400660 3100041f 54ffff60 d65f03c0",
     {0, 4, 8, 12, 16, 20},
     {.value = {UINT32_MAX, 0, 1000, [19] = WORD}}},
    /* Unrolled: twice (pause; mov (%rdi),%edx; cmp %esi,%edx; jne out); jmp back */
    {&gompd_x86_64,
     "f3 90  8b 17  39 f2  75 0a  f3 90  8b 17  39 f2  75 02  eb ee  c3",
     {0, 2, 8, 10, 16},
     {.value = {[RSI] = ALL, [RDI] = WORD + 4}}},
    /* Unrolled: twice (lwz r8,0(r30); cmpw r9,r8; bne out); bdnz back */
    {&gompd_ppc64le,
     "811e0000 7c094000 40820014  811e0000 7c094000 40820008  4200ffe8 4e800020",
     {0, 4, 8, 12, 16, 20, 24},
     {.value = {[8] = UINT32_MAX, [9] = ALL, [30] = WORD + 4}}},
    /* addi r9,r9,1; cmpld cr7,r9,r10; beq cr7,out; lwa r8,4(r31); cmpwi cr7,r8,-1; beq cr7,back */
    {&gompd_ppc64le,
     "39290001 7fa95040 419e0010 e91f0006 2f88ffff 419effec 4e800020",
     {0, 4, 8, 12, 16, 20},
     {.value = {[8] = ALL, [10] = 1000, [31] = WORD}}},
    /* lwz r8,0(r30); cmplwi r8,1; blelr; b back */
    {&gompd_ppc64le,
     "811e0000 28080001 4c810020 4bfffff4",
     {0, 4, 8, 12},
     {.value = {[8] = UINT32_MAX, [30] = WORD + 4}}},
};

static ompd_rc_t decode_spin(gompd_registers_t registers, ompd_addr_t pc, ompd_addr_t *address)
{
    struct gompd_word_wait wait = {0};
    registers.pc = pc;
    registers.syscall = GOMPD_NO_SYSCALL;
    registers.known = registers.known ? registers.known : ALL;
    ompd_rc_t rc = gompd_decode_wait(bare.target, &registers, true, &wait);
    ck_assert(wait.spinning == (rc == ompd_rc_ok));
    *address = wait.address;
    return rc;
}

START_TEST(a_loop_repeats_until_its_word_changes)
{
    const struct loop *loop = &loops[_i];
    bare_open(loop->arch);
    bare_put_code(CODE, loop->code);
    for (size_t i = 0; i == 0 || loop->stops[i]; i++) {
        ompd_addr_t address;
        bare_put_integer(WORD + 4, 4, UINT32_MAX);
        ck_assert_int_eq(decode_spin(loop->registers, CODE + loop->stops[i], &address), ompd_rc_ok);
        ck_assert_uint_eq(address, WORD + 4);
        bare_put_integer(WORD + 4, 4, 0);
        ck_assert_int_eq(decode_spin(loop->registers, CODE + loop->stops[i], &address),
                         ompd_rc_unavailable);
    }
}
END_TEST

START_TEST(a_stop_at_a_jump_goes_by_the_flags)
{
    gompd_registers_t registers = loops[0].registers;
    ompd_addr_t address;
    bare_open(&gompd_x86_64);
    bare_put_code(CODE, loops[0].code);
    bare_put_integer(WORD + 4, 4, UINT32_MAX);
    ck_assert_int_eq(decode_spin(registers, CODE + 15, &address), ompd_rc_unavailable);
    registers.value[RFLAGS] = ZERO_FLAG;
    ck_assert_int_eq(decode_spin(registers, CODE + 15, &address), ompd_rc_ok);
    registers.known = ~BIT(RFLAGS);
    ck_assert_int_eq(decode_spin(registers, CODE + 15, &address), ompd_rc_unsupported);
}
END_TEST

static const char *const other_loops[] = {
    "f3 90  8b 17  89 57 04  eb f7",    /* it stores */
    "f3 90  8b 17  48 83 c7 04  eb f6", /* it moves on */
    "f3 90  8b 17  8b 57 04  eb f7",    /* it polls two words */
    "90  8b 17  eb fb",                 /* it does not pause */
    "f3 90  8b 16  eb fa",              /* its word is not mapped */
    "f3 90  8b 17  cc fa",              /* a breakpoint */
};

START_TEST(other_loops_are_no_waits)
{
    ompd_addr_t address;
    bare_open(&gompd_x86_64);
    bare_put_code(CODE, other_loops[_i]);
    ck_assert_int_eq(decode_spin((gompd_registers_t){.value[RDI] = WORD}, CODE, &address),
                     ompd_rc_unavailable);
}
END_TEST

static const struct {
    const char *code;
    ompd_rc_t rc;
} other_ppc_loops[] = {
    {"811e0000 911e0000 4bfffff8", ompd_rc_unavailable}, /* it stores */
    {"811e0000 3bde0004 4bfffff8", ompd_rc_unavailable}, /* it moves on */
    {"811e0000 4bfffffd", ompd_rc_unavailable},          /* it calls */
    {"811e0000 7c094000 419efff8", ompd_rc_unsupported}, /* it tests a field that it did not set */
};

START_TEST(other_ppc_loops_are_no_waits)
{
    ompd_addr_t address;
    bare_open(&gompd_ppc64le);
    bare_put_code(CODE, other_ppc_loops[_i].code);
    ck_assert_int_eq(decode_spin((gompd_registers_t){.value[30] = WORD}, CODE, &address),
                     other_ppc_loops[_i].rc);
}
END_TEST

/* ---- Calls ---- */

#define TO_STUB "e8 fb 0f 00 00"
#define A64_STUB "b0000010 f9400a11 91004210 d61f0220" /* adrp, ldr, add, br */
#define PPC_TOC "3c4c0001 3842a000 "                   /* addis r2,r12,1; addi: SLOT + 0x7ff0 */
#define PPC_FIXED_TOC "3c400002 38423000 "             /* lis r2,2; addi: SLOT + 0xfff0 */
#define PPC_LOAD "e9828010 7d8903a6 "                  /* ld r12,-0x7ff0(r2); mtctr r12 */
#define PPC_FAR_LOAD "3d82ffff e98c0010 7d8903a6 "     /* addis r12,r2,-1; ld r12,16(r12); mtctr */
#define PPC_COPY "7fe903a6 7fecfb78 "                  /* mtctr r31; mr r12,r31 */
#define PPC_BL "48000ff9"                              /* after a TOC, to STUB */
#define PPC_BCTR "4e800420"
#define PPC_BCTRL "4e800421"
#define PPC_CALL(name, code, stub, ...)                                                            \
    {                                                                                              \
        name, &gompd_ppc64le, code, stub, ompd_rc_ok,                                              \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

static const struct call_case {
    const char *name;
    const struct gompd_arch *arch;
    const char *code;
    const char *stub;
    ompd_rc_t rc;
    struct gompd_call call;
} call_cases[] = {
    {"direct", &gompd_x86_64, TO_STUB, "f3 0f 1e fa  55", ompd_rc_ok, {false, STUB, -1}},
    {"PLT", &gompd_x86_64, TO_STUB, "ff 25 0a 10 00 00", ompd_rc_ok, {false, CALLEE, -1}},
    {"IBT",
     &gompd_x86_64,
     TO_STUB,
     "f3 0f 1e fa f2 ff 25 05 10 00 00",
     ompd_rc_ok,
     {false, CALLEE, -1}},
    {"-fno-plt", &gompd_x86_64, "ff 15 0a 20 00 00", "", ompd_rc_ok, {false, CALLEE, -1}},
    {"relaxed", &gompd_x86_64, "67 e8 fa 0f 00 00", "55", ompd_rc_ok, {false, STUB, -1}},
    {"register", &gompd_x86_64, "41 ff d4", "", ompd_rc_ok, {true, 0, 12}},
    {"rbp", &gompd_x86_64, "ff d5", "", ompd_rc_ok, {true, 0, 6}},
    {"scratch register", &gompd_x86_64, "ff d0", "", ompd_rc_ok, {true, 0, -1}},
    {"blr x21", &gompd_aarch64, "d63f02a0", "", ompd_rc_ok, {true, 0, 21}},
    {"member", &gompd_x86_64, "ff 93 c0 00 00 00", "", ompd_rc_ok, {true, 0, -1}},
    {"after mov %rbp,%rax", &gompd_x86_64, "48 89 e8  41 ff 55 00", "", ompd_rc_ok, {true, 0, -1}},
    {"distant", &gompd_x86_64, "e8 00 ff 55 00", "", ompd_rc_ok, {false, 0, -1}},
    {"no call", &gompd_x86_64, "0f 05", "", ompd_rc_unavailable, {false, 0, -1}},
    {"i686 PLT", &gompd_i686, TO_STUB, "ff 25 10 30 01 00", ompd_rc_ok, {false, CALLEE, -1}},
    {"i686 -fno-plt", &gompd_i686, "ff 93 e4 ff ff ff", "", ompd_rc_ok, {false, 0, -1}},
    {"bl", &gompd_aarch64, "94000400", "a9bf7bfd d65f03c0", ompd_rc_ok, {false, STUB, -1}},
    {"bl to a PLT", &gompd_aarch64, "94000400", A64_STUB, ompd_rc_ok, {false, CALLEE, -1}},
    {"BTI", &gompd_aarch64, "94000400", "d503245f " A64_STUB, ompd_rc_ok, {false, CALLEE, -1}},
    {"blr by the GOT",
     &gompd_aarch64,
     "d0000010 f9400a11 d63f0220",
     "",
     ompd_rc_ok,
     {false, CALLEE, -1}},
    {"blr to a member", &gompd_aarch64, "f9406271 d63f0220", "", ompd_rc_ok, {true, 0, -1}},
    {"no bl", &gompd_aarch64, "d4000001", "", ompd_rc_unavailable, {false, 0, -1}},
    PPC_CALL("bl to a local entry", "48001009", PPC_TOC "7c0802a6 4e800020", false, STUB, -1),
    PPC_CALL("bl to a stub", PPC_TOC PPC_BL, "f8410018 " PPC_LOAD PPC_BCTR, false, CALLEE, -1),
    PPC_CALL("no PIE", PPC_FIXED_TOC PPC_BL, "f8410018 " PPC_FAR_LOAD PPC_BCTR, false, CALLEE, -1),
    PPC_CALL("pld", "48001001", "04100000 e5801010 7d8903a6 " PPC_BCTR, false, CALLEE, -1),
    PPC_CALL("no TOC in sight", "48001001", PPC_LOAD PPC_BCTR, false, 0, -1),
    PPC_CALL("bctrl by the TOC", PPC_TOC PPC_LOAD PPC_BCTRL, "", false, CALLEE, -1),
    PPC_CALL("bctrl to a member", "e99f00c0 7d8903a6 " PPC_BCTRL, "", true, 0, -1),
    PPC_CALL("bctrl to r31", PPC_COPY "7fc3f378 " PPC_BCTRL, "", true, 0, 31),
    PPC_CALL("r31 is used again", PPC_COPY "7c7f1b78 " PPC_BCTRL, "", true, 0, -1),
    PPC_CALL("another path joins", "4800000c " PPC_COPY PPC_BCTRL, "", true, 0, -1),
    PPC_CALL("bctrl to r9", "7d2c4b78 7d8903a6 " PPC_BCTRL, "", true, 0, -1),
    {"no bl on ppc64le", &gompd_ppc64le, "48001000", "", ompd_rc_unavailable, {false, 0, -1}},
    {"riscv64", &gompd_riscv64, "9782", "", ompd_rc_unsupported, {false, 0, -1}},
};

START_TEST(calls)
{
    const struct call_case *test = &call_cases[_i];
    struct gompd_call call = {.pointer_register = -1};
    const char *nop = test->arch == &gompd_aarch64   ? "d503201f"
                      : test->arch == &gompd_ppc64le ? "60000000"
                                                     : "90";
    bare_open(test->arch);
    for (ompd_addr_t address = CODE - 64; address < CODE;)
        address = bare_put_code(address, nop);
    bare_put_code(STUB, test->stub);
    bare_put_integer(SLOT, test->arch->pointer_size, CALLEE);
    ompd_rc_t rc = gompd_decode_call(bare.target, bare_put_code(CODE, test->code), &call);
    ck_assert_msg(rc == test->rc && call.through_pointer == test->call.through_pointer
                      && call.callee == test->call.callee
                      && call.pointer_register == test->call.pointer_register,
                  "%s: %d, %d, %#llx", test->name, rc, call.through_pointer,
                  (unsigned long long)call.callee);
}
END_TEST

#define LEA_RDI "48 8d 3d f9 3f 00 00 " /* of CALLEE */
#define CALL " e8 00 00 00 00"

static const struct {
    const char *code;
    const char *after;
    ompd_addr_t value;
} argument_cases[] = {
    {LEA_RDI "31 c9  ba 04 00 00 00  48 89 e6" CALL, "", CALLEE},
    {"bf 00 50 01 00  89 04 24" CALL, "", CALLEE},
    {"48 8d 05 f9 3f 00 00  48 89 c7" CALL, "", CALLEE}, /* through rax */
    {LEA_RDI CALL, "eb f2", CALLEE},                     /* a jump to the load */
    {LEA_RDI CALL, "eb f9", 0},                          /* a jump to the call */
    {LEA_RDI "31 c9" CALL, "0f 84 f3 ff ff ff", 0},      /* a long one past the load */
    {LEA_RDI "48 8b 3b" CALL, "", 0},                    /* loaded again */
    {LEA_RDI "48 ff c7" CALL, "", 0},                    /* changed */
    {LEA_RDI CALL CALL, "", 0},                          /* another call's */
};

START_TEST(first_arguments)
{
    ompd_addr_t value = 0;
    bare_open(&gompd_x86_64);
    for (ompd_addr_t address = CODE - 128; address < CODE;)
        address = bare_put_code(address, "90");
    ompd_addr_t end = bare_put_code(CODE, argument_cases[_i].code);
    bare_put_code(end, argument_cases[_i].after);
    ck_assert_int_eq(gompd_decode_first_argument(bare.target, end, &value),
                     argument_cases[_i].value ? ompd_rc_ok : ompd_rc_unavailable);
    ck_assert_uint_eq(value, argument_cases[_i].value);
}
END_TEST

/* ---- Accessors ---- */

/* Each loads the GOT slot at SLOT, and then an int at offset 40 from the thread. */
static const struct {
    const struct gompd_arch *arch;
    const char *code;
} accessors[] = {
    {&gompd_x86_64, "f3 0f 1e fa  48 8b 05 05 20 00 00  64 8b 40 28  c3"},
    {&gompd_i686, "e8 15 00 00 00  05 00 20 00 00  89 44 24 04  8b 5c 24 04  8b 73 0b  65 8b 46 28"
                  "  c3  8b 04 24  c3"},
    {&gompd_aarch64, "d0000001 f9400821 d53bd040 8b010000 b9402800 d65f03c0"},
    {&gompd_ppc64le, "3c4c0001 38428000 e922a010 7d296a14 e869002a 4e800020"},
    {&gompd_riscv64, "00002797 6b9c 9792 5788 8082"},
    {&gompd_s390x, "b24f0020 c01000001006 eb220020000d e31010000004 b24f0021 e32120280014 07fe"},
};

START_TEST(scans)
{
    struct gompd_scan scan;
    bare_open(accessors[_i].arch);
    bare_put_code(CODE, accessors[_i].code);
    ck_assert_int_eq(gompd_scan(bare.target, CODE, &scan), ompd_rc_ok);
    ck_assert(scan.complete);
    unsigned word = accessors[_i].arch->pointer_size;
    ck_assert_uint_eq(gompd_find_use(&scan, GOMPD_USE_STATIC, word, 0)->value, SLOT);
    ck_assert_uint_eq(gompd_find_use(&scan, GOMPD_USE_MEMBER, 4, 0)->value, 40);
}
END_TEST

/* Which architecture a target has is told by which decoder understands it. */
START_TEST(no_decoder_takes_foreign_code_for_an_accessor)
{
    const struct gompd_arch *own = accessors[_i].arch;
    bare_open(own);
    bare_put_code(CODE, accessors[_i].code);
    for (size_t i = 0; i < COUNT_OF(accessors); i++) {
        const struct gompd_arch *arch = bare.target->arch = accessors[i].arch;
        struct gompd_scan scan;
        if (arch == own || arch->pointer_size != own->pointer_size
            || arch->big_endian != own->big_endian)
            continue;
        gompd_scan(bare.target, CODE, &scan);
        ck_assert_msg(!scan.complete, "%s reads %s", arch->name, own->name);
    }
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("machine");
    TCase *tests = tcase_create("decoders");
    tcase_add_checked_fixture(tests, NULL, bare_close);
    tcase_set_timeout(tests, 120);
    tcase_add_loop_test(tests, futex_waits, 0, COUNT_OF(futex_cases));
    tcase_add_loop_test(tests, a_loop_repeats_until_its_word_changes, 0, COUNT_OF(loops));
    tcase_add_test(tests, a_stop_at_a_jump_goes_by_the_flags);
    tcase_add_loop_test(tests, other_loops_are_no_waits, 0, COUNT_OF(other_loops));
    tcase_add_loop_test(tests, other_ppc_loops_are_no_waits, 0, COUNT_OF(other_ppc_loops));
    tcase_add_loop_test(tests, calls, 0, COUNT_OF(call_cases));
    tcase_add_loop_test(tests, first_arguments, 0, COUNT_OF(argument_cases));
    tcase_add_loop_test(tests, scans, 0, COUNT_OF(accessors));
    tcase_add_loop_test(tests, no_decoder_takes_foreign_code_for_an_accessor, 0,
                        COUNT_OF(accessors));
    suite_add_tcase(suite, tests);
    return run_suite(suite);
}
