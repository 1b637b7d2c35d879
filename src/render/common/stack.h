/* A thread's stack as its programmer thinks of it: continued into the thread that started its
   region, and without the insides of libgomp, MPI and the system's libraries.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_COMMON_STACK_H
#define RENDER_COMMON_STACK_H

#include "group.h"

#define STACK_MEMO_SIZE 256

struct row {
    const struct report_frame *frame;
    const struct report_thread *thread; /* on whose stack it is */
    likeness_t likeness;
    uint32_t line;
    bool is_system; /* in the C library, or in a language's */
};

/* Zero it to begin; it may be filled many times. */
struct stack {
    struct row *rows; /* innermost first */
    size_t count;
    size_t capacity;
    bool cut;
    /* Thousands of threads share a few frames. */
    struct row memo[STACK_MEMO_SIZE];
};

/* `everything` hides no frame.  False if memory ran out. */
bool stack_fill(struct stack *stack, const struct report *process,
                const struct report_thread *thread, bool everything);
void stack_release(struct stack *stack);

/* The system library's function that `thread` is in, or NULL. */
const char *stack_library_call(const struct stack *stack, const struct report_thread *thread);

/* A path without its directories. */
const char *base_name(const char *path);
/* False if either is NULL. */
bool same_text(const char *a, const char *b);

#endif
