/* What ompstack must know of each architecture: its registers.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_PROCESS_ARCH_H
#define TARGET_PROCESS_ARCH_H

#include "gompd.h"
#include "target/elf/headers.h"

enum { ARCH_REGISTER_SET_LIMIT = 64 * 8, ARCH_SYSCALL_ARGUMENTS = 6 };
/* NT_ARM_PAC_MASK, which glibc 2.28 does not define, and the size of its contents. */
enum { ARCH_PAC_MASKS_NOTE = 0x406, ARCH_PAC_MASKS_SIZE = 16 };

/* Where registers lie in an array of words. */
struct register_layout {
    size_t pc_word;
    size_t first_word;
    size_t count;
    const int8_t
        *numbers; /* each word's DWARF number, or -1; NULL if they count up from the next */
    int first_number;
};

/* Code that returns from a signal handler, and may have no unwind table. */
struct trampoline {
    uint64_t code;
    size_t size;    /* of the code; 0 for no trampoline */
    size_t context; /* how far above the stack pointer it finds the ucontext_t */
};

struct arch {
    unsigned machine;
    const char *name; /* libompd's */
    size_t word_size;

    /* Words of the general register set, as NT_PRSTATUS gives it live and in cores. */
    size_t set_words;
    struct register_layout set;
    size_t syscall_word; /* these three are 0 for none */
    size_t thread_pointer_word;
    size_t link_word; /* a link register that is not a general one */
    /* Works out the system call where no one word has its number.  May be NULL. */
    void (*find_syscall)(const uint8_t *set, bool big_endian, gompd_registers_t *general);

    /* The same in a signal handler's ucontext_t: where it starts, and its order if that differs. */
    size_t context_offset;
    struct register_layout context;
    struct trampoline trampolines[2];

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

/* The registers that a signal interrupted, from the ucontext_t at `address`.  The thread pointer
   stays as it is. */
bool arch_read_context(const struct arch *arch, bool big_endian, const struct reader *memory,
                       uint64_t address, struct registers *registers);

#endif
