/* Finds and opens a binary's debug information, its own or in a separate file.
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

#endif
