/* The syntax goes straight to the stream, and whatever a label says goes through the writer.
   SPDX-License-Identifier: MIT */
#include "dot.h"

#include <inttypes.h>
#include <stdlib.h>

#include "colors.h"
#include "render/common/describe.h"

/* Graphviz takes minutes over a few thousand nodes, and nobody could read them. */
#define MAX_THREAD_GROUPS 16
#define MAX_TASK_GROUPS 12
#define MAX_SINGLE_TASKS 40
#define MAX_SIBLING_REGIONS 6
#define MAX_REGIONS 32
#define MAX_LEVELS 256
#define MAX_ROWS 3

typedef uint32_t node_t; /* 0 for none */

struct picture {
    struct writer *out;
    FILE *stream;
    struct outline *outline;
    const struct report *report;
    size_t number;
    node_t nodes;
    size_t regions;
    node_t *thread_nodes; /* by index */
    node_t *task_nodes;
    node_t *missing_nodes; /* by region */
    numbers_t samples;     /* the threads that stand for the nodes */
    struct map edges;
    struct map locks; /* their nodes */
};

void dot_begin(FILE *stream)
{
    fputs("digraph ompstack {\n"
          "graph [rankdir=LR, fontname=\"Helvetica\", fontsize=12, labelloc=t, labeljust=l];\n"
          "node [shape=box, style=\"rounded,filled\", fontname=\"Helvetica\", fontsize=11];\n"
          "edge [fontname=\"Helvetica\", fontsize=10];\n",
          stream);
}

void dot_caption(struct writer *out, const struct report *report)
{
    writer_wrap(out, 2);
    describe_process(out, report);
    writer_end(out);
    writer_wrap(out, 2);
    describe_standing(out, report->verdict, report_waits_in_mpi(report));
    if (report->summary) {
        writer_add(out, ": ");
        describe_sentence(out, report->summary);
    }
    writer_end(out);
    if (report->threads.count == 0 && report->warnings.count > 0)
        writer_paragraph(out, 2, report->warnings.items[0]);
    else if (!report->complete)
        writer_paragraph(out, 0, "This report is partial.");
}

/* The label follows, and then close_node. */
static node_t open_node(struct picture *picture, const char *fill, const char *attributes)
{
    fprintf(picture->stream, "n%zu_%" PRIu32 " [fillcolor=\"%s\", %slabel=\"", picture->number,
            ++picture->nodes, fill, attributes);
    writer_wrap(picture->out, 2);
    return picture->nodes;
}

static void close_node(struct picture *picture)
{
    writer_flush(picture->out);
    if (picture->out->column > 0)
        writer_end(picture->out);
    fputs("\"];\n", picture->stream);
}

static void add_edge(struct picture *picture, node_t from, node_t to, const char *color,
                     const char *label)
{
    if (!from || !to || !map_add(&picture->edges, (uint64_t)from << 32 | to))
        return;

    fprintf(picture->stream, "n%zu_%" PRIu32 " -> n%zu_%" PRIu32 " [color=\"%s\", label=\"",
            picture->number, from, picture->number, to, color);
    writer_add(picture->out, "%s", label);
    close_node(picture);
}

static void add_omitted(struct picture *picture, size_t count, const char *noun)
{
    if (count == 0)
        return;
    open_node(picture, IDLE_FILL, "shape=plaintext, ");
    writer_count(picture->out, count, noun);
    close_node(picture);
}

static void add_thread_group(struct picture *picture, const struct section *section,
                             const struct group *threads)
{
    struct writer *out = picture->out;
    const struct report *report = picture->report;
    const struct report_thread *thread = outline_sample(picture->outline, threads);
    struct stack *stack = &picture->outline->stack;
    stack_fill(stack, report, thread, out->options->runtime_frames);

    bool crashed = thread_crashed(report, thread);
    const char *fill = crashed ? FAULT_FILL : thread->wait ? BLOCKED_FILL : ACTIVE_FILL;
    node_t node = open_node(picture, fill, "");
    describe_threads(out, report, section, &threads->members);
    writer_end(out);
    writer_wrap(out, 2);
    describe_activity(out, report, thread, stack);
    writer_end(out);
    for (size_t i = 0; i < stack->count && i < MAX_ROWS && stack->items[i].thread == thread; i++) {
        writer_start(out, 4);
        describe_function(out, stack->items[i].frame);
        writer_add(out, "  ");
        describe_location(out, &stack->items[i]);
        writer_end(out);
    }
    close_node(picture);

    for (size_t i = 0; i < threads->members.count; i++)
        picture->thread_nodes[threads->members.items[i]] = node;
    VECTOR_ADD(picture->samples, thread - report->threads.items);
}

