/* The syntax goes straight to the stream, and whatever a label says goes through the page.
   SPDX-License-Identifier: MIT */
#include "dot.h"

#include <inttypes.h>
#include <stdlib.h>

#include "render/common/describe.h"

/* Graphviz takes minutes over a few thousand nodes, and nobody could read them. */
#define MAX_THREAD_GROUPS 16
#define MAX_TASK_GROUPS 12
#define MAX_SINGLE_TASKS 40
#define MAX_SIBLING_REGIONS 6
#define MAX_REGIONS 32
#define MAX_LEVELS 256
#define MAX_ROWS 3

#define BLOCKED_FILL "#fde3c8"
#define ACTIVE_FILL "#d9f0d3"
#define IDLE_FILL "#eeeeee"
#define TASK_FILL "#dce9f7"
#define FAULT_FILL "#f8c4c4"
#define WAIT_COLOR "#b2182b"

typedef uint32_t node_t; /* 0 for none */

struct picture {
    struct page *page;
    FILE *stream;
    struct outline *outline;
    const struct report *process;
    size_t number;
    node_t nodes;
    size_t regions;
    node_t *thread_nodes; /* by index */
    node_t *task_nodes;
    node_t *missing_nodes;  /* by region */
    struct numbers samples; /* the threads that stand for the nodes */
    struct fold edges;
    struct fold locks;
};

void dot_begin(FILE *stream)
{
    fputs("digraph ompstack {\n"
          "graph [rankdir=LR, fontname=\"Helvetica\", fontsize=12, labelloc=t, labeljust=l];\n"
          "node [shape=box, style=\"rounded,filled\", fontname=\"Helvetica\", fontsize=11];\n"
          "edge [fontname=\"Helvetica\", fontsize=10];\n",
          stream);
}

void dot_caption(struct page *page, const struct report *process)
{
    page_wrap(page, 2);
    phrase_process(page, process);
    page_end(page);
    page_wrap(page, 2);
    phrase_verdict(page, process->verdict);
    if (process->summary) {
        page_add(page, ": ");
        phrase_sentence(page, process->summary);
    }
    page_end(page);
    if (process->thread_count == 0 && process->warnings.count > 0)
        page_paragraph(page, 2, process->warnings.items[0]);
    else if (!process->complete)
        page_paragraph(page, 0, "This report is partial.");
}

/* The label follows, and then close_node. */
static node_t open_node(struct picture *picture, const char *fill, const char *attributes)
{
    fprintf(picture->stream, "n%zu_%" PRIu32 " [fillcolor=\"%s\", %slabel=\"", picture->number,
            ++picture->nodes, fill, attributes);
    page_wrap(picture->page, 2);
    return picture->nodes;
}

static void close_node(struct picture *picture)
{
    page_flush(picture->page);
    if (picture->page->column > 0)
        page_end(picture->page);
    fputs("\"];\n", picture->stream);
}

static void add_edge(struct picture *picture, node_t from, node_t to, const char *color,
                     const char *label)
{
    if (!from || !to)
        return;
    const struct group *edge = fold_add(&picture->edges, (uint64_t)from << 32 | to, 0);
    picture->page->failed |= !edge;
    if (!edge || edge->members.count > 1)
        return;
    fprintf(picture->stream, "n%zu_%" PRIu32 " -> n%zu_%" PRIu32 " [color=\"%s\", label=\"",
            picture->number, from, picture->number, to, color);
    page_add(picture->page, "%s", label);
    close_node(picture);
}

static void add_omitted(struct picture *picture, size_t count, const char *noun)
{
    if (count == 0)
        return;
    open_node(picture, IDLE_FILL, "shape=plaintext, ");
    page_count(picture->page, count, noun);
    close_node(picture);
}

static void add_thread_group(struct picture *picture, const struct section *section,
                             const struct group *threads)
{
    struct page *page = picture->page;
    const struct report *process = picture->process;
    const struct report_thread *thread = outline_sample(picture->outline, threads);
    struct stack *stack = &picture->outline->stack;
    page->failed |= !stack_fill(stack, process, thread, page->options->runtime_frames);

    bool crashed = process->signal && process->signal_thread == thread->lwp;
    const char *fill = crashed ? FAULT_FILL : thread->wait ? BLOCKED_FILL : ACTIVE_FILL;
    node_t node = open_node(picture, fill, "");
    phrase_threads(page, process, section, &threads->members);
    page_end(page);
    page_wrap(page, 2);
    phrase_activity(page, process, thread, stack);
    page_end(page);
    for (size_t i = 0; i < stack->count && i < MAX_ROWS && stack->rows[i].thread == thread; i++) {
        page_start(page, 4);
        phrase_function(page, stack->rows[i].frame);
        page_add(page, "  ");
        phrase_location(page, &stack->rows[i]);
        page_end(page);
    }
    close_node(picture);

    for (size_t i = 0; i < threads->members.count; i++)
        picture->thread_nodes[threads->members.items[i]] = node;
    page->failed |= !numbers_append(&picture->samples, thread - process->threads);
}

