/* A thread's stack as its programmer thinks of it: continued into the thread that started its
   region, and without the insides of libgomp, MPI, Python and the system's libraries.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_COMMON_STACK_H
#define RENDER_COMMON_STACK_H

#include "group.h"
#include "report/python.h"
#include "util/text.h"

#define STACK_MEMO_SIZE 256

struct row {
    const struct report_frame *frame;
    const struct report_thread *thread; /* on whose stack it is */
    uint64_t signature;
    uint32_t line;
    enum python_code code;
    const struct row *folded; /* in the text, it may stand for so many of another stack's rows */
    size_t folded_count;
};

/* Zero it to begin; it may be filled many times. */
struct stack {
    struct row *items; /* innermost first */
    size_t count;
    size_t capacity;
    bool cut;
    /* Thousands of threads share a few frames. */
    struct row memo[STACK_MEMO_SIZE];
};

/* `everything` hides no frame. */
void stack_fill(struct stack *stack, const struct report *report,
                const struct report_thread *thread, bool everything);
void stack_release(struct stack *stack);

/* The system library's function that `thread` is in, or NULL. */
const char *stack_library_call(const struct stack *stack, const struct report_thread *thread);

#endif