static void add_task_node(struct picture *picture, const int64_t *tasks, size_t count)
{
    const struct report_task *task = &picture->report->tasks.items[tasks[0]];
    const char *fill = task->state == TASK_DETACHED ? BLOCKED_FILL : TASK_FILL;
    node_t node = open_node(picture, fill, "shape=note, style=filled, ");
    describe_tasks(picture->out, task, count);
    close_node(picture);
    for (size_t i = 0; i < count; i++)
        picture->task_nodes[tasks[i]] = node;
}

/* A few tasks are drawn one by one if there are dependences to show between them. */
static void add_tasks(struct picture *picture, struct groups *tasks)
{
    size_t total = groups_members_from(tasks, 0);
    bool singly = picture->report->dependences.count > 0
                  && writer_limit(picture->out, total, MAX_SINGLE_TASKS) == total;
    size_t shown =
        singly ? tasks->count : writer_limit(picture->out, tasks->count, MAX_TASK_GROUPS);
    groups_choose(tasks, shown);
    for (size_t i = 0; i < shown; i++) {
        const numbers_t *like = &tasks->items[i]->members;
        size_t each = singly ? 1 : like->count;
        for (size_t j = 0; j < like->count; j += each)
            add_task_node(picture, &like->items[j], each);
    }
    add_omitted(picture, groups_members_from(tasks, shown), "more task");
}

static void add_missing(struct picture *picture, const struct report_region *region)
{
    size_t present = 0;
    while (present < region->members.count && region->members.items[present])
        present++;
    if (present == region->members.count)
        return;
    picture->missing_nodes[region - picture->report->regions.items] = open_node(
        picture, region->in_transition ? IDLE_FILL : FAULT_FILL, "style=\"dashed,filled\", ");
    describe_missing(picture->out, picture->report, region, 0);
    close_node(picture);
}

static void add_contents(struct picture *picture, struct section *section)
{
    size_t shown = writer_limit(picture->out, section->threads.count, MAX_THREAD_GROUPS);
    groups_choose(&section->threads, shown);
    for (size_t i = 0; i < shown; i++)
        add_thread_group(picture, section, section->threads.items[i]);
    add_omitted(picture, groups_members_from(&section->threads, shown), "more thread");
    if (section->region)
        add_missing(picture, section->region);
    add_tasks(picture, &section->tasks);
}

static void open_cluster(struct picture *picture)
{
    fprintf(picture->stream, "subgraph cluster_%zu_%" PRIu32 " {\ncolor=gray50; label=\"",
            picture->number, ++picture->nodes);
    writer_wrap(picture->out, 2);
}

static void close_label(struct picture *picture)
{
    writer_end(picture->out);
    fputs("\";\n", picture->stream);
}

static void add_regions(struct picture *picture, struct section *parent, size_t depth)
{
    struct writer *out = picture->out;
    size_t shown = writer_limit(out, parent->regions.count, MAX_SIBLING_REGIONS);
    if (depth >= MAX_LEVELS || (picture->regions >= MAX_REGIONS && !out->options->full))
        shown = 0;
    groups_choose(&parent->regions, shown);
    for (size_t i = 0; i < shown; i++) {
        const numbers_t *like = &parent->regions.items[i]->members;
        struct section *section = &picture->outline->regions[like->items[0]];
        picture->regions++;
        open_cluster(picture);
        describe_region(out, picture->report, section->region);
        if (like->count > 1) {
            writer_add(out, ", the first of %zu similar teams", like->count);
        } else if (parent->region && section->region->primary) {
            writer_add(out, ", started by ");
            describe_thread(out, parent->region, section->region->primary);
        }
        close_label(picture);
        add_contents(picture, section);
        add_regions(picture, section, depth + 1);
        fputs("}\n", picture->stream);
    }
    add_omitted(picture, groups_members_from(&parent->regions, shown), "more region");
}

static void add_part(struct picture *picture, enum outline_part part, const char *heading)
{
    struct section *section = &picture->outline->parts[part];
    if (section->threads.count == 0 && section->tasks.count == 0)
        return;
    open_cluster(picture);
    writer_add(picture->out, "%s", heading);
    close_label(picture);
    add_contents(picture, section);
    fputs("}\n", picture->stream);
}

static node_t node_of(const struct picture *picture, report_lwp_t lwp)
{
    const struct report_thread *thread = report_find_thread(picture->report, lwp);
    return thread ? picture->thread_nodes[thread - picture->report->threads.items] : 0;
}

