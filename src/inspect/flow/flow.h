/* What the machine code of a thread's frames proves, on x86-64 and aarch64.  It needs no symbols or
   debug information, and reads only code, tables, import slots and stacks, so it serves after a
   stop has ended.  A frame is a machine frame, by its index for the host's get_frame.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FLOW_FLOW_H
#define INSPECT_FLOW_FLOW_H

#include "inspect/snapshot/session.h"

/* For one look; it keeps what it works out.  Opening costs nothing: Capstone is loaded by the first
   question.  On another architecture, or without Capstone, every question gets "not known". */
struct flow *flow_open(const struct session *session);
void flow_close(struct flow *flow);
/* A sentence with a remedy, if a question went unanswered for want of Capstone; else NULL. */
const char *flow_complaint(const struct flow *flow);
/* Adds that to the report's warnings, unless it is there. */
void flow_warn(const struct flow *flow, struct report *report);

/* The entry of the function that holds the instruction at `pc`, also from its .cold part; or 0. */
ompd_addr_t flow_function_entry(struct flow *flow, ompd_addr_t pc);

struct flow_callee {
    ompd_addr_t entry; /* past the PLT; 0 for an import that is not bound */
    const char *name;  /* as it is imported, or else its symbol's, or NULL.  It lasts until close */
};

/* What the call before `return_address` went to.  False for a call through a variable. */
bool flow_callee(struct flow *flow, ompd_addr_t return_address, struct flow_callee *callee);

/* The constant that the call before `return_address` passes, on every path, in the register of
   argument `index`, which counts from 0. */
bool flow_constant_argument(struct flow *flow, ompd_addr_t return_address, size_t index,
                            uint64_t *value);

enum { FLOW_ARGUMENT_COUNT = 14 };

struct flow_argument {
    /* How many of the low bytes of `value` are known: 0, 4 or 8.  A pointer needs 8.  An int needs
       4 and a cast, since its upper half may hold anything. */
    unsigned size;
    uint64_t value;
};

/* The integer and pointer arguments that a frame's function had on entry, in the order of its
   prototype, whether they came in registers or on the stack.  One is known if it survives, on every
   path to where the frame now is, in a saved register or in a stack slot whose address is not
   taken.

   `entry` is 0 for the frame's own function.  Or it is a function that the frame's caller is known
   to have called, and that may have reached this one by tail calls: the arguments are then those of
   `entry`.  False if the code cannot be followed from there to the frame; none is known then. */
bool flow_arguments(struct flow *flow, gompd_lwp_t lwp, uint64_t index, ompd_addr_t entry,
                    struct flow_argument arguments[FLOW_ARGUMENT_COUNT]);

enum flow_lock_kind {
    FLOW_CRITICAL, /* the unnamed section */
    FLOW_NAMED_CRITICAL,
    FLOW_ATOMIC,
    FLOW_LOCK,
    FLOW_NEST_LOCK,
    FLOW_FORTRAN_NEST_LOCK, /* whose variable only points to the lock */
    /* A static's initializer.  It is taken only if the call says so, which is not followed; but no
       call says otherwise while other threads still wait for the guard. */
    FLOW_GUARD,
    FLOW_LOCK_KIND_COUNT
};

enum { FLOW_MAX_LOCKS = 8 };

/* Return addresses, which last until close. */
struct flow_sites {
    ompd_addr_t *items;
    size_t count;
};

struct flow_lock {
    enum flow_lock_kind kind;
    ompd_addr_t address; /* the call's argument; 0 if it has none, or if that is lost */
    /* The call is one of these: the compiler may have copied it.  None if there are too many. */
    struct flow_sites sites;
    ompd_addr_t callee; /* the function that was called, which tells the runtime; or 0 */
};

/* The locks that a frame's function has taken on every path to where it is, and that neither it nor
   the functions it has called show any sign of having released.  Gives their number, outermost
   first.  A critical section is then held.  A lock may have been unset by any other code. */
size_t flow_locks(struct flow *flow, gompd_lwp_t lwp, uint64_t index,
                  struct flow_lock locks[FLOW_MAX_LOCKS]);
/* Whether no such other code is loaded: each omp_unset_lock releases what the same call of its own
   function has set.  This reads all the code of each file that calls it. */
bool flow_unsets_are_paired(struct flow *flow);

#endif
