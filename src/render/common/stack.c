/* SPDX-License-Identifier: MIT */
#include "stack.h"

#include <stdlib.h>
#include <string.h>

#include "report/mpi_call.h"

/* The bits of an address that do not depend on where its file was loaded. */
#define PAGE_OFFSET_MASK 0xfffu

struct walk {
    struct stack *stack;
    const struct report *process;
    const struct report_thread *thread;
    report_index_t region; /* the innermost one whose start has not been passed */
    size_t first;          /* the thread's own frames before this one are MPI's */
    bool everything;
    bool crashed;
    bool failed;
};

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

static bool is_system(const struct report_frame *frame)
{
    static const char *const libraries[] = {
        "libc.",    "libc-2.", "libpthread", "libm.",       "libm-2.", "librt.",     "ld-linux",
        "ld-musl-", "ld64.",   "libgcc_s.",  "libgfortran", "[vdso",   "linux-vdso", "libstdc++",
    };
    if (!frame->module)
        return false;
    const char *name = base_name(frame->module);
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (strncmp(name, libraries[i], strlen(libraries[i])) == 0)
            return true;
    return false;
}

static struct row describe(struct stack *stack, const struct report_frame *frame)
{
    struct row *memo = &stack->memo[like_number(0, (uintptr_t)frame) % STACK_MEMO_SIZE];
    if (memo->frame != frame) {
        likeness_t likeness = like_place(0, frame);
        if (!frame->file && frame->module)
            likeness = like_text(likeness, base_name(frame->module));
        if (!frame->function)
            likeness = like_number(likeness, frame->pc & PAGE_OFFSET_MASK);
        *memo = (struct row){.frame = frame, .likeness = likeness, .is_system = is_system(frame)};
    }
    return *memo;
}

/* GCC gives the call that starts a region the line of the statement before the directive. */
static uint32_t line_of(struct walk *walk, const struct report_thread *thread, size_t index)
{
    const struct report_frame *frame = thread->frames[index];
    const char *function = frame->owner ? frame->owner : frame->function;
    while (walk->region >= 0) {
        const struct report_region *region = &walk->process->regions[walk->region];
        bool placed = region->start_frame >= 0;
        if (placed && (region->primary != thread->lwp || (size_t)region->start_frame > index))
            break;
        walk->region = region->parent < walk->region ? region->parent : REPORT_NONE;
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

static int visit(const struct report_thread *thread, size_t index, void *data)
{
    struct walk *walk = data;
    struct stack *stack = walk->stack;
    const struct report_frame *frame = thread->frames[index];
    bool own = thread == walk->thread;
    /* How a crash came about inside a library is evidence. */
    bool at_fault = walk->crashed && own;

    stack->cut = thread->frames_cut;
    if (!walk->everything && frame->runtime && !(at_fault && index == 0))
        return 0;
    if (!walk->everything && !at_fault && own && index < walk->first)
        return 0;
    struct row row = describe(stack, frame);
    row.thread = thread;
    row.line = line_of(walk, thread, index);
    /* Of a chain of calls within the system's libraries, only the first is the program's. */
    if (!walk->everything && !at_fault && row.is_system && stack->count > 0) {
        const struct row *last = &stack->rows[stack->count - 1];
        if (stack->count == 1 && last->is_system && says_nothing(frame))
            return 0;
        stack->count -= last->is_system && last->thread == thread;
    }
    struct row *slot = vector_add(&stack->rows, &stack->count, &stack->capacity, sizeof row);
    if (slot)
        *slot = row;
    walk->failed = !slot;
    return walk->failed;
}

/* What lies within an MPI call changes from moment to moment, as the library polls.  It is shown
   only from where MPI has called the program back. */
static size_t first_outside_mpi(const struct report_thread *thread)
{
    size_t call = mpi_call_frame(thread);
    if (call == thread->frame_count)
        return 0;
    if (call + 1 < thread->frame_count) {
        const struct report_frame *caller = thread->frames[call + 1];
        bool linked_in = same_text(thread->frames[call]->module, caller->module);
        for (size_t i = 0; i < call && !linked_in; i++)
            if (same_text(thread->frames[i]->module, caller->module))
                return 0;
    }
    return call;
}

static bool is_fortran(const char *file)
{
    const char *dot = file ? strrchr(file, '.') : NULL;
    return dot && (dot[1] == 'f' || dot[1] == 'F');
}

/* Drops what comes before main, or before a thread's own function. */
static void drop_start_up(struct stack *stack)
{
    size_t count = stack->count;
    if (count > 1 && !stack->cut && stack->rows[count - 2].is_system) {
        const struct row *entry = &stack->rows[count - 1];
        count -= same_text(entry->frame->function, "_start") || !entry->frame->function;
    }
    while (count > 0 && stack->rows[count - 1].is_system)
        count--;
    if (count > 0)
        stack->count = count;
    if (count == 0 || !same_text(stack->rows[count - 1].frame->function, "main"))
        return;
    stack->cut = false;
    /* gfortran writes a main of its own, which only calls the main program. */
    const struct row *last = &stack->rows[count - 1];
    if (count > 1 && is_fortran(last->frame->file) && last[-1].thread == last->thread
        && !last[-1].frame->owner && same_text(last[-1].frame->file, last->frame->file))
        stack->count--;
}

bool stack_fill(struct stack *stack, const struct report *process,
                const struct report_thread *thread, bool everything)
{
    struct walk walk = {.stack = stack,
                        .process = process,
                        .thread = thread,
                        .region = thread->region,
                        .first = first_outside_mpi(thread),
                        .everything = everything,
                        .crashed = process->signal && process->signal_thread == thread->lwp};
    stack->count = 0;
    stack->cut = false;
    report_walk_stack(process, thread, visit, &walk);
    if (!everything)
        drop_start_up(stack);
    return !walk.failed;
}

void stack_release(struct stack *stack)
{
    free(stack->rows);
}

const char *stack_library_call(const struct stack *stack, const struct report_thread *thread)
{
    const char *function = NULL;
    for (size_t i = 0; i < stack->count; i++) {
        if (!stack->rows[i].is_system || stack->rows[i].thread != thread)
            break;
        function = stack->rows[i].frame->function;
    }
    return function;
}
