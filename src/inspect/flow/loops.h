/* The loop in which some places in a function lie, and whether it works towards an end.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FLOW_LOOPS_H
#define INSPECT_FLOW_LOOPS_H

#include "flow.h"
#include "util/vector.h"

enum loop_kind {
    LOOP_NONE, /* no loop holds all the places */
    /* It tests a counter or calls something that might get work done, or it cannot be followed. */
    LOOP_MAY_ADVANCE,
    LOOP_OPEN_ENDED /* it polls, follows pointers, iterates to a tolerance, or tests nothing */
};

/* A store to a register plus a constant. */
struct loop_store {
    int base;
    uint64_t displacement;
    uint64_t size;
};

struct loop {
    enum loop_kind kind;
    /* The rest is for one that is open-ended. */
    bool has_exit;
    bool has_call;
    uint64_t written;                 /* bit N: it may change register N */
    VECTOR(struct loop_store) stores; /* the caller frees the items */
};

/* The innermost one.  Each place is the start of an instruction. */
struct loop loop_find(struct flow *flow, const ompd_addr_t *places, size_t count);

#endif
