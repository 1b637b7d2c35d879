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

static const int8_t x86_64_set[] = {15, 14, 13, 12, 6,  3,  11, 10, 9, 8,  0,
                                    2,  1,  4,  5,  -1, 16, -1, 49, 7, -1, 58};
static const int8_t x86_64_context[] = {8, 9, 10, 11, 12, 13, 14, 15, 5,
                                        4, 6, 3,  1,  0,  2,  7,  16, 49};
static const int8_t i386_set[] = {3, 1, 2, 6, 7, 5, 0, -1, -1, -1, -1, -1, 8, -1, 9, 4};
static const int8_t i386_context[] = {-1, -1, -1, -1, 7, 6, 5, 4, 3, 2, 1, 0, -1, -1, 8, -1, 9};

static const struct arch architectures[] = {
    {.machine = EM_X86_64,
     .name = "x86_64",
     .word_size = 8,
     .set_words = 27,
     .set = {.pc_word = 16, .count = COUNT_OF(x86_64_set), .numbers = x86_64_set},
     .syscall_word = 15,
     .thread_pointer_word = 21,
     .context_offset = 40,
     .context = {.pc_word = 16, .count = COUNT_OF(x86_64_context), .numbers = x86_64_context},
     .sp = 7,
     .return_column = 16,
     .preserved = BIT(3) | BIT(6) | BITS(12, 15),
     .syscall_arguments = {5, 4, 1, 10, 8, 9},
     .call_pushes = true},
    {.machine = EM_386,
     .name = "i686",
     .word_size = 4,
     .set_words = 17,
     .set = {.pc_word = 12, .count = COUNT_OF(i386_set), .numbers = i386_set},
     .syscall_word = 11,
     .context_offset = 20,
     .context = {.pc_word = 14, .count = COUNT_OF(i386_context), .numbers = i386_context},
     .sp = 4,
     .return_column = 8,
     .preserved = BIT(3) | BITS(5, 7),
     .syscall_arguments = {3, 1, 2, 6, 7, 5},
     .call_pushes = true},
    {.machine = EM_AARCH64,
     .name = "aarch64",
     .word_size = 8,
     .set_words = 34,
     .set = {.pc_word = 32, .count = 32},
     .context_offset = 184,
     .trampolines = {{0xd4000001d2801168, 8, 128}}, /* mov x8, #139; svc #0 */
     .sp = 31,
     .return_column = 30,
     .preserved = BITS(19, 29),
     .syscall_arguments = {0, 1, 2, 3, 4, 5},
     .signature_bits = BITS(48, 63)},
    {.machine = EM_PPC64,
     .name = "ppc64le",
     .word_size = 8,
     .set_words = 48,
     .set = {.pc_word = 32, .count = 32},
     .link_word = 36,
     .find_syscall = find_ppc64_syscall,
     .context_offset = 232,
     .sp = 1,
     .return_column = 65,
     .preserved = BITS(13, 31),
     .syscall_arguments = {3, 4, 5, 6, 7, 8}},
    {.machine = EM_S390,
     .name = "s390x",
     .word_size = 8,
     .set_words = 27,
     .set = {.pc_word = 1, .first_word = 2, .count = 16},
     .context_offset = 40,
     .trampolines = {{0x0aad, 2, 296}, {0x0a77, 2, 136}}, /* svc 173; and svc 119 */
     .sp = 15,
     .return_column = 14,
     .preserved = BITS(6, 13),
     .syscall_arguments = {2, 3, 4, 5, 6, 7},
     .cfa_bias = 160},
    {.machine = EM_RISCV,
     .name = "riscv64",
     .word_size = 8,
     .set_words = 32,
     .set = {.pc_word = 0, .first_word = 1, .first_number = 1, .count = 31},
     .context_offset = 176,
     .trampolines = {{0x0000007308b00893, 8, 128}}, /* li a7, 139; ecall */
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

static uint64_t word_of(const struct arch *arch, bool big_endian, const uint8_t *words,
                        size_t index)
{
    return decode_unsigned(words + index * arch->word_size, arch->word_size, big_endian);
}

static struct registers decode(const struct arch *arch, const struct register_layout *layout,
                               bool big_endian, const uint8_t *words)
{
    gompd_registers_t general = {.size = sizeof general,
                                 .pc = word_of(arch, big_endian, words, layout->pc_word),
                                 .syscall = GOMPD_NO_SYSCALL};
    for (size_t i = 0; i < layout->count; i++) {
        int number = layout->numbers ? layout->numbers[i] : layout->first_number + (int)i;
        if (number >= 0) {
            general.value[number] = word_of(arch, big_endian, words, layout->first_word + i);
            general.known |= BIT(number);
        }
    }
    uint64_t link = arch->link_word ? word_of(arch, big_endian, words, arch->link_word) : 0;
    return (struct registers){.general = general, .link = link};
}

void arch_decode_registers(const struct arch *arch, bool big_endian, const uint8_t *set,
                           struct registers *registers)
{
    *registers = decode(arch, &arch->set, big_endian, set);
    registers->general.syscall = GOMPD_UNKNOWN;
    if (arch->thread_pointer_word)
        registers->thread_pointer = word_of(arch, big_endian, set, arch->thread_pointer_word);
    if (arch->syscall_word) {
        int32_t number = (int32_t)word_of(arch, big_endian, set, arch->syscall_word);
        registers->general.syscall = number < 0 ? GOMPD_NO_SYSCALL : number;
    }
    if (arch->find_syscall)
        arch->find_syscall(set, big_endian, &registers->general);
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
    uint64_t thread_pointer = registers->thread_pointer;
    *registers = decode(arch, arch->context.count ? &arch->context : &arch->set, big_endian, set);
    registers->thread_pointer = thread_pointer;
    return true;
}
