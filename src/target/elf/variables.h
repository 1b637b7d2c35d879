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

#endif
