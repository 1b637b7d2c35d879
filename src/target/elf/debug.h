/* A binary's debug information, its own or in a separate file.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_DEBUG_H
#define TARGET_ELF_DEBUG_H

#include "binary.h"

/* Where separate debug files are looked for, besides the system's places. */
struct debug_search {
    char *root;            /* the target's file system; may be NULL */
    const char *directory; /* may be NULL */
};

/* Opens those on disk.  The target knows the binary as `path`; `file` is where it was found, or
   NULL. */
void debug_find_files(struct binary *binary, const struct debug_search *search, const char *path,
                      const char *file);

/* Asks the debuginfod servers, once, for what was not on disk.  Nothing else here uses the
   network, so call this while the target runs.  False if the client library is missing. */
bool debug_fetch(struct binary *binary, const struct debug_search *search);

/* NULL if there is none. */
Dwarf *debug_dwarf(struct binary *binary);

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

#endif
