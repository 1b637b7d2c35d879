/* A binary's symbols: exported ones, and local ones from wherever a symbol table is.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_SYMBOLS_H
#define TARGET_ELF_SYMBOLS_H

#include "binary.h"

/* From worst to best as the meaning of a name. */
enum symbol_rank { SYMBOL_OLD_VERSION, SYMBOL_LOCAL, SYMBOL_GLOBAL };

struct elf_symbol {
    uint64_t address;
    uint64_t size;
    const char *name; /* a version may follow the first `length` bytes */
    uint32_t length;
    enum symbol_rank rank;
};

/* Each gives NULL if there is none. */
const struct elf_symbol *symbols_find(struct binary *binary, const char *name);
const struct elf_symbol *symbols_covering(struct binary *binary, uint64_t address);

#endif
