/* The DWARF expressions of unwind tables and of variables that live in memory.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_EXPRESSION_H
#define TARGET_ELF_EXPRESSION_H

#include <elfutils/libdw.h>

#include "headers.h"

/* Registers go by DWARF number.  The slot after them is for a return address column that has a
   higher one. */
enum { FRAME_LINK_SLOT = 32, FRAME_SLOT_COUNT };

struct frame_registers {
    uint64_t known; /* bit N: value[N] */
    uint64_t value[FRAME_SLOT_COUNT];
};

/* The slot for a DWARF register, or -1. */
int frame_slot(uint64_t number, uint64_t return_column);

struct frame_context {
    const struct reader *memory;
    size_t word_size;
    bool big_endian;
    const struct frame_registers *registers;
    uint64_t return_column;
    uint64_t cfa;        /* 0 if not known */
    uint64_t frame_base; /* likewise */
    uint64_t object; /* whose type is being described, as a Fortran array's descriptor; likewise */
};

bool frame_read_word(const struct frame_context *frame, uint64_t address, uint64_t *value);

/* Sets `*is_value` if the result is the thing itself and not its address.  False for what is not
   known, and for operations that neither use needs. */
bool expression_evaluate(const struct frame_context *frame, const Dwarf_Op *operations,
                         size_t count, uint64_t *result, bool *is_value);

#endif
