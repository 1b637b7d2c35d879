/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>

#include "render/common/describe.h"
#include "text.h"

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
    struct page *page;
    size_t indent;
    const struct stack *stack;
    const struct report_region *region;
    const struct report_thread *thread; /* of the last row drawn */
};

static void add_row(struct drawing *drawing, size_t index)
{
    struct page *page = drawing->page;
    const struct row *row = &drawing->stack->rows[index];
    const struct report_frame *frame = row->frame;
    page_start(page, drawing->indent);
    if (frame->runtime)
        page_style(page, STYLE_FAINT);
    phrase_function(page, frame);
    page_tab(page, drawing->indent + NAME_COLUMNS);
    phrase_location(page, row);
    if (frame->tail_call)
        page_add(page, "  (tail call)");
    else if (frame->inlined && index + 1 < drawing->stack->count)
        page_add(page, "  (inlined)");
    if (row->thread != drawing->thread) {
        page_add(page, "  (");
        phrase_thread(page, drawing->region, row->thread->lwp);
        page_add(page, ")");
    }
    if (frame->runtime)
        page_style(page, STYLE_PLAIN);
    page_end(page);
    drawing->thread = row->thread;
}

static void start_omission(struct drawing *drawing, size_t count)
{
    page_start(drawing->page, drawing->indent);
    page_add(drawing->page, "... ");
    page_count(drawing->page, count, "more frame");
}

static bool same_function(const struct row *a, const struct row *b)
{
    if (!a->frame->function)
        return a->frame->pc == b->frame->pc;
    return same_text(a->frame->function, b->frame->function);
}

/* How many rows from `index` on are of functions that stand just before it. */
static size_t recursion_at(const struct stack *stack, size_t index, size_t end)
{
    size_t first = index > LONGEST_CYCLE ? index - LONGEST_CYCLE : 0;
    size_t at = index;
    for (bool seen = true; seen && at < end; at += seen) {
        seen = false;
        for (size_t i = index; i-- > first && !seen;)
            seen = same_function(&stack->rows[i], &stack->rows[at]);
    }
    return at - index;
}

static void add_recursion(struct drawing *drawing, size_t first, size_t count)
{
    const struct row *rows = drawing->stack->rows;
    const struct row *named[LONGEST_CYCLE];
    size_t names = 0;
    start_omission(drawing, count);
    page_wrap(drawing->page, drawing->indent + strlen("... "));
    for (size_t i = first; i < first + count && names < LONGEST_CYCLE; i++) {
        size_t known = 0;
        while (known < names && !same_function(named[known], &rows[i]))
            known++;
        if (known < names)
            continue;
        page_add(drawing->page, names ? ", " : " of recursion in ");
        phrase_function(drawing->page, rows[i].frame);
        named[names++] = &rows[i];
    }
    page_end(drawing->page);
}

static void add_rows(struct drawing *drawing, size_t end)
{
    bool full = drawing->page->options->full;
    bool crowded = drawing->page->lines > CROWDED_LINES;
    size_t inner = crowded ? CROWDED_INNER_ROWS : MAX_INNER_ROWS;
    size_t outer = crowded ? CROWDED_OUTER_ROWS : MAX_OUTER_ROWS;
    for (size_t at = 0, drawn = 0; at < end; drawn++) {
        /* The first repeat is drawn: it shows the line of the recursive call. */
        bool repeats = !full && at > 0 && recursion_at(drawing->stack, at - 1, at) > 0;
        size_t recursion = repeats ? recursion_at(drawing->stack, at, end) : 0;
        if (recursion >= SHORTEST_OMISSION) {
            add_recursion(drawing, at, recursion);
            at += recursion;
        } else if (!full && drawn >= inner && end - at >= outer + SHORTEST_OMISSION) {
            start_omission(drawing, end - at - outer);
            page_end(drawing->page);
            at = end - outer;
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
           && stack->rows[stack->count - 1 - shared].likeness == above->rows[shared])
        shared++;
    return shared > SHORTEST_OMISSION ? shared - 1 : 0;
}

static void remember(struct page *page, const struct stack *stack, struct stack_above *above)
{
    free(above->rows);
    above->rows = page_alloc(page, stack->count, sizeof *above->rows);
    above->count = above->rows ? stack->count : 0;
    for (size_t i = 0; i < above->count; i++)
        above->rows[i] = stack->rows[stack->count - 1 - i].likeness;
}

void text_stack(struct page *page, size_t indent, const struct stack *stack,
                const struct report_thread *thread, const struct report_region *region,
                struct stack_above *above)
{
    struct drawing drawing = {page, indent, stack, region, thread};
    size_t shared = page->options->full ? 0 : count_shared(stack, above);
    add_rows(&drawing, stack->count - shared);
    if (shared > 0) {
        start_omission(&drawing, shared);
        page_add(page, " as above, up to ");
        phrase_function(page, stack->rows[stack->count - 1].frame);
        page_end(page);
    } else if (stack->cut && stack->count > 0) {
        page_paragraph(page, indent, "... the rest of the stack could not be read");
    }
    remember(page, stack, above);
}
