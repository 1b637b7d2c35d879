/* SPDX-License-Identifier: MIT */
#include "evidence.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "icvs.h"
#include "limits.h"
#include "mpi.h"
#include "python.h"
#include "stack.h"

#define MAX_THREAD_GROUPS 8
#define MAX_TASK_GROUPS 8
#define MAX_SIBLING_REGIONS 4
#define MAX_REGIONS 12
#define MAX_PREDECESSORS 2
#define MAX_IDS 8
/* Recursion can nest regions far deeper than a line is wide, or than our own stack would bear. */
#define MAX_INDENTED_LEVELS 6
#define MAX_LEVELS 1024
#define ACTIVITY_COLUMN 17

struct text {
    struct writer *out;
    struct outline *outline;
    const struct report *report;
    struct stack_above above;
    const struct report_loop *loop; /* the last one described in this section */
    size_t regions;                 /* drawn so far */
    bool several_regions;
};

static bool same_loop(const struct report_loop *a, const struct report_loop *b)
{
    return a && a->schedule == b->schedule && a->end == b->end && a->step == b->step
           && a->chunk == b->chunk && a->has_next == b->has_next
           && (!a->has_next || a->next == b->next);
}

static void add_loop(struct text *text, size_t indent, const struct report_loop *loop)
{
    struct writer *out = text->out;
    writer_start_wrapped(out, indent, indent + 2);
    if (same_loop(text->loop, loop))
        writer_add(out, "%s as above", loop->schedule == SCHEDULE_SECTIONS ? "sections" : "loop");
    else
        describe_loop(out, loop);
    writer_end(out);
    text->loop = loop;
}

/* A name that the program gave a thread, if the whole group has it. */
static const char *common_name(const struct report *report, const numbers_t *threads)
{
    const char *name = report->threads.items[threads->items[0]].name;
    const struct report_thread *main_thread = report_main_thread(report);
    if (!main_thread || same_text(name, main_thread->name))
        return NULL;
    for (size_t i = 1; i < threads->count; i++)
        if (!same_text(name, report->threads.items[threads->items[i]].name))
            return NULL;
    return name;
}

/* The ids by which findings and JSON name regions and tasks. */
static void add_ids(struct writer *out, const char *noun, const numbers_t *indices)
{
    int64_t ids[MAX_IDS];
    if (indices->count > MAX_IDS)
        return;
    for (size_t i = 0; i < indices->count; i++)
        ids[i] = indices->items[i] + 1;
    writer_style(out, STYLE_FAINT);
    writer_add(out, "  [");
    writer_numbers(out, noun, &(numbers_t){.items = ids, .count = indices->count});
    writer_add(out, "]");
    writer_style(out, STYLE_PLAIN);
}

static void add_remarks(struct text *text, const struct section *section,
                        const struct group *threads)
{
    static const char *const progress[] = {
        [PROGRESS_UNKNOWN] = "",
        [PROGRESS_NONE] = "; no progress",
        [PROGRESS_BUSY] = "; busy, no change seen",
        [PROGRESS_MOVED] = "; moved on",
    };
    struct writer *out = text->out;
    writer_add(out, "%s", progress[outline_sample(text->outline, threads)->progress]);
    if (outline_sample(text->outline, threads)->helper)
        writer_add(out, "; started by %s", outline_sample(text->outline, threads)->helper);
    writer_style(out, STYLE_FAINT);
    const char *name = common_name(text->report, &threads->members);
    if (!python_describe_names(out, text->report, &threads->members) && name)
        writer_add(out, "  \"%s\"", name);
    if (section->region) {
        writer_add(out, "  [");
        describe_lwps(out, text->report, &threads->members);
        writer_add(out, "]");
    }
    writer_style(out, STYLE_PLAIN);
}

static void add_thread_group(struct text *text, size_t indent, const struct section *section,
                             const struct group *threads)
{
    struct writer *out = text->out;
    struct stack *stack = &text->outline->stack;
    const struct report_thread *thread = outline_sample(text->outline, threads);
    stack_fill(stack, text->report, thread, out->options->runtime_frames);

    writer_start(out, indent + 2);
    writer_style(out, STYLE_STRONG);
    describe_threads(out, text->report, section, &threads->members);
    writer_style(out, STYLE_PLAIN);
    writer_tab(out, indent + ACTIVITY_COLUMN);
    writer_wrap(out, indent + ACTIVITY_COLUMN);
    describe_activity(out, text->report, thread, stack);
    if (stack->count == 0 && thread->wait && thread->wait->site)
        describe_place(out, thread->wait->site);
    add_remarks(text, section, threads);
    writer_end(out);

    if (thread->loop)
        add_loop(text, indent + 4, thread->loop);
    text_thread_icvs(out, indent + 4, &thread->icvs);
    text_stack(out, indent + 6, stack, thread, section->region, &text->above);
}