static void add_lock_edges(struct picture *picture, node_t waiter, const struct report_wait *wait)
{
    uint64_t lock = hash_text(wait->address, wait->name);
    if (!map_get(&picture->locks, lock)) {
        map_put_index(&picture->locks, lock,
                      open_node(picture, "white", "shape=octagon, style=filled, "));
        if (wait->name)
            writer_add(picture->out, "%s", wait->name);
        else
            writer_add(picture->out, "%s at 0x%" PRIx64, wait_kind_name(wait->kind), wait->address);
        close_node(picture);
    }
    node_t node = (node_t)map_get_index(&picture->locks, lock);
    add_edge(picture, waiter, node, WAIT_COLOR, "waits for");
    add_edge(picture, node, node_of(picture, wait->holder), WAIT_COLOR, "held by");
}

static void add_wait_edges(struct picture *picture, const struct report_thread *thread)
{
    const struct report *report = picture->report;
    const struct report_wait *wait = thread->wait;
    node_t waiter = picture->thread_nodes[thread - report->threads.items];
    if (wait_kind_has(wait->kind, FOR_LOCK)) {
        add_lock_edges(picture, waiter, wait);
        return;
    }
    FOR_EACH (lwp, wait->awaits)
        add_edge(picture, waiter, node_of(picture, *lwp), WAIT_COLOR, "waits for");
    if (thread->region >= 0 && (wait->kind == WAIT_BARRIER || wait->kind == WAIT_TEAM_CHANGE))
        add_edge(picture, waiter, picture->missing_nodes[thread->region], WAIT_COLOR, "waits for");
}

static void add_task_edges(struct picture *picture)
{
    const struct report *report = picture->report;
    const node_t *nodes = picture->task_nodes;
    FOR_EACH (dependence, report->dependences) {
        if (dependence->task >= 0 && dependence->predecessor >= 0)
            add_edge(picture, nodes[dependence->task], nodes[dependence->predecessor],
                     DEPENDENCE_COLOR, dependence->name ? dependence->name : "depends on");
    }
    for (size_t i = 0; i < report->tasks.count; i++) {
        const struct report_task *task = &report->tasks.items[i];
        if (task->state == TASK_RUNNING)
            add_edge(picture, node_of(picture, task->thread), nodes[i], "gray40", "runs");
        const struct report_thread *waiter =
            task->parent >= 0 ? report_find_thread(report, report->tasks.items[task->parent].thread)
                              : NULL;
        if (waiter && waiter->task == task->parent && thread_waits(waiter, WAIT_TASKWAIT))
            add_edge(picture, node_of(picture, waiter->lwp), nodes[i], WAIT_COLOR, "waits for");
    }
}

static void draw(struct picture *picture)
{
    struct outline *outline = picture->outline;
    add_regions(picture, &outline->parts[OUTLINE_SERIAL], 0);
    add_part(picture, OUTLINE_SERIAL, "serial code");
    add_part(picture, OUTLINE_UNPLACED, "OpenMP threads in no known region");
    add_part(picture, OUTLINE_OUTSIDE, outline_outside_heading(outline));
    add_part(picture, OUTLINE_HELPERS, "libraries' helper threads");
    if (outline->parts[OUTLINE_IDLE].threads.count > 0) {
        open_node(picture, IDLE_FILL, "");
        describe_idle(picture->out, outline);
        close_node(picture);
    }
    /* Graphviz leaves out a cluster that is empty, caption and all. */
    if (picture->nodes == 0) {
        open_node(picture, IDLE_FILL, "");
        writer_add(picture->out, "no thread could be read");
        close_node(picture);
    }
    for (size_t i = 0; i < picture->samples.count; i++) {
        const struct report_thread *thread =
            &picture->report->threads.items[picture->samples.items[i]];
        if (thread->wait)
            add_wait_edges(picture, thread);
    }
    add_task_edges(picture);
}

void dot_process(struct writer *out, struct outline *outline, size_t number)
{
    const struct report *report = outline->report;
    struct picture picture = {
        .out = out,
        .stream = out->stream,
        .outline = outline,
        .report = report,
        .number = number,
        .thread_nodes = allocate(report->threads.count, sizeof(node_t)),
        .task_nodes = allocate(report->tasks.count, sizeof(node_t)),
        .missing_nodes = allocate(report->regions.count, sizeof(node_t)),
    };
    draw(&picture);
    free(picture.thread_nodes);
    free(picture.task_nodes);
    free(picture.missing_nodes);
    free(picture.samples.items);
    map_clear(&picture.edges, NULL);
    map_clear(&picture.locks, NULL);
}
