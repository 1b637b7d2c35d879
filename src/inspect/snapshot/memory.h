/* Reading the target's memory and symbols, in its own word size and byte order.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SNAPSHOT_MEMORY_H
#define INSPECT_SNAPSHOT_MEMORY_H

#include "session.h"

/* Reads `count` integers of `size` bytes into the host's byte order. */
bool session_read(const struct session *session, ompd_addr_t address, size_t size, size_t count,
                  void *values);
/* Turns such integers from the target's byte order to the host's, or back. */
void session_reorder(const struct session *session, void *values, size_t size, size_t count);
/* ompd_rc_incomplete unless the string ends within `size` bytes. */
ompd_rc_t session_read_string(const struct session *session, ompd_addr_t address, size_t size,
                              char *text);

/* Each gives 0 for what cannot be read, so a chain of pointers needs one check, at its end.  A word
   is a pointer or a size_t. */
uint64_t unsigned_at(const struct session *session, ompd_addr_t address, size_t size);
uint64_t word_at(const struct session *session, ompd_addr_t address);
int32_t int_at(const struct session *session, ompd_addr_t address);

/* Copies a string into `text`.  False, with `text` empty, unless all of it fits. */
bool string_at(const struct session *session, ompd_addr_t address, char *text, size_t size);

/* The symbol's address, or 0.  `file` may be NULL, for any. */
ompd_addr_t symbol_in(const struct session *session, const struct loaded_file *file,
                      const char *name);

/* 0 if it is not among the known registers, or the architecture is not one of the 64-bit ones. */
ompd_addr_t stack_pointer_of(const struct session *session, const gompd_registers_t *registers);

#endif
