/* The thread states of all interpreters, and the threads that they belong to.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_PYTHON_STATES_H
#define INSPECT_PYTHON_STATES_H

#include "inspect/snapshot/snapshot.h"
#include "interpreter.h"

struct copied_frame {
    struct python_frame frame;
    ompd_addr_t address;
    /* An address on the C stack, within the call of the evaluator that runs it; 0 if not known. */
    ompd_addr_t anchor;
};

struct python_state {
    ompd_addr_t address;
    ompd_addr_t gil;
    uint64_t ident;
    struct seen_thread *thread; /* NULL if it has ended, or is not known */
    bool in_main_interpreter;
    /* Before 3.13, a sub-interpreter's state names the thread that made it, though any may run it.
     */
    bool may_be_borrowed;

    VECTOR(struct copied_frame) frames; /* innermost first */
    bool frames_cut;
};

/* The newest interpreter's come first. */
typedef VECTOR(struct python_state) python_states_t;

/* False if the lists are not as the layout says.  Those listed so far are sound. */
bool states_list(const struct cpython *python, const struct snapshot *snapshot,
                 python_states_t *states);
void states_clear(python_states_t *states);

/* The thread to which threading.get_ident() gives `ident`, or NULL. */
struct seen_thread *states_thread(const python_states_t *states, uint64_t ident);

/* 0 before Python has started, and after it has ended. */
ompd_addr_t states_main_interpreter(const struct cpython *python);

#endif
