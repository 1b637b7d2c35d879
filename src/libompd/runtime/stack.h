/* A thread's machine stack, reduced to where the program and libgomp call each other. */
#ifndef GOMPD_RUNTIME_STACK_H
#define GOMPD_RUNTIME_STACK_H

#include "code.h"

/* Where the program called into the runtime. */
struct gompd_runtime_call {
    size_t frame;          /* the calling frame; 0 if there is none, as after a body's tail call */
    ompd_addr_t call_site; /* its return address */
    ompd_addr_t cfa;       /* of the runtime's outermost frame */
    enum gompd_entry outermost; /* the outermost entry point that still has a frame */
};

/* Where libgomp called a region's or a task's body.  It is found by the call instruction, since a
   body that ends in a tail call has no frame. */
struct gompd_body {
    size_t frame; /* the caller's */
    enum gompd_entry caller;
    int pointer_register; /* where the caller still has the body's address, or GOMPD_UNKNOWN */
    ompd_addr_t caller_sp;
    ompd_addr_t caller_cfa;
    ompd_addr_t pc; /* in the outermost of the program's frames within, or 0 */
    struct gompd_runtime_call runtime_call; /* how the caller was reached */
};

struct gompd_stack {
    struct gompd_memo memo;
    ompd_addr_t last_call; /* the outermost return address in libgomp */
    size_t last_frame;     /* and the index of its frame */
    size_t calls_out;      /* libgomp's calls of the C library, and handlers that interrupted it */
    size_t depth;          /* frames that could be unwound */
    bool complete;         /* unwound to its end, and every body was recognized */
    bool in_runtime;       /* the innermost frame is the runtime's, or a system call made for it */
    struct gompd_runtime_call runtime_call; /* if so, how it was reached */
    struct gompd_body *bodies;              /* innermost first */
    size_t count;
    size_t capacity;
};

/* Unavailable if the tool gives no frames or symbols. */
ompd_rc_t gompd_stack_of(struct gompd_space *space, gompd_lwp_t lwp,
                         const struct gompd_stack **stack);

bool gompd_is_region_body(const struct gompd_stack *stack, size_t index, bool is_worker);
uint64_t gompd_count_region_bodies(const struct gompd_stack *stack, bool is_worker);

/* An address within the instruction that a frame is at. */
ompd_rc_t gompd_frame_position(struct gompd_space *space, gompd_lwp_t lwp, size_t index,
                               ompd_addr_t *pc);

/* The function that was called, or 0. */
ompd_rc_t gompd_body_function(struct gompd_space *space, gompd_lwp_t lwp,
                              const struct gompd_body *body, ompd_addr_t *function);

/* The body that a worker runs, or 0.  With `may_have_returned`, also the one that it ran last. */
ompd_rc_t gompd_worker_function(struct gompd_space *space, gompd_lwp_t lwp, bool may_have_returned,
                                ompd_addr_t *function);

/* For a worker's stack: later walks may end where this one left libgomp, which saves a debugger
   half its unwinding. */
ompd_rc_t gompd_stack_note_worker(struct gompd_space *space, const struct gompd_stack *stack);

/* The entry point that the program called there. */
ompd_rc_t gompd_runtime_call_entry(struct gompd_space *space,
                                   const struct gompd_runtime_call *runtime_call,
                                   enum gompd_entry *entry, bool *indirect);

#endif
