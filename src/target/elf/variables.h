/* From an address to the variable there, as the source spells it: "cells[1].lock".  The caller
   frees the name; NULL means that none is known.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_VARIABLES_H
#define TARGET_ELF_VARIABLES_H

#include "binary.h"
#include "expression.h"

char *variables_name_static(struct binary *binary, uint64_t address);

/* Among the variables in scope in `frame`, which is at `pc`.  Only `address` is the target's. */
char *variables_name_local(struct binary *binary, uint64_t pc, const struct frame_context *frame,
                           uint64_t address);

struct variable {
    Dwarf_Die die;
    uint64_t location; /* its address in the target */
    bool is_value;     /* or its value, as that of one in a register */
};

/* Gives false to end the visits, and then so does the function that makes them. */
typedef bool (*variable_visitor_t)(const struct variable *variable, void *data);

bool variables_each_static(struct binary *binary, uint64_t bias, variable_visitor_t visit,
                           void *data);
bool variables_each_local(struct binary *binary, uint64_t pc, const struct frame_context *frame,
                          variable_visitor_t visit, void *data);

bool variables_is_fortran(Dwarf_Die *die);
/* An array's bound.  False unless it is a constant. */
bool variables_read_bound(Dwarf_Die *range, unsigned name, int64_t *bound);

#endif
