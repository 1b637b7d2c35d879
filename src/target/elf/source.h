/* From an instruction to its functions, scopes and source lines.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_SOURCE_H
#define TARGET_ELF_SOURCE_H

#include "debug.h"
#include "dies.h"
#include "host/host.h"

/* The function that holds an instruction, then the blocks and inlined calls within it. */
struct source_scopes {
    Dwarf_Die unit;
    size_t count;
    Dwarf_Die items[DEBUG_DEPTH_LIMIT];
};

/* False if no unit covers `address`; one that does may still have no function there. */
bool source_scopes(struct binary *binary, uint64_t address, struct source_scopes *scopes);

/* As the host's get_location.  The strings last until the next call. */
bool source_locate(struct binary *binary, uint64_t address, size_t depth,
                   inspect_location_t *location);

#endif
