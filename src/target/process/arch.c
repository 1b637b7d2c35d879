#include "arch.h"
#include "util/numbers.h"

#define BITS(first, last) ((BIT((last) - (first) + 1) - 1) << (first))

/* The kernel records why it was entered, and the first argument, which the result has replaced. */
static void find_ppc64_syscall(const uint8_t *set, bool big_endian, gompd_registers_t *general)
{
    enum { NUMBER = 0, RESULT = 3, FIRST_ARGUMENT_WORD = 34, TRAP_WORD = 40, WORD_SIZE = 8 };
    enum { TRAP_FLAGS = 0x1f, TRAP_SC = 0xc00, TRAP_SCV = 0x3000 };
    enum { ERESTARTSYS = 512, ERESTART_RESTARTBLOCK = 516 };
    uint64_t trap = decode_unsigned(set + (size_t)TRAP_WORD * WORD_SIZE, WORD_SIZE, big_endian);
    trap &= ~(uint64_t)TRAP_FLAGS;
    if (!trap) /* an emulator records nothing */
        return;
    if (trap != TRAP_SC && trap != TRAP_SCV) {
        general->syscall = GOMPD_NO_SYSCALL;
        return;
    }
    general->syscall = (ompd_word_t)(uint32_t)general->value[NUMBER];
    uint64_t error = trap == TRAP_SC ? general->value[RESULT] : -general->value[RESULT];
    /* The call has not ended, so show it as the kernel will make it again. */
    if (error >= ERESTARTSYS && error <= ERESTART_RESTARTBLOCK)
        general->value[RESULT] =
            decode_unsigned(set + (size_t)FIRST_ARGUMENT_WORD * WORD_SIZE, WORD_SIZE, big_endian);
}

static const struct arch architectures[] = {
    {.machine = EM_X86_64,
     .word_size = 8,
     .set_words = 27,
     .runs = (const struct register_run[]){{0, 15, 1},
                                           {1, 14, 1},
                                           {2, 13, 1},
                                           {3, 12, 1},
                                           {4, 6, 1},
                                           {5, 3, 1},
                                           {6, 11, 1},
                                           {7, 10, 1},
                                           {8, 9, 1},
                                           {9, 8, 1},
                                           {10, 0, 1},
                                           {11, 2, 1},
                                           {12, 1, 1},
                                           {13, 4, 2},
                                           {16, 16, 1},
                                           {18, 49, 1},
                                           {19, 7, 1},
                                           {21, 58, 1},
                                           {0}},
     .pc_word = 16,
     .syscall_word = 15,
     .thread_pointer_word = 21,
     .link_word = ARCH_NONE,
     .context_offset = 40,
     .context_runs = (const struct register_run[]){{0, 8, 8},
                                                   {8, 5, 1},
                                                   {9, 4, 1},
                                                   {10, 6, 1},
                                                   {11, 3, 1},
                                                   {12, 1, 1},
                                                   {13, 0, 1},
                                                   {14, 2, 1},
                                                   {15, 7, 1},
                                                   {16, 16, 1},
                                                   {17, 49, 1},
                                                   {0}},
     .context_pc_word = 16,
     .sp = 7,
     .return_column = 16,
     .preserved = BIT(3) | BIT(6) | BITS(12, 15),
     .syscall_arguments = {5, 4, 1, 10, 8, 9},
     .call_pushes = true},
    {.machine = EM_386,
     .word_size = 4,
     .set_words = 17,
     .runs = (const struct register_run[]){{0, 3, 1},
                                           {1, 1, 2},
                                           {3, 6, 2},
                                           {5, 5, 1},
                                           {6, 0, 1},
                                           {12, 8, 1},
                                           {14, 9, 1},
                                           {15, 4, 1},
                                           {0}},
     .pc_word = 12,
     .syscall_word = 11,
     .thread_pointer_word = ARCH_NONE,
     .link_word = ARCH_NONE,
     .context_offset = 20,
     .context_runs = (const struct register_run[]){{4, 7, 1},
                                                   {5, 6, 1},
                                                   {6, 5, 1},
                                                   {7, 4, 1},
                                                   {8, 3, 1},
                                                   {9, 2, 1},
                                                   {10, 1, 1},
                                                   {11, 0, 1},
                                                   {14, 8, 1},
                                                   {16, 9, 1},
                                                   {0}},
     .context_pc_word = 14,
     .sp = 4,
     .return_column = 8,
     .preserved = BIT(3) | BITS(5, 7),
     .syscall_arguments = {3, 1, 2, 6, 7, 5},
     .call_pushes = true},
    {.machine = EM_AARCH64,
     .word_size = 8,
     .set_words = 34,
     .runs = (const struct register_run[]){{0, 0, 32}, {0}},
     .pc_word = 32,
     .syscall_word = ARCH_NONE,
     .thread_pointer_word = ARCH_NONE,
     .link_word = ARCH_NONE,
     .context_offset = 184,
     .trampoline = 0xd4000001d2801168, /* mov x8, #139; svc #0 */
     .trampoline_context = 128,
     .sp = 31,
     .return_column = 30,
     .preserved = BITS(19, 29),
     .syscall_arguments = {0, 1, 2, 3, 4, 5},
     .signature_bits = BITS(48, 63)},
    {.machine = EM_PPC64,
     .word_size = 8,
     .set_words = 48,
     .runs = (const struct register_run[]){{0, 0, 32}, {0}},
     .pc_word = 32,
     .syscall_word = ARCH_NONE,
     .thread_pointer_word = ARCH_NONE,
     .link_word = 36,
     .find_syscall = find_ppc64_syscall,
     .context_offset = 232,
     .sp = 1,
     .return_column = 65,
     .preserved = BITS(13, 31),
     .syscall_arguments = {3, 4, 5, 6, 7, 8}},
    {.machine = EM_S390,
     .word_size = 8,
     .set_words = 27,
     .runs = (const struct register_run[]){{2, 0, 16}, {0}},
     .pc_word = 1,
     .syscall_word = ARCH_NONE,
     .thread_pointer_word = ARCH_NONE,
     .link_word = ARCH_NONE,
     .context_offset = 40,
     .sp = 15,
     .return_column = 14,
     .preserved = BITS(6, 13),
     .syscall_arguments = {2, 3, 4, 5, 6, 7},
     .cfa_bias = 160},
    {.machine = EM_RISCV,
     .word_size = 8,
     .set_words = 32,
     .runs = (const struct register_run[]){{1, 1, 31}, {0}},
     .pc_word = 0,
     .syscall_word = ARCH_NONE,
     .thread_pointer_word = ARCH_NONE,
     .link_word = ARCH_NONE,
     .context_offset = 176,
     .trampoline = 0x0000007308b00893, /* li a7, 139; ecall */
     .trampoline_context = 128,
     .sp = 2,
     .return_column = 1,
     .preserved = BITS(3, 4) | BITS(8, 9) | BITS(18, 27),
     .syscall_arguments = {10, 11, 12, 13, 14, 15}},
};