/* Counts, by state, the threads for which there is no room. */
static void add_other_threads(struct text *text, size_t indent, const struct groups *threads,
                              size_t shown)
{
    struct writer *out = text->out;
    struct groups states = {0};
    for (size_t i = shown; i < threads->count; i++)
        FOR_EACH (index, threads->items[i]->members)
            groups_add(&states, text->report->threads.items[*index].state, *index);
    writer_start_wrapped(out, indent, indent + strlen("... "));
    writer_add(out, "... and %zu more threads:", groups_members_from(threads, shown));
    for (size_t i = 0; i < states.count; i++) {
        const char *state = state_name(outline_sample(text->outline, states.items[i])->state);
        writer_add(out, "%s %zu in %s", i ? "," : "", states.items[i]->members.count,
                   state ? state : "an unknown state");
    }
    writer_add(out, " (--full shows all)");
    writer_end(out);
    groups_release(&states);
}

static size_t first_dependence(const struct report *report, int64_t task)
{
    size_t low = 0;
    for (size_t high = report->dependences.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (report->dependences.items[middle].task < task)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_predecessors(struct text *text, size_t indent, const numbers_t *tasks)
{
    struct writer *out = text->out;
    const struct report *report = text->report;
    size_t first = first_dependence(report, tasks->items[0]);
    size_t count = first_dependence(report, tasks->items[0] + 1) - first;
    size_t shown = writer_limit(out, count, MAX_PREDECESSORS);
    for (size_t i = first; i < first + shown; i++) {
        const struct report_dependence *dependence = &report->dependences.items[i];
        if (dependence->predecessor < 0)
            continue;
        writer_start_wrapped(out, indent, indent + 2);
        const struct report_task *predecessor = &report->tasks.items[dependence->predecessor];
        writer_add(out, "task %" PRId64 " waits for task %" PRId32, tasks->items[0] + 1,
                   dependence->predecessor + 1);
        if (predecessor->body)
            describe_place(out, predecessor->body);
        if (dependence->name)
            writer_add(out, ", through depend(%s)", dependence->name);
        else if (dependence->address)
            writer_add(out, ", through depend(0x%" PRIx64 ")", dependence->address);
        writer_end(out);
    }
    writer_omitted(out, indent, count - shown, "more dependence");
}

static void add_task_threads(struct text *text, const struct section *section,
                             const numbers_t *tasks)
{
    const struct report *report = text->report;
    struct map seen = {0};
    numbers_t threads = {0};
    FOR_EACH (task, *tasks) {
        const struct report_thread *thread =
            report_find_thread(report, report->tasks.items[*task].thread);
        if (thread && map_add(&seen, thread->lwp))
            VECTOR_ADD(threads, thread - report->threads.items);
    }
    /* A thread that has gone on into a nested region has another number there. */
    bool in_section = true;
    for (size_t i = 0; i < threads.count && section->region; i++)
        in_section &= report->threads.items[threads.items[i]].region
                      == section->region - report->regions.items;
    if (threads.count > 0) {
        writer_add(text->out, ", on ");
        if (in_section)
            describe_threads(text->out, report, section, &threads);
        else
            describe_lwps(text->out, report, &threads);
    }
    free(threads.items);
    map_clear(&seen, NULL);
}

static void add_tasks(struct text *text, size_t indent, struct section *section)
{
    struct writer *out = text->out;
    size_t shown = writer_limit(out, section->tasks.count, MAX_TASK_GROUPS);
    groups_choose(&section->tasks, shown);
    for (size_t i = 0; i < shown; i++) {
        const numbers_t *tasks = &section->tasks.items[i]->members;
        const struct report_task *task = &text->report->tasks.items[tasks->items[0]];
        writer_start_wrapped(out, indent + 2, indent + 6);
        describe_tasks(out, task, tasks->count);
        add_task_threads(text, section, tasks);
        if (task->state == TASK_DETACHED)
            writer_add(out, ", waiting for %s", tasks->count > 1 ? "their events" : "its event");
        add_ids(out, "task", tasks);
        writer_end(out);
        if (task->state == TASK_BLOCKED)
            add_predecessors(text, indent + 6, tasks);
    }
    writer_omitted(out, indent + 2, groups_members_from(&section->tasks, shown), "more task");
}

static void add_descended(struct text *text, size_t indent, const struct report_region *region)
{
    struct writer *out = text->out;
    numbers_t descended = {0};
    for (size_t i = 0; i < region->members.count; i++) {
        const struct report_thread *member =
            report_find_thread(text->report, region->members.items[i]);
        if (member && member->region > region - text->report->regions.items)
            VECTOR_ADD(descended, (int64_t)i);
    }
    if (descended.count == 0)
        return;
    writer_start(out, indent + 2);
    writer_style(out, STYLE_STRONG);
    writer_numbers(out, "thread", &descended);
    writer_style(out, STYLE_PLAIN);
    writer_tab(out, indent + ACTIVITY_COLUMN);
    writer_add(out, descended.count > 1 ? "in nested regions" : "in a nested region");
    writer_end(out);
    free(descended.items);
}

static void add_contents(struct text *text, size_t indent, struct section *section)
{
    size_t shown = writer_limit(text->out, section->threads.count, MAX_THREAD_GROUPS);
    groups_choose(&section->threads, shown);
    text->loop = NULL;
    for (size_t i = 0; i < shown; i++)
        add_thread_group(text, indent, section, section->threads.items[i]);
    if (shown < section->threads.count)
        add_other_threads(text, indent + 2, &section->threads, shown);
    if (section->region)
        add_descended(text, indent, section->region);
    writer_start(text->out, indent + 2);
    if (section->region
        && describe_missing(text->out, text->report, section->region, indent + ACTIVITY_COLUMN))
        writer_end(text->out);
    writer_start(text->out, 0);
    add_tasks(text, indent, section);
}

/* Says who started a group of like regions. */
static void add_starters(struct text *text, size_t indent, const struct report_region *parent,
                         const numbers_t *regions)
{
    struct writer *out = text->out;
    const struct report_region *all = text->report->regions.items;
    numbers_t starters = {0};
    struct map numbers = {0}; /* in the parent, by LWP */
    for (size_t i = 0; parent && i < parent->members.count; i++)
        map_put_index(&numbers, parent->members.items[i], i);
    for (size_t i = 0; i < regions->count; i++) {
        report_lwp_t primary = all[regions->items[i]].primary;
        if (primary && !parent)
            VECTOR_ADD(starters, primary);
        else if (primary && map_get(&numbers, primary))
            VECTOR_ADD(starters, map_get_index(&numbers, primary));
    }
    writer_start_wrapped(out, indent + 2, indent + 4);
    if (regions->count > 1)
        writer_add(out, "the first of %zu similar teams%s", regions->count,
                   starters.count ? ", " : "");
    if (starters.count > 0) {
        writer_add(out, "started by ");
        writer_numbers(out, parent ? "thread" : "LWP", &starters);
    }
    if (starters.count > 0 && parent)
        writer_add(out, " of level %" PRId32, parent->level);
    if (regions->count > 1 || starters.count > 0)
        writer_end(out);
    writer_start_wrapped(out, 0, 0);
    free(starters.items);
    map_clear(&numbers, NULL);
}

/* Passes over regions of one thread that only lead to the next, as recursion makes them. */
static struct section *innermost_of_chain(struct text *text, struct section *section,
                                          size_t *passed)
{
    while (!text->out->options->full && section->region->team_size == 1
           && section->threads.count == 0 && section->regions.count == 1) {
        struct section *inner =
            &text->outline->regions[section->regions.items[0]->members.items[0]];
        if (inner->region->team_size != 1 || inner->region->line != section->region->line
            || !same_text(inner->region->function, section->region->function))
            break;
        section = inner;
        ++*passed;
    }
    return section;
}

static void add_regions(struct text *text, struct section *parent, size_t depth)
{
    struct writer *out = text->out;
    size_t indent = 2 * (depth < MAX_INDENTED_LEVELS ? depth : MAX_INDENTED_LEVELS);
    size_t shown = writer_limit(out, parent->regions.count, MAX_SIBLING_REGIONS);
    if (shown > 1 && text->regions >= MAX_REGIONS && !out->options->full)
        shown = 1;
    if (depth >= (out->options->full ? MAX_LEVELS : MAX_REGIONS))
        shown = 0;
    groups_choose(&parent->regions, shown);
    for (size_t i = 0; i < shown; i++) {
        const numbers_t *like = &parent->regions.items[i]->members;
        size_t passed = 0;
        struct section *section =
            innermost_of_chain(text, &text->outline->regions[like->items[0]], &passed);
        text->regions++;
        writer_end(out);
        writer_start_wrapped(out, indent, indent + 4);
        writer_style(out, STYLE_STRONG);
        describe_region(out, text->report, section->region);
        writer_style(out, STYLE_PLAIN);
        int64_t index = section->region - text->report->regions.items;
        if (text->several_regions || !section->region->function)
            add_ids(out, "region", &(numbers_t){.items = &index, .count = 1});
        writer_end(out);
        if (passed > 0) {
            writer_start(out, indent + 2);
            writer_add(out, "inside ");
            writer_count(out, passed, "more region");
            writer_add(out, " of one thread, from the same directive");
            writer_end(out);
        }
        if (parent->region || like->count > 1 || section->region->primary != text->report->pid)
            add_starters(text, indent, parent->region, like);
        add_contents(text, indent, section);
        add_regions(text, section, depth + 1);
    }
    writer_omitted(out, indent, groups_members_from(&parent->regions, shown), "more region");
}

static void add_part(struct text *text, enum outline_part part, const char *heading)
{
    struct section *section = &text->outline->parts[part];
    if (section->threads.count == 0 && section->tasks.count == 0)
        return;
    writer_end(text->out);
    writer_style(text->out, STYLE_STRONG);
    writer_add(text->out, "%s", heading);
    writer_style(text->out, STYLE_PLAIN);
    writer_end(text->out);
    add_contents(text, 0, section);
}

static void end_with_lwps(struct text *text, const numbers_t *threads)
{
    writer_style(text->out, STYLE_FAINT);
    writer_add(text->out, "  [");
    describe_lwps(text->out, text->report, threads);
    writer_add(text->out, "]");
    writer_style(text->out, STYLE_PLAIN);
    writer_end(text->out);
}

static void add_idle(struct text *text)
{
    struct writer *out = text->out;
    const struct groups *groups = &text->outline->parts[OUTLINE_IDLE].threads;
    numbers_t idle = {0};
    FOR_EACH (group, *groups)
        FOR_EACH (index, (*group)->members)
            VECTOR_ADD(idle, *index);
    if (idle.count == 0)
        return;
    writer_end(out);
    writer_wrap(out, 2);
    describe_idle(out, text->outline);
    writer_add(out, ", kept for the next region");
    end_with_lwps(text, &idle);
    free(idle.items);
}

/* A line for each library. */
static void add_helpers(struct text *text)
{
    struct writer *out = text->out;
    const struct report_thread *threads = text->report->threads.items;
    struct groups libraries = {0};
    FOR_EACH (group, text->outline->parts[OUTLINE_HELPERS].threads)
        FOR_EACH (index, (*group)->members)
            groups_add(&libraries, hash_text(0, threads[*index].helper), *index);
    if (libraries.count > 0)
        writer_end(out);
    FOR_EACH (library, libraries) {
        writer_wrap(out, 2);
        writer_count(out, (*library)->members.count, "helper thread");
        writer_add(out, " of %s", outline_sample(text->outline, *library)->helper);
        end_with_lwps(text, &(*library)->members);
    }
    groups_release(&libraries);
}

void text_evidence(struct writer *out, struct outline *outline)
{
    struct text text = {.out = out, .outline = outline, .report = outline->report};
    size_t parallel = 0;
    FOR_EACH (region, text.report->regions)
        parallel += region->level != 0;
    text.several_regions = parallel > 1;
    add_regions(&text, &outline->parts[OUTLINE_SERIAL], 0);
    add_part(&text, OUTLINE_SERIAL, "serial code");
    add_part(&text, OUTLINE_UNPLACED, "OpenMP threads in no known region");
    add_part(&text, OUTLINE_OUTSIDE, outline_outside_heading(outline));
    if (out->options->runtime_frames || out->options->full)
        add_part(&text, OUTLINE_HELPERS, "libraries' helper threads");
    else
        add_helpers(&text);
    if (out->options->runtime_frames)
        add_part(&text, OUTLINE_IDLE, "idle workers");
    else
        add_idle(&text);
    if (out->options->full)
        text_mpi_queues(out, text.report);
    FOR_EACH (runtime, text.report->runtimes)
        text_runtime_icvs(out, text.report, runtime);
    text_limits(out, text.report);
    free(text.above.rows);
}
