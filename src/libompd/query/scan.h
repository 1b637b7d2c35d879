/* What a small function of libgomp's refers to, found by reading its instructions in order.

   Each architecture's decoder turns an instruction into the steps below.  Registers hold either
   a constant, or something unknown plus a constant, which is enough to tell a global from a
   member. */
#ifndef GOMPD_QUERY_SCAN_H
#define GOMPD_QUERY_SCAN_H

#include "query.h"

enum { GOMPD_MAX_USES = 24, GOMPD_MAX_PATHS = 8, GOMPD_SCAN_REGISTERS = 32 };

enum gompd_use_kind {
    GOMPD_USE_STATIC,  /* reads or writes `width` bytes at the address `value` */
    GOMPD_USE_ADDRESS, /* computes the address `value` */
    GOMPD_USE_MEMBER,  /* reads or writes `width` bytes at the offset `value` from a pointer */
    GOMPD_USE_BRANCH,  /* calls another function at `value`, or ends by jumping to it */
};

struct gompd_use {
    enum gompd_use_kind kind;
    unsigned width;
    uint64_t value;
};

struct gompd_value {
    bool constant;
    uint64_t number;
    ompd_addr_t source; /* the constant address that it was loaded from, or 0 */
};

/* Where a branch leads, and what the registers hold there. */
struct gompd_path {
    ompd_addr_t pc;
    struct gompd_value registers[GOMPD_SCAN_REGISTERS];
};

struct gompd_scan {
    struct gompd_use uses[GOMPD_MAX_USES];
    size_t count;
    bool complete; /* its end was reached */

    /* For the decoders. */
    struct gompd_target *target;
    ompd_addr_t start;
    ompd_addr_t pc; /* a decoder moves it past the instruction */
    struct gompd_value registers[GOMPD_SCAN_REGISTERS];
    struct gompd_path paths[GOMPD_MAX_PATHS];
    /* The first constant put on the stack, where i686 code may keep its GOT's address. */
    struct gompd_value spilled;
    uint64_t spilled_at;
};

/* Goes on until the function's end, a limit, or an instruction that is not understood. */
ompd_rc_t gompd_scan(struct gompd_target *target, ompd_addr_t function, struct gompd_scan *scan);
/* Unavailable if libgomp has no such function. */
ompd_rc_t gompd_scan_export(struct gompd_target *target, const char *name, struct gompd_scan *scan);

/* Use number `index` among those of this kind and width, repeats and the TLS slot aside; or NULL.
   Addresses and branches have width 0. */
const struct gompd_use *gompd_find_use(const struct gompd_scan *scan, enum gompd_use_kind kind,
                                       unsigned width, size_t index);

/* ---- Steps ---- */

#define GOMPD_OPAQUE ((struct gompd_value){0})

static inline struct gompd_value gompd_constant(uint64_t number)
{
    return (struct gompd_value){true, number, 0};
}

static inline struct gompd_value gompd_sum(struct gompd_value one, struct gompd_value other)
{
    return (struct gompd_value){one.constant && other.constant, one.number + other.number, 0};
}

static inline struct gompd_value gompd_plus(struct gompd_value value, uint64_t number)
{
    return gompd_sum(value, gompd_constant(number));
}

/* Reads the next `size` bytes of code as one integer. */
ompd_rc_t gompd_scan_fetch(struct gompd_scan *scan, size_t size, uint64_t *code);
/* A load or a store.  Gives what a load would. */
struct gompd_value gompd_scan_access(struct gompd_scan *scan, struct gompd_value address,
                                     unsigned width);
/* Puts a finished address into a register. */
void gompd_scan_address(struct gompd_scan *scan, unsigned destination, struct gompd_value address);
void gompd_scan_call(struct gompd_scan *scan, ompd_addr_t callee);
void gompd_scan_jump(struct gompd_scan *scan, ompd_addr_t destination, bool conditional);
void gompd_scan_return(struct gompd_scan *scan);

/* Bits `high` down to `low` of an instruction. */
static inline uint32_t gompd_bits(uint64_t code, unsigned high, unsigned low)
{
    return (uint32_t)(code >> low & (UINT64_MAX >> (63 - high + low)));
}

#endif
