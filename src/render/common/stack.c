/* SPDX-License-Identifier: MIT */
#include "stack.h"

#include <stdlib.h>
#include <string.h>

/* The bits of an address that do not depend on where its file was loaded. */
#define PAGE_OFFSET_MASK 0xfffu

struct walk {
    struct stack *stack;
    const struct report *report;
    const struct report_thread *thread;
    report_index_t region; /* the innermost one whose start has not been passed */
    size_t first;          /* the thread's own frames before this one are MPI's */
    bool everything;
    bool crashed;
    bool past_python; /* a Python frame has been added */
};

static bool is_system(const struct row *row)
{
    return row->frame->origin == ORIGIN_SYSTEM && !row->frame->is_signal_frame;
}

static struct row describe(struct stack *stack, const struct report_frame *frame)
{
    struct row *memo = &stack->memo[hash_number(0, (uintptr_t)frame) % STACK_MEMO_SIZE];
    if (memo->frame != frame) {
        uint64_t signature = hash_place(0, frame);
        if (!frame->file && frame->module)
            signature = hash_text(signature, path_base(frame->module));
        if (!frame->function)
            signature = hash_number(signature, frame->pc & PAGE_OFFSET_MASK);
        if (frame->is_signal_frame)
            signature = hash_number(signature, (uint64_t)frame->signal);
        *memo = (struct row){.frame = frame, .signature = signature};
    }
    return *memo;
}

/* GCC gives the call that starts a region the line of the statement before the directive. */
static uint32_t line_of(struct walk *walk, const struct report_thread *thread, size_t index)
{
    const struct report_frame *frame = thread->frames.items[index];
    const char *function = frame_function(frame);
    while (walk->region >= 0) {
        const struct report_region *region = &walk->report->regions.items[walk->region];
        bool placed = region->start_frame >= 0;
        if (placed && (region->primary != thread->lwp || (size_t)region->start_frame > index))
            break;
        walk->region = region->parent;
        if ((size_t)region->start_frame == index && region->line
            && same_text(region->file, frame->file) && same_text(region->function, function))
            return region->line;
    }
    return frame->line;
}

/* A frame that should not replace the call that a thread is in. */
static bool says_nothing(const struct report_frame *frame)
{
    return !frame->function || same_text(frame->function, "start_thread")
           || same_text(frame->function, "clone3") || same_text(frame->function, "clone");
}

/* Whether Python's frames, or a wait for the GIL, say all that this native one does. */
static bool is_replaced(const struct report_thread *thread, const struct report_frame *frame)
{
    return (thread->python_frames.count || thread_waits(thread, WAIT_GIL))
           && frame_serves_python(frame);
}

/* How Python has the C library carry out such a wait is no news. */
static bool waits_in_python(const struct report_thread *thread)
{
    return thread_waits(thread, WAIT_GIL) || thread_waits(thread, WAIT_PYTHON_LOCK)
           || thread_waits(thread, WAIT_PYTHON_RLOCK);
}

static void visit_python(const struct report_thread *thread, const struct python_frame *frame,
                         void *data)
{
    struct walk *walk = data;
    struct row row = describe(walk->stack, &frame->place);
    row.thread = thread;
    row.line = frame->place.line;
    row.code = python_code_of(frame->place.file);
    walk->past_python = true;
    walk->stack->cut = thread->python_frames_cut;
    VECTOR_ADD(*walk->stack, row);
}

/* A wait for a lock that the library took by itself is explained by how the library came to it,
   and a handler's by what the signal interrupted. */
static bool library_frames_explain(const struct report_thread *thread)
{
    return thread->blocked
           && (thread_waits(thread, WAIT_ALLOCATOR) || thread_waits(thread, WAIT_SYSTEM_LOCK)
               || thread_waits(thread, WAIT_LOADER) || thread_waits_for_lock_in_handler(thread));
}

static void visit(const struct report_thread *thread, size_t index, void *data)
{
    struct walk *walk = data;
    struct stack *stack = walk->stack;
    const struct report_frame *frame = thread->frames.items[index];
    bool own = thread == walk->thread;
    /* How a crash came about inside a library is evidence. */
    bool at_fault = walk->crashed && own;

    stack->cut = thread->frames_cut || thread->python_frames_cut;
    bool is_interrupted = index > 0 && thread->frames.items[index - 1]->is_signal_frame;
    if (!walk->everything && frame->runtime && !(at_fault && index == 0) && !is_interrupted
        && !frame->is_signal_frame)
        return;
    if (!walk->everything && !at_fault && own && index < walk->first)
        return;
    if (!walk->everything && !(at_fault && !walk->past_python) && is_replaced(thread, frame))
        return;
    struct row row = describe(stack, frame);
    row.thread = thread;
    row.line = line_of(walk, thread, index);
    if (!walk->everything && own && !stack->count && is_system(&row) && waits_in_python(thread))
        return;
    /* Of a chain of calls within the system's libraries, only the first is the program's. */
    if (!walk->everything && !at_fault && is_system(&row) && stack->count > 0) {
        const struct row *last = &stack->items[stack->count - 1];
        if (stack->count == 1 && is_system(last) && says_nothing(frame))
            return;
        bool is_kept = own && last->frame->function && library_frames_explain(thread);
        stack->count -= is_system(last) && last->thread == thread && !is_kept;
    }
    VECTOR_ADD(*stack, row);
}

/* What lies within an MPI call changes from moment to moment, as the library polls.  It is shown
   only from where MPI has called the program back. */
static size_t first_outside_mpi(const struct report_thread *thread)
{
    size_t call = frames_mpi_index(thread);
    return call == thread->frames.count || frames_mpi_calls_back(thread) ? 0 : call;
}

/* Drops what comes before main, or before a thread's own function. */
static void drop_start_up(struct stack *stack)
{
    size_t count = stack->count;
    if (count > 1 && !stack->cut && is_system(&stack->items[count - 2])) {
        const struct row *entry = &stack->items[count - 1];
        count -= same_text(entry->frame->function, "_start") || !entry->frame->function;
    }
    while (count > 0 && is_system(&stack->items[count - 1]))
        count--;
    if (count > 0)
        stack->count = count;
    if (count == 0 || stack->items[count - 1].code != PYTHON_NONE
        || !same_text(stack->items[count - 1].frame->function, "main"))
        return;
    stack->cut = false;
    /* gfortran writes a main of its own, which only calls the main program. */
    const struct row *last = &stack->items[count - 1];
    if (count > 1 && file_is_fortran(last->frame->file) && last[-1].thread == last->thread
        && !last[-1].frame->owner && same_text(last[-1].frame->file, last->frame->file))
        stack->count--;
}

void stack_fill(struct stack *stack, const struct report *report,
                const struct report_thread *thread, bool everything)
{
    struct walk walk = {.stack = stack,
                        .report = report,
                        .thread = thread,
                        .region = thread->region,
                        .first = first_outside_mpi(thread),
                        .everything = everything,
                        .crashed = thread_crashed(report, thread)};
    stack->count = 0;
    stack->cut = false;
    python_walk(report, thread, visit, visit_python, &walk);
    if (!everything)
        drop_start_up(stack);
}

void stack_release(struct stack *stack)
{
    free(stack->items);
}

const char *stack_library_call(const struct stack *stack, const struct report_thread *thread)
{
    const char *function = NULL;
    for (size_t i = 0; i < stack->count; i++) {
        if (!is_system(&stack->items[i]) || stack->items[i].thread != thread)
            break;
        function = stack->items[i].frame->function;
    }
    return function;
}
