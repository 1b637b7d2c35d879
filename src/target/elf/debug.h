/* A module's debug information, its own or in a separate file.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_DEBUG_H
#define TARGET_ELF_DEBUG_H

#include "module.h"

/* Each gives NULL if there is none. */
Elf *debug_file(struct module *module);
Dwarf *debug_dwarf(struct module *module);

/* Asks the debuginfod servers for what is not on disk, if the search allows it.  Nothing else
   here uses the network, so call this while the target runs.  False if the client is missing. */
bool debug_fetch(struct module *module);

/* Calls `visit` for each unit, with the split part in place of a skeleton. */
void debug_each_unit(Dwarf *dwarf, void (*visit)(Dwarf_Die *unit, void *data), void *data);

/* Bounds every descent into the tree of entries and every chain of types. */
enum { DEBUG_DEPTH_LIMIT = 128 };

#define EACH_CHILD(child, parent)                                                                  \
    for (int child##_status = dwarf_child(parent, &(child)); child##_status == 0;                  \
         child##_status = dwarf_siblingof(&(child), &(child)))

/* Attributes, looked up through abstract origins and specifications. */
const char *die_string(Dwarf_Die *die, unsigned name);
bool die_number(Dwarf_Die *die, unsigned name, uint64_t *value);
bool die_type(Dwarf_Die *die, Dwarf_Die *type);

void debug_info_free(struct debug_info *debug);

#endif
