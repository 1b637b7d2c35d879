/* How to get from a frame to its caller's, by a binary's unwind tables.  Threads of a team share
   nearly all their return addresses, so each rule is worked out once.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_ELF_RULES_H
#define TARGET_ELF_RULES_H

#include "binary.h"
#include "expression.h"

struct register_rule {
    int slot;
    const Dwarf_Op *operations; /* NULL: saved at the CFA plus `offset` */
    size_t count;
    uint64_t offset;
};

struct frame_rule {
    Dwarf_Op *cfa;
    size_t cfa_count;
    uint64_t return_column;
    bool is_outermost;
    bool is_signal_frame;
    size_t count;
    struct register_rule *saved; /* other registers are unchanged, or lost */
};

/* NULL if no table covers `address`. */
const struct frame_rule *frame_rule_at(struct binary *binary, uint64_t address);

#endif
