/* SPDX-License-Identifier: MIT */
#include "stack.h"

#include <stdlib.h>
#include <string.h>

#include "python.h"

#define NAME_COLUMNS 28
#define MAX_INNER_ROWS 16
#define MAX_OUTER_ROWS 6
/* Once the text is this long, stacks are cut down further. */
#define CROWDED_LINES 100
#define CROWDED_INNER_ROWS 4
#define CROWDED_OUTER_ROWS 1
#define LONGEST_CYCLE 8
#define SHORTEST_OMISSION 4

struct drawing {
    struct writer *out;
    size_t indent;
    const struct stack *stack;
    const struct report_region *region;
    const struct report_thread *thread; /* of the last row drawn */
    size_t shared;                      /* outer rows that are as above, and left out */
};

static bool is_outermost(const struct drawing *drawing, size_t index)
{
    return index + 1 == drawing->stack->count && !drawing->shared;
}

static void add_row(struct drawing *drawing, size_t index)
{
    struct writer *out = drawing->out;
    const struct row *row = &drawing->stack->items[index];
    const struct report_frame *frame = row->frame;
    writer_start(out, drawing->indent);
    if (frame->runtime)
        writer_style(out, STYLE_FAINT);
    describe_function(out, frame);
    writer_tab(out, drawing->indent + NAME_COLUMNS);
    describe_location(out, row);
    if (frame->tail_call)
        writer_add(out, "  (tail call)");
    else if (frame->inlined && !is_outermost(drawing, index))
        writer_add(out, "  (inlined)");
    if (row->thread != drawing->thread) {
        writer_add(out, "  (");
        describe_thread(out, drawing->region, row->thread->lwp);
        writer_add(out, ")");
    }
    if (frame->runtime)
        writer_style(out, STYLE_PLAIN);
    writer_end(out);
    drawing->thread = row->thread;
}

static void start_omission(struct drawing *drawing, size_t count)
{
    writer_start(drawing->out, drawing->indent);
    writer_add(drawing->out, "... ");
    writer_count(drawing->out, count, "more frame");
}

static size_t count_frames(const struct stack *stack, size_t first, size_t end)
{
    size_t count = 0;
    for (size_t i = first; i < end; i++)
        count += MAX(stack->items[i].folded_count, 1);
    return count;
}

static void add_fold(struct drawing *drawing, const struct row *fold)
{
    start_omission(drawing, fold->folded_count);
    python_describe_fold(drawing->out, fold);
    writer_end(drawing->out);
}

/* Where an omission from `first` ends: at `end`, or earlier to keep the user's own Python line. */
static size_t end_of_omission(const struct stack *stack, size_t first, size_t end)
{
    for (size_t i = 0; i < end; i++)
        if (stack->items[i].code == PYTHON_USER)
            return i >= first ? i : end;
    return end;
}

static bool same_function(const struct row *a, const struct row *b)
{
    if (!a->frame->function)
        return a->frame->pc == b->frame->pc;
    return same_text(a->frame->function, b->frame->function);
}

/* Whether `row`'s function is among the few rows before `index`. */
static bool stands_before(const struct stack *stack, size_t index, const struct row *row)
{
    for (size_t i = index - MIN(index, LONGEST_CYCLE); i < index; i++)
        if (same_function(&stack->items[i], row))
            return true;
    return false;
}

/* How many rows from `index` on are of functions that stand just before it. */
static size_t recursion_at(const struct stack *stack, size_t index, size_t end)
{
    size_t at = index;
    while (at < end && stands_before(stack, index, &stack->items[at]))
        at++;
    return at - index;
}

static void add_recursion(struct drawing *drawing, size_t first, size_t count)
{
    const struct row *rows = drawing->stack->items;
    const struct row *named[LONGEST_CYCLE];
    size_t names = 0;
    start_omission(drawing, count_frames(drawing->stack, first, first + count));
    writer_wrap(drawing->out, drawing->indent + strlen("... "));
    for (size_t i = first; i < first + count && names < LONGEST_CYCLE; i++) {
        size_t known = 0;
        while (known < names && !same_function(named[known], &rows[i]))
            known++;
        if (known < names)
            continue;
        writer_add(drawing->out, names ? ", " : " of recursion in ");
        describe_function(drawing->out, rows[i].frame);
        named[names++] = &rows[i];
    }
    writer_end(drawing->out);
}

static void add_rows(struct drawing *drawing, size_t end)
{
    bool full = drawing->out->options->full;
    bool crowded = drawing->out->lines > CROWDED_LINES;
    size_t inner = crowded ? CROWDED_INNER_ROWS : MAX_INNER_ROWS;
    size_t outer = crowded ? CROWDED_OUTER_ROWS : MAX_OUTER_ROWS;
    for (size_t at = 0, drawn = 0; at < end; drawn++) {
        /* The first repeat is drawn: it shows the line of the recursive call. */
        bool repeats = !full && at > 0 && recursion_at(drawing->stack, at - 1, at) > 0;
        size_t recursion = repeats ? recursion_at(drawing->stack, at, end) : 0;
        bool is_long = !full && drawn >= inner && end - at > outer;
        size_t resume = is_long ? end_of_omission(drawing->stack, at, end - outer) : at;
        if (recursion >= SHORTEST_OMISSION) {
            add_recursion(drawing, at, recursion);
            at += recursion;
        } else if (resume >= at + SHORTEST_OMISSION) {
            start_omission(drawing, count_frames(drawing->stack, at, resume));
            writer_end(drawing->out);
            at = resume;
        } else if (drawing->stack->items[at].folded) {
            add_fold(drawing, &drawing->stack->items[at++]);
        } else {
            add_row(drawing, at++);
        }
    }
}

/* How many outer rows were just drawn for another thread.  The first of them is not counted, so
   that the place where the stacks meet is drawn again. */
static size_t count_shared(const struct stack *stack, const struct stack_above *above)
{
    size_t shared = 0;
    while (shared < stack->count && shared < above->count
           && stack->items[stack->count - 1 - shared].signature == above->rows[shared])
        shared++;
    return shared > SHORTEST_OMISSION ? shared - 1 : 0;
}

static void remember(const struct stack *stack, struct stack_above *above)
{
    free(above->rows);
    above->rows = allocate(stack->count, sizeof *above->rows);
    above->count = stack->count;
    for (size_t i = 0; i < above->count; i++)
        above->rows[i] = stack->items[stack->count - 1 - i].signature;
}

void text_stack(struct writer *out, size_t indent, const struct stack *stack,
                const struct report_thread *thread, const struct report_region *region,
                struct stack_above *above)
{
    size_t shared = out->options->full ? 0 : count_shared(stack, above);
    struct drawing drawing = {out, indent, stack, region, thread, shared};
    struct stack folded = {0};
    if (!out->options->full && !out->options->runtime_frames) {
        python_fold(&folded, stack, stack->count - shared);
        drawing.stack = &folded;
    }
    add_rows(&drawing, drawing.stack == stack ? stack->count - shared : folded.count);
    stack_release(&folded);
    if (shared > 0) {
        start_omission(&drawing, shared);
        writer_add(out, " as above, up to ");
        describe_function(out, stack->items[stack->count - 1].frame);
        writer_end(out);
    } else if (stack->cut && stack->count > 0) {
        writer_paragraph(out, indent, "... the rest of the stack could not be read");
    }
    remember(stack, above);
}
