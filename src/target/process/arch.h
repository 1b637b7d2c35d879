/* What ompstack must know of each architecture: its registers.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_PROCESS_ARCH_H
#define TARGET_PROCESS_ARCH_H

#include "gompd.h"
#include "target/elf/headers.h"

enum { ARCH_NONE = -1, ARCH_REGISTER_SET_LIMIT = 64 * 8, ARCH_SYSCALL_ARGUMENTS = 6 };
enum { ARCH_PAC_MASKS_SIZE = 16 };

/* `count` registers from DWARF number `number` on lie in the kernel's set from word `word` on. */
struct register_run {
    uint8_t word;
    uint8_t number;
    uint8_t count;
};

struct arch {
    unsigned machine;
    size_t word_size;

    /* Words of the general register set, as NT_PRSTATUS gives it live and in cores. */
    size_t set_words;
    const struct register_run *runs; /* a count of 0 ends them */
    int pc_word;
    int syscall_word;
    int thread_pointer_word;
    int link_word; /* a link register that is not a general one */
    /* Works out the system call where no one word has its number.  May be NULL. */
    void (*find_syscall)(const uint8_t *set, bool big_endian, gompd_registers_t *general);

    /* The same in a signal handler's ucontext_t: where it starts, and its order if that differs. */
    size_t context_offset;
    const struct register_run *context_runs;
    int context_pc_word;

    /* Code that returns from a signal handler and has no unwind table, or 0; and how far above the
       stack pointer it finds the ucontext_t. */
    uint64_t trampoline;
    size_t trampoline_context;

    /* DWARF numbers. */
    int sp;
    int return_column;
    uint64_t preserved; /* across calls */
    uint8_t syscall_arguments[ARCH_SYSCALL_ARGUMENTS];

    bool call_pushes;  /* the return address, rather than setting a link register */
    uint64_t cfa_bias; /* the CFA, less the caller's stack pointer */
    /* The bits of a return address that may sign it, unless the kernel says which do. */
    uint64_t signature_bits;
};

struct registers {
    gompd_registers_t general; /* its size is 0 if nothing is known */
    uint64_t thread_pointer;   /* 0 if not known */
    uint64_t link;
};

/* NULL if it is not supported. */
const struct arch *arch_for(const struct headers *headers);

/* `set` has arch->set_words words. */
void arch_decode_registers(const struct arch *arch, bool big_endian, const uint8_t *set,
                           struct registers *registers);

/* The bits of a return address that sign it, from the contents of NT_ARM_PAC_MASK. */
uint64_t arch_decode_signature_bits(bool big_endian, const uint8_t masks[ARCH_PAC_MASKS_SIZE]);

/* The registers that a signal interrupted, from the ucontext_t at `address`. */
bool arch_read_context(const struct arch *arch, bool big_endian, const struct reader *memory,
                       uint64_t address, struct registers *registers);

#endif
