/* Which types hold a lock or lead to one, and the C++ library's containers that may lie between.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_LOCK_TYPES_H
#define TARGET_ELF_LOCK_TYPES_H

#include "debug.h"

enum shape_kind {
    SHAPE_OTHER,
    SHAPE_LOCK,
    SHAPE_STRUCT,
    SHAPE_ARRAY,
    SHAPE_POINTER,       /* to one object, or to the first of a block from malloc */
    SHAPE_OWNER,         /* a smart pointer to one object */
    SHAPE_REFERENCE,     /* or a pointer of Fortran's, which is not spelled either */
    SHAPE_VECTOR,        /* two pointers in a row, to its start and its end */
    SHAPE_FORTRAN_HANDLE /* an integer that may be the address of a nest lock */
};

/* What the search for a lock needs to know of a type. */
struct shape {
    enum shape_kind kind;
    Dwarf_Die type;  /* without typedefs and qualifiers */
    Dwarf_Die inner; /* of an array's elements, or of what a pointer leads to */
    uint64_t offset; /* of the pointer within a container */
    uint64_t size;   /* 0 if not known */
};

struct shape lock_types_shape(Dwarf_Die type, bool is_fortran);

#define HOLDS_LOCK 1u    /* within its own bytes */
#define LEADS_TO_LOCK 2u /* through no more than `hops` pointers */

/* The answers so far.  All zeroes is an empty one; clear its map. */
struct reaches {
    struct map by_type;
    unsigned depth;
};

unsigned lock_types_reach(struct reaches *known, Dwarf_Die type, bool is_fortran, unsigned hops);

/* Whether a struct has virtual functions, so that a pointer to it may lead to a larger object. */
bool lock_types_is_polymorphic(Dwarf_Die *type);
/* Whether the member is one that the program can name, or a base class. */
bool lock_types_is_open(Dwarf_Die *member);

#endif