static void add_task_node(struct picture *picture, const int64_t *tasks, size_t count)
{
    const struct report_task *task = &picture->process->tasks[tasks[0]];
    const char *fill = task->state == TASK_DETACHED ? BLOCKED_FILL : TASK_FILL;
    node_t node = open_node(picture, fill, "shape=note, style=filled, ");
    phrase_tasks(picture->page, task, count);
    close_node(picture);
    for (size_t i = 0; i < count; i++)
        picture->task_nodes[tasks[i]] = node;
}

/* A few tasks are drawn one by one if there are dependences to show between them. */
static void add_tasks(struct picture *picture, struct fold *tasks)
{
    size_t total = fold_members_from(tasks, 0);
    bool singly = picture->process->dependence_count > 0
                  && page_limit(picture->page, total, MAX_SINGLE_TASKS) == total;
    size_t shown = singly ? tasks->count : page_limit(picture->page, tasks->count, MAX_TASK_GROUPS);
    fold_choose(tasks, shown);
    for (size_t i = 0; i < shown; i++) {
        const struct numbers *like = &tasks->items[i]->members;
        size_t each = singly ? 1 : like->count;
        for (size_t j = 0; j < like->count; j += each)
            add_task_node(picture, &like->items[j], each);
    }
    add_omitted(picture, fold_members_from(tasks, shown), "more task");
}

static void add_missing(struct picture *picture, const struct report_region *region)
{
    size_t present = 0;
    while (present < region->members.count && region->members.items[present])
        present++;
    if (present == region->members.count)
        return;
    picture->missing_nodes[region - picture->process->regions] = open_node(
        picture, region->in_transition ? IDLE_FILL : FAULT_FILL, "style=\"dashed,filled\", ");
    phrase_missing(picture->page, picture->process, region, 0);
    close_node(picture);
}

static void add_contents(struct picture *picture, struct section *section)
{
    size_t shown = page_limit(picture->page, section->threads.count, MAX_THREAD_GROUPS);
    fold_choose(&section->threads, shown);
    for (size_t i = 0; i < shown; i++)
        add_thread_group(picture, section, section->threads.items[i]);
    add_omitted(picture, fold_members_from(&section->threads, shown), "more thread");
    if (section->region)
        add_missing(picture, section->region);
    add_tasks(picture, &section->tasks);
}

static void open_cluster(struct picture *picture)
{
    fprintf(picture->stream, "subgraph cluster_%zu_%" PRIu32 " {\ncolor=gray50; label=\"",
            picture->number, ++picture->nodes);
    page_wrap(picture->page, 2);
}

static void close_label(struct picture *picture)
{
    page_end(picture->page);
    fputs("\";\n", picture->stream);
}

static void add_regions(struct picture *picture, struct section *parent, size_t depth)
{
    struct page *page = picture->page;
    size_t shown = page_limit(page, parent->regions.count, MAX_SIBLING_REGIONS);
    if (depth >= MAX_LEVELS || (picture->regions >= MAX_REGIONS && !page->options->full))
        shown = 0;
    fold_choose(&parent->regions, shown);
    for (size_t i = 0; i < shown; i++) {
        const struct numbers *like = &parent->regions.items[i]->members;
        struct section *section = &picture->outline->regions[like->items[0]];
        picture->regions++;
        open_cluster(picture);
        phrase_region(page, picture->process, section->region);
        if (like->count > 1) {
            page_add(page, ", the first of %zu like teams", like->count);
        } else if (parent->region && section->region->primary) {
            page_add(page, ", started by ");
            phrase_thread(page, parent->region, section->region->primary);
        }
        close_label(picture);
        add_contents(picture, section);
        add_regions(picture, section, depth + 1);
        fputs("}\n", picture->stream);
    }
    add_omitted(picture, fold_members_from(&parent->regions, shown), "more region");
}

static void add_part(struct picture *picture, enum outline_part part, const char *heading)
{
    struct section *section = &picture->outline->parts[part];
    if (section->threads.count == 0 && section->tasks.count == 0)
        return;
    open_cluster(picture);
    page_add(picture->page, "%s", heading);
    close_label(picture);
    add_contents(picture, section);
    fputs("}\n", picture->stream);
}

static node_t node_of(const struct picture *picture, report_lwp_t lwp)
{
    const struct report_thread *thread = report_find_thread(picture->process, lwp);
    return thread ? picture->thread_nodes[thread - picture->process->threads] : 0;
}

