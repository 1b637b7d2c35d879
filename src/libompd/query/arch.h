/* One descriptor for each architecture. */
#ifndef GOMPD_QUERY_ARCH_H
#define GOMPD_QUERY_ARCH_H

#include "machine.h"
#include "scan.h"

/* How a thread calls the kernel.  Registers go by DWARF number. */
struct gompd_syscall_abi {
    int futex[2]; /* with the old and the 64-bit time_t */
    int restart;  /* restart_syscall */
    unsigned number;
    unsigned result;
    unsigned arguments[4];
    size_t instruction_size;
    uint8_t instructions[2][4]; /* the second, if there is one, is as long as the first */
    size_t set_futex_size;      /* the instruction that puts futex's number in place */
    uint8_t set_futex[5];
};

struct gompd_arch {
    const char *name;
    unsigned pointer_size;
    bool big_endian;
    /* If not, the thread pointer is the pthread_t.  If so, it lies this far past the pointer to
       the dynamic thread vector. */
    bool tls_after_pthread;
    uint64_t dtv_to_thread_pointer;

    /* Decodes one instruction.  Unavailable if it is not understood. */
    ompd_rc_t (*scan)(struct gompd_scan *scan);
    uint32_t preserved; /* the scan's registers that a call leaves alone */

    /* The rest may be NULL; the first two go together. */
    const struct gompd_syscall_abi *syscalls;
    /* The word that a spin loop polls, if the loop would repeat. */
    ompd_rc_t (*find_spin)(struct gompd_target *target, const gompd_registers_t *registers,
                           ompd_addr_t *address);
    ompd_rc_t (*find_call)(struct gompd_target *target, ompd_addr_t return_address,
                           struct gompd_call *call);
    ompd_rc_t (*find_argument)(struct gompd_target *target, ompd_addr_t return_address,
                               ompd_addr_t *value);
};

extern const struct gompd_arch gompd_x86_64;
extern const struct gompd_arch gompd_i686;
extern const struct gompd_arch gompd_aarch64;
extern const struct gompd_arch gompd_ppc64le;
extern const struct gompd_arch gompd_riscv64;
extern const struct gompd_arch gompd_s390x;

static inline bool gompd_knows(const gompd_registers_t *registers, unsigned number)
{
    return registers->known >> number & 1;
}

#endif
