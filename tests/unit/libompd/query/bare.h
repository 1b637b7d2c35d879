/* A target with an architecture and memory and nothing else, for testing the query layer's parts.
 */
#ifndef GOMPD_TESTS_BARE_H
#define GOMPD_TESTS_BARE_H

#include "query/target.h"

enum { BARE_START = 0x10000, BARE_SIZE = 0x10000 };

struct bare {
    struct gompd_target *target;
    uint8_t memory[BARE_SIZE];
    ompd_addr_t zeros_end; /* what lies from the end of `memory` to here reads as zeros */
    size_t largest_read;   /* a larger one fails; 0: no limit */
    int allocations_left;  /* before one fails; negative: no limit */
    size_t reads;
    size_t failed_reads;
    size_t bytes_read;
    size_t blocks; /* allocated and not yet freed */
};

extern struct bare bare;

void bare_open(const struct gompd_arch *arch);
void bare_close(void);

void bare_put(ompd_addr_t address, const void *bytes, size_t size);
/* In the target's byte order. */
void bare_put_integer(ompd_addr_t address, size_t size, uint64_t value);
/* Instructions in hex, as objdump shows them: each word is one integer, of its own length.  Gives
   the address after the last. */
ompd_addr_t bare_put_code(ompd_addr_t address, const char *hex);

#endif
