/* Python's strings, dictionaries and instances.  An object that is not what it should be, or cannot
   be read, gives 0, NULL or false.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_PYTHON_OBJECTS_H
#define INSPECT_PYTHON_OBJECTS_H

#include "interpreter.h"

ompd_addr_t object_type(const struct cpython *python, ompd_addr_t object);
/* The object that a member of a frame refers to. */
ompd_addr_t object_referred_to(const struct cpython *python, ompd_addr_t frame, int64_t member);
/* Whether its type has exactly this name, such as "_thread.RLock". */
bool object_is_a(const struct cpython *python, ompd_addr_t object, const char *type_name);

/* A string, in UTF-8. */
const char *object_text(const struct cpython *python, struct arena *arena, ompd_addr_t string);
/* The contents of a bytes object, which the caller frees. */
uint8_t *object_bytes(const struct cpython *python, ompd_addr_t bytes, size_t *size);

struct dict_entry {
    uint64_t hash; /* not kept where all keys are strings.  That of a thread's ident is the ident */
    ompd_addr_t key;
    ompd_addr_t value; /* 0 if it has been deleted */
};

struct dict {
    ompd_addr_t entries;
    ompd_addr_t values; /* where instances share their keys */
    uint64_t count;
    bool has_hashes;
};

struct dict dict_open(const struct cpython *python, ompd_addr_t object);
struct dict_entry dict_entry(const struct cpython *python, const struct dict *dict, uint64_t index);
/* The value of an ASCII key. */
ompd_addr_t dict_find(const struct cpython *python, ompd_addr_t object, const char *key);
/* An attribute that a module or an instance holds itself. */
ompd_addr_t object_attribute(const struct cpython *python, ompd_addr_t object, const char *name);

#endif
