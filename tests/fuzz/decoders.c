/* The instruction decoders over any code.  An input is a header, then the code. */
#include <stdlib.h>
#include <string.h>

#include "../unit/libompd/mock/mock.h"
#include "query/target.h"

enum { MAX_CODE = 1024, CHOSEN_REGISTERS = 8, FLAGS_REGISTER = 49 };

struct header {
    uint8_t architecture;
    uint8_t pc;      /* an offset into the code */
    uint8_t syscall; /* none, unknown, futex or restart */
    uint8_t unknown_registers;
    uint8_t registers[CHOSEN_REGISTERS]; /* small numbers, or if odd, pointers into the code */
};

static gompd_registers_t make_registers(const struct header *header,
                                        const struct gompd_syscall_abi *abi, ompd_addr_t code)
{
    const ompd_word_t syscalls[] = {GOMPD_NO_SYSCALL, GOMPD_UNKNOWN, abi ? abi->futex[0] : 0,
                                    abi ? abi->restart : 0};
    gompd_registers_t registers = {
        .size = sizeof registers,
        .pc = code + header->pc,
        .syscall = syscalls[header->syscall % COUNT_OF(syscalls)],
        .known = ~(header->unknown_registers * UINT64_C(0x0101010101010101)),
    };
    for (size_t i = 0; i < GOMPD_REGISTER_COUNT; i++) {
        unsigned choice = header->registers[i % CHOSEN_REGISTERS];
        registers.value[i] = choice % 2 && i != FLAGS_REGISTER ? code + 2 * (choice - 1) : choice;
    }
    return registers;
}

static void decode(struct gompd_target *target, const gompd_registers_t *registers)
{
    struct gompd_scan scan;
    struct gompd_word_wait wait;
    struct gompd_call call;
    gompd_target_hold(target, false);
    if (gompd_scan(target, registers->pc, &scan) == ompd_rc_ok && scan.count > GOMPD_MAX_USES)
        abort();
    gompd_decode_wait(target, registers, true, &wait);
    gompd_decode_call(target, registers->pc, &call);
    gompd_target_release(target, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct gompd_arch *const architectures[] = {
        &gompd_x86_64, &gompd_i686, &gompd_s390x, &gompd_aarch64, &gompd_ppc64le, &gompd_riscv64,
    };
    /* One of each word size and byte order, opened once. */
    static mock_t *mocks[MOCK_MACHINES];
    static struct gompd_target *targets[MOCK_MACHINES];
    struct header header;
    if (size < sizeof header || size - sizeof header > MAX_CODE)
        return 0;
    memcpy(&header, data, sizeof header);
    size -= sizeof header;
    size_t index = header.architecture % COUNT_OF(architectures);
    enum mock_machine machine = index < MOCK_MACHINES ? index : MOCK_X86_64;
    if (!mocks[machine]) {
        char why[GOMPD_SENTENCE_SIZE];
        mocks[machine] = mock_new((struct mock_options){.machine = machine});
        ompd_initialize(202111, &mock_callbacks);
        if (gompd_target_open(mocks[machine], NULL, why, &targets[machine]) != ompd_rc_ok)
            abort();
    }
    /* The code ends where the memory does. */
    uint8_t *end = mocks[machine]->memory + MOCK_SIZE;
    memset(end - 2 * MAX_CODE, 0, 2 * MAX_CODE);
    memcpy(end - size, data + sizeof header, size);
    targets[machine]->arch = architectures[index];
    gompd_registers_t registers = make_registers(&header, architectures[index]->syscalls,
                                                 mocks[machine]->base + MOCK_SIZE - size);
    decode(targets[machine], &registers);
    return 0;
}
