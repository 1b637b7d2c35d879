/* The contents of an executable or library, with the tables that are made from them.  All the
   processes that load one file share one binary, so its addresses are the file's own.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_BINARY_H
#define TARGET_ELF_BINARY_H

#include <elfutils/libdw.h>

#include "headers.h"
#include "util/map.h"

/* Binaries that agree in all of this are interchangeable.  It is compared as bytes. */
struct binary_identity {
    struct build_id build_id;
    uint64_t device; /* these three are 0 without a file */
    uint64_t inode;
    uint64_t modified_ns;
    /* One container may have debug files that another lacks. */
    size_t size;
    size_t debug_size;
    size_t supplement_size;
};

struct code_range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die die;
};

typedef VECTOR(struct code_range) code_ranges_t;

struct symbol_table {
    Elf_Data *entries;
    Elf_Data *names;
    Elf_Data *versions; /* may be NULL */
};

struct binary {
    struct binary_identity identity; /* first: it is the key */
    size_t users;
    size_t sweeps_left; /* until it is freed, unless it finds a user */

    struct headers headers;
    Elf *elf;           /* NULL if there is neither a file nor a copy */
    void *copy;         /* what `elf` reads, if that was copied from a process */
    uint64_t copy_bias; /* where that process had loaded it */

    /* The rest belongs to the files named, and is made when first needed. */

    /* debug.c */
    Elf *debug_file;
    Elf *supplement; /* what dwz moved out of several debug files */
    bool is_fetched;
    bool is_dwarf_open;
    Dwarf *dwarf;
    Dwarf *supplement_dwarf;

    /* symbols.c */
    bool has_tables;
    struct symbol_table exports, full_table;
    unsigned searches; /* of those, for a name */
    bool has_symbols;
    VECTOR(struct elf_symbol) symbols;
    Elf *unpacked_symbols;
    struct name_index {
        bool is_made;
        struct map symbols;
    } plain_names, mangled_names;
    VECTOR(struct placed_symbol) symbols_by_address;

    /* source.c */
    bool has_units;
    code_ranges_t units;
    struct map functions; /* a code_ranges_t for each unit that was asked about */
    char *last_function;
    char *last_file;

    /* types.c and variables.c */
    bool has_types;
    struct map types;
    bool has_statics;
    VECTOR(struct static_variable) statics;

    /* rules.c */
    Dwarf_CFI *eh_frame;
    struct map rules;
};

/* Takes over `fresh`, and gives it or an equal one that is already known, for binary_release. */
struct binary *binary_share(struct binary *fresh);
void binary_release(struct binary *binary);

/* Call once for each look.  A binary that nothing uses is kept for a few, since the next process
   is often like the last. */
void binary_sweep(void);

/* Maps the file and closes `fd`.  NULL if it is not ELF. */
Elf *elf_from_fd(int fd);
/* `elf` may be NULL. */
Elf_Scn *elf_find_section(Elf *elf, const char *name);

#endif
