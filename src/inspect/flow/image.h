/* A loaded file as it lies in the target's memory, which every host can read.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FLOW_IMAGE_H
#define INSPECT_FLOW_IMAGE_H

#include "code.h"

struct span {
    uint64_t start;
    uint64_t end;
};

static inline bool span_holds(struct span span, uint64_t address)
{
    return address >= span.start && address < span.end;
}

/* A word that the loader fills with a symbol's address. */
struct import {
    uint64_t slot;
    uint32_t symbol;
    bool is_for_plt; /* so no other code reads it */
    bool is_in_data; /* it is a variable of the program's, and no slot of the linker's */
};

/* Where a function, or its .cold part, starts, and where its unwind record lies. */
struct unwind_entry {
    uint64_t start;
    uint64_t record;
};

struct image {
    const struct loaded_file *file;
    uint64_t bias;
    LIST(struct span) code;
    LIST(struct span) constants; /* what the program cannot write, once it is loaded */
    uint64_t unwind_header;      /* .eh_frame_hdr, or 0 */
    uint64_t symbols;
    struct span strings;
    LIST(struct import) imports; /* by slot */
    bool imports_are_whole;

    bool has_unwind_entries; /* parts.c fills these in */
    LIST(struct unwind_entry) unwind_entries;
};

/* NULL outside every file, and for one whose headers cannot be read. */
struct image *image_at(struct flow *flow, uint64_t address);
bool image_is_code(const struct image *image, uint64_t address);
bool image_is_constant(const struct image *image, uint64_t address);
/* NULL if `slot` is none. */
const struct import *image_import(const struct image *image, uint64_t slot);

enum { IMPORT_NAME_SIZE = 256 };

/* A longer name is cut.  `address_is_taken`, which may be NULL, is set if code that is not
   position-independent uses the symbol's PLT entry as its address. */
bool image_import_name(struct flow *flow, const struct image *image, const struct import *import,
                       char name[IMPORT_NAME_SIZE], bool *address_is_taken);

#endif
