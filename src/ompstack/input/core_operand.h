/* Turns a word of the command line into a core that can be read: a plain or compressed file, a
   pipe, or "-" for standard input.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_INPUT_CORE_OPERAND_H
#define OMPSTACK_INPUT_CORE_OPERAND_H

#include "target/core/core_file.h"

enum operand_kind {
    OPERAND_CORE,    /* a core, or what may turn out to hold one */
    OPERAND_PROGRAM, /* any other ELF file */
    OPERAND_OTHER
};

/* Takes nothing from a pipe. */
enum operand_kind core_operand_kind(const char *operand);

/* `size_limit` is for an unpacked copy.  Whatever the result, core_operand_close follows. */
bool core_operand_open(struct core_file *core, const char *operand, uint64_t size_limit,
                       struct failure *failure);
void core_operand_close(struct core_file *core);

#endif
