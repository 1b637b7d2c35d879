/* ELF headers and notes, read alike from a file, a core and a target's memory.  libelf wants a
   whole file, which the last two are not.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_HEADERS_H
#define TARGET_ELF_HEADERS_H

#include <gelf.h>

#include "util/vector.h"

/* No target has smaller pages, so one of this size is readable as a whole or not at all. */
#define PAGE_BYTES UINT64_C(4096)
#define PAGE_START(address) ((address) & ~(PAGE_BYTES - 1))

struct reader {
    /* How many bytes from `position` on could be read. */
    size_t (*read)(void *source, uint64_t position, size_t size, void *buffer);
    void *source;
};

/* It refers to `*fd`. */
struct reader reader_of_file(int *fd);
bool reader_get(const struct reader *reader, uint64_t position, size_t size, void *buffer);

struct headers {
    size_t word_size;
    bool big_endian;
    unsigned type;
    unsigned machine;
    unsigned section_count;
    uint64_t sections_end; /* of their table; 0 if there is none */
    uint64_t entry;
    uint64_t segments_offset;
    VECTOR(GElf_Phdr) segments;
};

enum headers_result { HEADERS_OK, HEADERS_ABSENT, HEADERS_NOT_ELF, HEADERS_CUT, HEADERS_DAMAGED };

/* Whatever the result, headers_release follows. */
enum headers_result headers_read(const struct reader *reader, uint64_t base,
                                 struct headers *headers);
struct headers headers_copy(const struct headers *headers);
void headers_release(struct headers *headers);

/* The first of its type, or NULL. */
const GElf_Phdr *headers_find(const struct headers *headers, unsigned type);

/* Whether they are an executable's or a library's.  Only those have a link address: that of the
   file's first byte, in the file's terms. */
bool headers_are_loadable(const struct headers *headers);
uint64_t headers_link_address(const struct headers *headers);

struct note {
    char owner[8]; /* empty if it is longer */
    uint32_t type;
    uint32_t size;
    uint64_t position; /* of its contents */
};

/* Reads the note at `*position` and steps past it.  False if none ends by `end`. */
bool note_next(const struct reader *reader, bool big_endian, uint64_t *position, uint64_t end,
               struct note *note);

enum { BUILD_ID_LIMIT = 64 };

struct build_id {
    size_t size; /* 0 for none */
    uint8_t bytes[BUILD_ID_LIMIT];
};

/* `reader` reads the file, or else memory where it is loaded with `bias`. */
struct build_id headers_build_id(const struct headers *headers, const struct reader *reader,
                                 bool in_memory, uint64_t bias);

#endif
