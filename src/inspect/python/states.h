/* The thread states of all interpreters, and the threads that they belong to.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_PYTHON_STATES_H
#define INSPECT_PYTHON_STATES_H

#include "inspect/snapshot/snapshot.h"
#include "interpreter.h"

enum { MAX_INTERPRETERS = 1024 };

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
    /* A state names the thread that made it, but another may be running it.  That is to be expected
       of a sub-interpreter's before 3.13, and where one thread has made several. */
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

/* The address of an interpreter's GIL, which others may share. */
ompd_addr_t states_gil(const struct cpython *python, ompd_addr_t interpreter);

/* 0 before Python has started, and after it has ended. */
ompd_addr_t states_main_interpreter(const struct cpython *python);

#endif