const struct arch *arch_for(const struct headers *headers)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].machine == headers->machine
            && architectures[i].word_size == headers->word_size)
            return &architectures[i];
    return NULL;
}

static uint64_t word_of(const struct arch *arch, bool big_endian, const uint8_t *set, int word)
{
    if (word == ARCH_NONE)
        return 0;
    return decode_unsigned(set + (size_t)word * arch->word_size, arch->word_size, big_endian);
}

void arch_decode_registers(const struct arch *arch, bool big_endian, const uint8_t *set,
                           struct registers *registers)
{
    *registers = (struct registers){.general = {.size = sizeof registers->general,
                                                .pc = word_of(arch, big_endian, set, arch->pc_word),
                                                .syscall = GOMPD_UNKNOWN},
                                    .thread_pointer =
                                        word_of(arch, big_endian, set, arch->thread_pointer_word),
                                    .link = word_of(arch, big_endian, set, arch->link_word)};
    gompd_registers_t *general = &registers->general;
    for (const struct register_run *run = arch->runs; run->count; run++) {
        for (int i = 0; i < run->count; i++) {
            general->value[run->number + i] = word_of(arch, big_endian, set, run->word + i);
            general->known |= BIT(run->number + i);
        }
    }
    if (arch->syscall_word != ARCH_NONE) {
        int32_t number = (int32_t)word_of(arch, big_endian, set, arch->syscall_word);
        general->syscall = number < 0 ? GOMPD_NO_SYSCALL : number;
    }
    if (arch->find_syscall)
        arch->find_syscall(set, big_endian, general);
}

uint64_t arch_decode_signature_bits(bool big_endian, const uint8_t masks[ARCH_PAC_MASKS_SIZE])
{
    /* The mask for data comes first.  Neither has the top byte, which no code address uses. */
    return decode_unsigned(masks + sizeof(uint64_t), sizeof(uint64_t), big_endian) | BITS(56, 63);
}

bool arch_read_context(const struct arch *arch, bool big_endian, const struct reader *memory,
                       uint64_t address, struct registers *registers)
{
    uint8_t set[ARCH_REGISTER_SET_LIMIT];
    if (!reader_get(memory, address + arch->context_offset, arch->set_words * arch->word_size, set))
        return false;
    struct arch saved = *arch;
    saved.syscall_word = saved.thread_pointer_word = ARCH_NONE;
    saved.find_syscall = NULL;
    if (arch->context_runs) {
        saved.runs = arch->context_runs;
        saved.pc_word = arch->context_pc_word;
    }
    arch_decode_registers(&saved, big_endian, set, registers);
    registers->general.syscall = GOMPD_NO_SYSCALL;
    return true;
}
