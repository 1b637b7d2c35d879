/* Sizes and member offsets of the types in a binary's debug information.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_TYPES_H
#define TARGET_ELF_TYPES_H

#include "binary.h"

/* As gompd_tool_callbacks_t's get_type_size and get_member. */
bool types_size(struct binary *binary, const char *type, uint64_t *size);
bool types_member(struct binary *binary, const char *type, const char *member, uint64_t *offset,
                  uint64_t *size);

/* Where a member or base class lies in its parent.  False for a bit field, a static member and a
   virtual base. */
bool member_place(Dwarf_Die *member, Dwarf_Die *type, uint64_t *offset, uint64_t *size);

#endif
