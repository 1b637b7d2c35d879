/* Follows one function from its entry along every edge, until the states settle.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FLOW_WALK_H
#define INSPECT_FLOW_WALK_H

#include "parts.h"
#include "state.h"
#include "step.h"

struct walk_options {
    /* The kinds of lock, a bit each, that a callee may release for its caller.  NULL for none. */
    unsigned (*releases)(struct flow *flow, const struct part *caller, const struct callee *callee);
    bool follows_tail_calls;
};

/* NULL if some edge may have been missed, so that nothing can be said of the function: a jump or an
   instruction is not understood, or a limit is met. */
struct walk *walk_function(struct flow *flow, const struct part *head, struct walk_options options);
void walk_free(struct walk *walk);

/* The state before the instruction at `pc`, or with `is_return`, during the call that returns
   there: a lock is not held during the call that takes or releases it.  False if no path leads
   there. */
bool walk_state_at(struct walk *walk, uint64_t pc, bool is_return, struct state *state);
/* What the call or tail call that ends at `end` goes to; NULL if that is not known. */
const struct callee *walk_callee(const struct walk *walk, uint64_t end);
/* Where that call starts, or 0. */
uint64_t walk_call_start(const struct walk *walk, uint64_t end);
/* The calls that a held lock's `sites` stand for. */
struct flow_sites walk_sites(const struct walk *walk, uint64_t sites);
/* The kinds of lock, a bit each, that it may release without having taken them. */
unsigned walk_unmatched(const struct walk *walk);
/* Those, and the kinds that it may release at another address than it took. */
unsigned walk_unpaired(const struct walk *walk);

#endif
