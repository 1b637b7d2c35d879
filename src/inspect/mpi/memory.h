/* Words, ints and strings of the target.  Each read of what is unreadable gives 0.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_MEMORY_H
#define INSPECT_MPI_MEMORY_H

#include "inspect/snapshot/callbacks.h"

/* The layouts that are known are those of 64-bit builds. */
enum { WORD = 8 };

typedef VECTOR(ompd_addr_t) addresses_t;

static inline uint64_t unsigned_at(const struct session *session, ompd_addr_t address, size_t size)
{
    uint8_t bytes[sizeof(uint64_t)];
    return address && session_read(session, address, 1, size, bytes)
               ? decode_unsigned(bytes, size, session->big_endian)
               : 0;
}

static inline uint64_t word_at(const struct session *session, ompd_addr_t address)
{
    return unsigned_at(session, address, session->pointer_size);
}

static inline int32_t int_at(const struct session *session, ompd_addr_t address)
{
    return (int32_t)unsigned_at(session, address, sizeof(int32_t));
}

/* Copies a string into `text`.  False, with `text` empty, unless all of it fits. */
static inline bool string_at(const struct session *session, ompd_addr_t address, char *text,
                             size_t size)
{
    bool whole = address && session_read_string(session, address, size, text);
    if (!whole)
        text[0] = '\0';
    return whole;
}

/* 0 if there is no such symbol.  `file` may be NULL, for any. */
static inline ompd_addr_t symbol_in(const struct session *session, const struct loaded_file *file,
                                    const char *name)
{
    ompd_addr_t address = 0;
    return ASK_HOST(session, lookup_symbol, name, file ? file->path : NULL, &address) ? address : 0;
}

#endif
