/* SPDX-License-Identifier: MIT */
#include "memory.h"

#include <string.h>

#include "util/text.h"

enum { STRING_CHUNK = 64 };

void session_reorder(const struct session *session, void *values, size_t size, size_t count)
{
    if (session->big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        return;
    for (unsigned char *bytes = values; count--; bytes += size)
        for (size_t i = 0; i < size / 2; i++) {
            unsigned char byte = bytes[i];
            bytes[i] = bytes[size - 1 - i];
            bytes[size - 1 - i] = byte;
        }
}

bool session_read(const struct session *session, ompd_addr_t address, size_t size, size_t count,
                  void *values)
{
    if (!ASK_HOST(session, read_memory, address, size * count, values))
        return false;
    session_reorder(session, values, size, count);
    return true;
}

/* Reads in aligned chunks, none of which can cross into an unmapped page after the string. */
ompd_rc_t session_read_string(const struct session *session, ompd_addr_t address, size_t size,
                              char *text)
{
    for (size_t done = 0; done < size;) {
        size_t chunk = MIN(STRING_CHUNK - (address + done) % STRING_CHUNK, size - done);
        if (!ASK_HOST(session, read_memory, address + done, chunk, text + done))
            return ompd_rc_error;
        if (memchr(text + done, 0, chunk))
            return ompd_rc_ok;
        done += chunk;
    }
    return ompd_rc_incomplete;
}

uint64_t unsigned_at(const struct session *session, ompd_addr_t address, size_t size)
{
    uint8_t bytes[sizeof(uint64_t)];
    return address && ASK_HOST(session, read_memory, address, size, bytes)
               ? decode_unsigned(bytes, size, session->big_endian)
               : 0;
}

uint64_t word_at(const struct session *session, ompd_addr_t address)
{
    return unsigned_at(session, address, session->pointer_size);
}

int32_t int_at(const struct session *session, ompd_addr_t address)
{
    return (int32_t)unsigned_at(session, address, sizeof(int32_t));
}

bool string_at(const struct session *session, ompd_addr_t address, char *text, size_t size)
{
    bool is_whole = address && session_read_string(session, address, size, text) == ompd_rc_ok;
    if (!is_whole)
        text[0] = '\0';
    return is_whole;
}

ompd_addr_t symbol_in(const struct session *session, const struct loaded_file *file,
                      const char *name)
{
    ompd_addr_t address = 0;
    return ASK_HOST(session, lookup_symbol, name, file ? file->path : NULL, &address) ? address : 0;
}

ompd_addr_t stack_pointer_of(const struct session *session, const gompd_registers_t *registers)
{
    static const struct {
        const char *architecture;
        int dwarf_number;
    } known[] = {{"x86_64", 7}, {"aarch64", 31}, {"ppc64le", 1}, {"riscv64", 2}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (same_text(session->architecture, known[i].architecture)
            && registers->known & BIT(known[i].dwarf_number))
            return registers->value[known[i].dwarf_number];
    return 0;
}