static void add_lock_edges(struct picture *picture, node_t waiter, const struct report_wait *wait)
{
    struct group *lock = fold_add(&picture->locks, like_text(wait->address, wait->name), 0);
    picture->page->failed |= !lock;
    if (!lock)
        return;
    /* The first member of a lock's group is its node. */
    if (lock->members.count == 1) {
        lock->members.items[0] = open_node(picture, "white", "shape=octagon, style=filled, ");
        if (wait->name)
            page_add(picture->page, "%s", wait->name);
        else
            page_add(picture->page, "%s at 0x%" PRIx64, wait->kind, wait->address);
        close_node(picture);
    }
    node_t node = (node_t)lock->members.items[0];
    add_edge(picture, waiter, node, WAIT_COLOR, "waits for");
    add_edge(picture, node, node_of(picture, wait->holder), WAIT_COLOR, "held by");
}

static bool is_lock(const struct report_wait *wait)
{
    static const char *const kinds[] = {"lock", "nest-lock", "critical", "atomic", "mutex"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (same_text(wait->kind, kinds[i]))
            return true;
    return false;
}

static void add_wait_edges(struct picture *picture, const struct report_thread *thread)
{
    const struct report *process = picture->process;
    const struct report_wait *wait = thread->wait;
    node_t waiter = picture->thread_nodes[thread - process->threads];
    if (is_lock(wait)) {
        add_lock_edges(picture, waiter, wait);
        return;
    }
    for (size_t i = 0; i < wait->awaits.count; i++)
        add_edge(picture, waiter, node_of(picture, wait->awaits.items[i]), WAIT_COLOR, "waits for");
    if (thread->region >= 0
        && (same_text(wait->kind, "barrier") || same_text(wait->kind, "team-change")))
        add_edge(picture, waiter, picture->missing_nodes[thread->region], WAIT_COLOR, "waits for");
}

static void add_task_edges(struct picture *picture)
{
    const struct report *process = picture->process;
    const node_t *nodes = picture->task_nodes;
    for (size_t i = 0; i < process->dependence_count; i++) {
        const struct report_dependence *dependence = &process->dependences[i];
        if (dependence->task >= 0 && dependence->predecessor >= 0)
            add_edge(picture, nodes[dependence->task], nodes[dependence->predecessor], "#2166ac",
                     dependence->name ? dependence->name : "depends on");
    }
    for (size_t i = 0; i < process->task_count; i++) {
        const struct report_task *task = &process->tasks[i];
        if (task->state == TASK_RUNNING)
            add_edge(picture, node_of(picture, task->thread), nodes[i], "gray40", "runs");
        const struct report_thread *waiter =
            task->parent >= 0 ? report_find_thread(process, process->tasks[task->parent].thread)
                              : NULL;
        if (waiter && waiter->task == task->parent && waiter->wait
            && same_text(waiter->wait->kind, "taskwait"))
            add_edge(picture, node_of(picture, waiter->lwp), nodes[i], WAIT_COLOR, "waits for");
    }
}

static void draw(struct picture *picture)
{
    struct outline *outline = picture->outline;
    add_regions(picture, &outline->parts[OUTLINE_SERIAL], 0);
    add_part(picture, OUTLINE_SERIAL, "serial code");
    add_part(picture, OUTLINE_UNPLACED, "OpenMP threads in no known region");
    add_part(picture, OUTLINE_OUTSIDE, "threads outside OpenMP");
    if (outline->parts[OUTLINE_IDLE].threads.count > 0) {
        open_node(picture, IDLE_FILL, "");
        phrase_idle(picture->page, outline);
        close_node(picture);
    }
    /* Graphviz leaves out a cluster that is empty, caption and all. */
    if (picture->nodes == 0) {
        open_node(picture, IDLE_FILL, "");
        page_add(picture->page, "no thread could be read");
        close_node(picture);
    }
    for (size_t i = 0; i < picture->samples.count; i++) {
        const struct report_thread *thread = &picture->process->threads[picture->samples.items[i]];
        if (thread->wait)
            add_wait_edges(picture, thread);
    }
    add_task_edges(picture);
}

void dot_process(struct page *page, struct outline *outline, size_t number)
{
    const struct report *process = outline->process;
    struct picture picture = {
        .page = page,
        .stream = page->stream,
        .outline = outline,
        .process = process,
        .number = number,
        .thread_nodes = page_alloc(page, process->thread_count, sizeof(node_t)),
        .task_nodes = page_alloc(page, process->task_count, sizeof(node_t)),
        .missing_nodes = page_alloc(page, process->region_count, sizeof(node_t)),
    };
    if (picture.thread_nodes && picture.task_nodes && picture.missing_nodes)
        draw(&picture);
    free(picture.thread_nodes);
    free(picture.task_nodes);
    free(picture.missing_nodes);
    free(picture.samples.items);
    fold_release(&picture.edges);
    fold_release(&picture.locks);
}
