/* The CPython that a process has loaded: its release, its layout, and reading its memory.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_PYTHON_INTERPRETER_H
#define INSPECT_PYTHON_INTERPRETER_H

#include "inspect/snapshot/session.h"

struct python_fields {
#define FIELD(name) int64_t name;
#include "fields.def"
#undef FIELD
};

struct cpython {
    const struct session *session;
    ompd_addr_t runtime; /* _PyRuntime; 0 in a process without Python */
    char version[16];    /* "3.12.1", or "3.9" where no more is known */
    int minor;
    bool is_free_threaded;
    const char *refusal; /* why it cannot be read, as it follows "because"; else NULL */
    struct python_fields at;
    ompd_addr_t code_type;
    ompd_addr_t dict_type;
    ompd_addr_t evaluator; /* _PyEval_EvalFrameDefault */
};

/* Reads only what never changes, so the target may run. */
void cpython_find(struct cpython *python, const struct session *session);

/* The unsigned number of `size` bytes that lies `offset` from `base`.  0 if `base` is, or if it
   cannot be read. */
uint64_t cpython_number(const struct cpython *python, ompd_addr_t base, int64_t offset,
                        size_t size);

static inline uint64_t cpython_word(const struct cpython *python, ompd_addr_t base, int64_t offset)
{
    return cpython_number(python, base, offset, sizeof(uint64_t));
}

static inline int32_t cpython_int(const struct cpython *python, ompd_addr_t base, int64_t offset)
{
    return (int32_t)cpython_number(python, base, offset, sizeof(int32_t));
}

/* Whether `address` is in the file that holds the interpreter. */
bool cpython_holds(const struct cpython *python, ompd_addr_t address);

#endif
