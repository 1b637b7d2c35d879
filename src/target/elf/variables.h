/* From an address to the variable there, as the source spells it: "cells[1].lock".  The caller
   frees the name; NULL means that none is known.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_VARIABLES_H
#define TARGET_ELF_VARIABLES_H

#include "expression.h"
#include "module.h"

char *variables_name_static(struct module *module, uint64_t address);

/* Among the variables in scope in `frame`, which is at `pc`. */
char *variables_name_local(struct module *module, uint64_t pc, const struct frame_context *frame,
                           uint64_t address);

void static_index_free(struct static_index *index);

#endif
