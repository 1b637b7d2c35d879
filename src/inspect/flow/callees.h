/* Which function a call goes to, and what calling it means.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FLOW_CALLEES_H
#define INSPECT_FLOW_CALLEES_H

#include "flow.h"
#include "image.h"

enum action {
    ACTION_NONE,
    ACTION_ACQUIRE,
    ACTION_RELEASE,
    ACTION_INITIALIZE, /* which frees a lock that is held */
    ACTION_NO_RETURN,
    ACTION_RETURN_TWICE
};

struct meaning {
    enum action action;
    enum flow_lock_kind lock; /* that it acts on */
};

struct callee {
    uint64_t entry; /* 0 for an import that is not bound */
    const char *name;
    bool is_import;
    struct meaning meaning;
};

/* For a call or jump to `address`, which may be a PLT entry.  Never NULL. */
const struct callee *callee_at(struct flow *flow, uint64_t address);
/* For one through the word at `slot`.  NULL unless that is an import's. */
const struct callee *callee_through(struct flow *flow, uint64_t slot);
/* What a reference in the code of `image` leads to; NULL if it cannot be a function. */
const struct callee *callee_of_reference(struct flow *flow, const struct image *image,
                                         const struct reference *reference);
struct meaning meaning_of(const char *name);

#endif
