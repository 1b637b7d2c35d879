/* What a thread's registers and the code around them prove. */
#ifndef GOMPD_QUERY_MACHINE_H
#define GOMPD_QUERY_MACHINE_H

#include "query.h"

/* A thread that waits for a word in memory to change. */
struct gompd_word_wait {
    ompd_addr_t address;
    bool spinning; /* in a loop that would repeat, the word being as it is */
    /* The rest is for a futex call. */
    int op; /* FUTEX_WAIT, FUTEX_WAIT_BITSET, FUTEX_LOCK_PI or FUTEX_LOCK_PI2 */
    /* One of the last two: the kernel takes a priority-inheriting lock, and `expected` is
       unused. */
    bool takes_lock;
    bool shared; /* with other processes */
    bool timed;
    uint32_t expected;
};

/* Unavailable if the thread is in neither a futex wait nor a spin loop that would repeat;
   unsupported if this architecture or these registers cannot tell.  A spin loop is looked for
   only if `in_runtime`, which says that the PC is libgomp's. */
ompd_rc_t gompd_decode_wait(struct gompd_target *target, const gompd_registers_t *registers,
                            bool in_runtime, struct gompd_word_wait *wait);

struct gompd_call {
    bool through_pointer; /* to a computed address, as libgomp calls a body; not through the GOT */
    ompd_addr_t callee;   /* otherwise: the function, past any PLT stub; 0 if not known */
    /* The DWARF number of the register that holds that address, if calls preserve it; else -1. */
    int pointer_register;
};

/* The call instruction that ends at `return_address`.  Unavailable if none is recognized;
   unsupported on an architecture without this decoder. */
ompd_rc_t gompd_decode_call(struct gompd_target *target, ompd_addr_t return_address,
                            struct gompd_call *call);

/* The constant that the same call gets as its first argument on every path to it.  Unavailable
   unless that can be shown; unsupported except on x86-64.  It reads 128 KB around the call, some
   of which may not be mapped. */
ompd_rc_t gompd_decode_first_argument(struct gompd_target *target, ompd_addr_t return_address,
                                      ompd_addr_t *value);

#endif
