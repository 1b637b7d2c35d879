/* Walks debug information: its units, their entries (DIEs), and those entries' attributes.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_DIES_H
#define TARGET_ELF_DIES_H

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* Calls `visit` for each unit, with the split part in place of a skeleton. */
void dies_each_unit(Dwarf *dwarf, void (*visit)(Dwarf_Die *unit, void *data), void *data);

/* Bounds every descent into the tree of entries and every chain of types. */
enum { DEBUG_DEPTH_LIMIT = 128 };

#define EACH_CHILD(child, parent)                                                                  \
    for (int child##_status = dwarf_child(parent, &(child)); child##_status == 0;                  \
         child##_status = dwarf_siblingof(&(child), &(child)))

/* Attributes, looked up through abstract origins and specifications. */
const char *die_string(Dwarf_Die *die, unsigned name);
bool die_number(Dwarf_Die *die, unsigned name, uint64_t *value);
bool die_type(Dwarf_Die *die, Dwarf_Die *type);

#endif
