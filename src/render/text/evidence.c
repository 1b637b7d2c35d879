/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "render/common/describe.h"
#include "text.h"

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
    struct page *page;
    struct outline *outline;
    const struct report *process;
    struct stack_above above;
    const struct report_loop *loop; /* the last one described in this section */
    size_t regions;                 /* drawn so far */
    bool several_regions;
};

static bool same_loop(const struct report_loop *a, const struct report_loop *b)
{
    return a && same_text(a->schedule, b->schedule) && a->end == b->end && a->step == b->step
           && a->chunk == b->chunk && a->has_next == b->has_next
           && (!a->has_next || a->next == b->next);
}

static void add_loop(struct text *text, size_t indent, const struct report_loop *loop)
{
    struct page *page = text->page;
    page_start(page, indent);
    page_wrap(page, indent + 2);
    if (same_loop(text->loop, loop))
        page_add(page, "%s as above", same_text(loop->schedule, "sections") ? "sections" : "loop");
    else
        phrase_loop(page, loop);
    page_end(page);
    text->loop = loop;
}

/* A name that the program gave a thread, if the whole group has it. */
static const char *common_name(const struct report *process, const struct numbers *threads)
{
    const char *name = process->threads[threads->items[0]].name;
    const struct report_thread *main_thread =
        report_find_thread(process, (report_lwp_t)process->pid);
    if (!main_thread || same_text(name, main_thread->name))
        return NULL;
    for (size_t i = 1; i < threads->count; i++)
        if (!same_text(name, process->threads[threads->items[i]].name))
            return NULL;
    return name;
}

/* The ids by which findings and JSON name regions and tasks. */
static void add_ids(struct page *page, const char *noun, const struct numbers *indices)
{
    int64_t ids[MAX_IDS];
    if (indices->count > MAX_IDS)
        return;
    for (size_t i = 0; i < indices->count; i++)
        ids[i] = indices->items[i] + 1;
    page_style(page, STYLE_FAINT);
    page_add(page, "  [");
    page_numbers(page, noun, ids, indices->count);
    page_add(page, "]");
    page_style(page, STYLE_PLAIN);
}

static void add_remarks(struct text *text, const struct section *section,
                        const struct group *threads)
{
    static const char *const progress[] = {
        [PROGRESS_UNKNOWN] = "",
        [PROGRESS_NONE] = "; no progress",
        [PROGRESS_BUSY] = "; busy in one place",
        [PROGRESS_MOVED] = "; moved on",
    };
    struct page *page = text->page;
    page_add(page, "%s", progress[outline_sample(text->outline, threads)->progress]);
    page_style(page, STYLE_FAINT);
    const char *name = common_name(text->process, &threads->members);
    if (name)
        page_add(page, "  \"%s\"", name);
    if (section->region) {
        page_add(page, "  [");
        phrase_lwps(page, text->process, &threads->members);
        page_add(page, "]");
    }
    page_style(page, STYLE_PLAIN);
}

static void add_thread_group(struct text *text, size_t indent, const struct section *section,
                             const struct group *threads)
{
    struct page *page = text->page;
    struct stack *stack = &text->outline->stack;
    const struct report_thread *thread = outline_sample(text->outline, threads);
    page->failed |= !stack_fill(stack, text->process, thread, page->options->runtime_frames);

    page_start(page, indent + 2);
    page_style(page, STYLE_STRONG);
    phrase_threads(page, text->process, section, &threads->members);
    page_style(page, STYLE_PLAIN);
    page_tab(page, indent + ACTIVITY_COLUMN);
    page_wrap(page, indent + ACTIVITY_COLUMN);
    phrase_activity(page, text->process, thread, stack);
    if (stack->count == 0 && thread->wait && thread->wait->site)
        phrase_place(page, thread->wait->site);
    add_remarks(text, section, threads);
    page_end(page);

    if (thread->loop)
        add_loop(text, indent + 4, thread->loop);
    text_thread_icvs(page, indent + 4, &thread->icvs);
    text_stack(page, indent + 6, stack, thread, section->region, &text->above);
}

/* Counts, by state, the threads for which there is no room. */
static void add_other_threads(struct text *text, size_t indent, const struct fold *threads,
                              size_t shown)
{
    struct page *page = text->page;
    struct fold states = {0};
    for (size_t i = shown; i < threads->count; i++) {
        const struct numbers *members = &threads->items[i]->members;
        for (size_t j = 0; j < members->count; j++) {
            const char *state = text->process->threads[members->items[j]].state;
            page->failed |= !fold_add(&states, like_text(0, state), members->items[j]);
        }
    }
    page_start(page, indent);
    page_wrap(page, indent + strlen("... "));
    page_add(page, "... and %zu more threads:", fold_members_from(threads, shown));
    for (size_t i = 0; i < states.count; i++) {
        const char *state = outline_sample(text->outline, states.items[i])->state;
        page_add(page, "%s %zu in %s", i ? "," : "", states.items[i]->members.count,
                 state ? state : "an unknown state");
    }
    page_add(page, " (--full shows all)");
    page_end(page);
    fold_release(&states);
}

static size_t first_dependence(const struct report *process, int64_t task)
{
    size_t low = 0;
    for (size_t high = process->dependence_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (process->dependences[middle].task < task)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_predecessors(struct text *text, size_t indent, const struct numbers *tasks)
{
    struct page *page = text->page;
    const struct report *process = text->process;
    size_t first = first_dependence(process, tasks->items[0]);
    size_t count = first_dependence(process, tasks->items[0] + 1) - first;
    size_t shown = page_limit(page, count, MAX_PREDECESSORS);
    for (size_t i = first; i < first + shown; i++) {
        const struct report_dependence *dependence = &process->dependences[i];
        if (dependence->predecessor < 0)
            continue;
        page_start(page, indent);
        page_wrap(page, indent + 2);
        const struct report_task *predecessor = &process->tasks[dependence->predecessor];
        page_add(page, "task %" PRId64 " waits for task %" PRId32, tasks->items[0] + 1,
                 dependence->predecessor + 1);
        if (predecessor->body)
            phrase_place(page, predecessor->body);
        if (dependence->name)
            page_add(page, ", through depend(%s)", dependence->name);
        else if (dependence->address)
            page_add(page, ", through depend(0x%" PRIx64 ")", dependence->address);
        page_end(page);
    }
    text_omitted(page, indent, count - shown, "more dependence");
}

static void add_task_threads(struct text *text, const struct section *section,
                             const struct numbers *tasks)
{
    const struct report *process = text->process;
    struct fold seen = {0};
    struct numbers threads = {0};
    for (size_t i = 0; i < tasks->count; i++) {
        report_lwp_t lwp = process->tasks[tasks->items[i]].thread;
        const struct report_thread *thread = lwp ? report_find_thread(process, lwp) : NULL;
        const struct group *group = thread ? fold_add(&seen, lwp, 0) : NULL;
        if (group && group->members.count == 1)
            text->page->failed |= !numbers_append(&threads, thread - process->threads);
    }
    /* A thread that has gone on into a nested region has another number there. */
    bool in_section = true;
    for (size_t i = 0; i < threads.count && section->region; i++)
        in_section &=
            process->threads[threads.items[i]].region == section->region - process->regions;
    if (threads.count > 0) {
        page_add(text->page, ", on ");
        if (in_section)
            phrase_threads(text->page, process, section, &threads);
        else
            phrase_lwps(text->page, process, &threads);
    }
    free(threads.items);
    fold_release(&seen);
}

static void add_tasks(struct text *text, size_t indent, struct section *section)
{
    struct page *page = text->page;
    size_t shown = page_limit(page, section->tasks.count, MAX_TASK_GROUPS);
    fold_choose(&section->tasks, shown);
    for (size_t i = 0; i < shown; i++) {
        const struct numbers *tasks = &section->tasks.items[i]->members;
        const struct report_task *task = &text->process->tasks[tasks->items[0]];
        page_start(page, indent + 2);
        page_wrap(page, indent + 6);
        phrase_tasks(page, task, tasks->count);
        add_task_threads(text, section, tasks);
        if (task->state == TASK_DETACHED)
            page_add(page, ", waiting for %s", tasks->count > 1 ? "their events" : "its event");
        add_ids(page, "task", tasks);
        page_end(page);
        if (task->state == TASK_BLOCKED)
            add_predecessors(text, indent + 6, tasks);
    }
    text_omitted(page, indent + 2, fold_members_from(&section->tasks, shown), "more task");
}

static void add_descended(struct text *text, size_t indent, const struct report_region *region)
{
    struct page *page = text->page;
    struct numbers descended = {0};
    for (size_t i = 0; i < region->members.count; i++) {
        const struct report_thread *member =
            report_find_thread(text->process, region->members.items[i]);
        if (member && member->region > region - text->process->regions)
            page->failed |= !numbers_append(&descended, (int64_t)i);
    }
    if (descended.count == 0)
        return;
    page_start(page, indent + 2);
    page_style(page, STYLE_STRONG);
    page_numbers(page, "thread", descended.items, descended.count);
    page_style(page, STYLE_PLAIN);
    page_tab(page, indent + ACTIVITY_COLUMN);
    page_add(page, descended.count > 1 ? "in nested regions" : "in a nested region");
    page_end(page);
    free(descended.items);
}

static void add_contents(struct text *text, size_t indent, struct section *section)
{
    size_t shown = page_limit(text->page, section->threads.count, MAX_THREAD_GROUPS);
    fold_choose(&section->threads, shown);
    text->loop = NULL;
    for (size_t i = 0; i < shown; i++)
        add_thread_group(text, indent, section, section->threads.items[i]);
    if (shown < section->threads.count)
        add_other_threads(text, indent + 2, &section->threads, shown);
    if (section->region)
        add_descended(text, indent, section->region);
    page_start(text->page, indent + 2);
    if (section->region
        && phrase_missing(text->page, text->process, section->region, indent + ACTIVITY_COLUMN))
        page_end(text->page);
    page_start(text->page, 0);
    add_tasks(text, indent, section);
}

/* Says who started a group of like regions. */
static void add_starters(struct text *text, size_t indent, const struct report_region *parent,
                         const struct numbers *regions)
{
    struct page *page = text->page;
    const struct report_region *all = text->process->regions;
    struct numbers starters = {0};
    for (size_t i = 0; i < regions->count; i++) {
        report_lwp_t primary = all[regions->items[i]].primary;
        if (primary && !parent)
            page->failed |= !numbers_append(&starters, primary);
        for (size_t j = 0; primary && parent && j < parent->members.count; j++)
            if (parent->members.items[j] == primary)
                page->failed |= !numbers_append(&starters, (int64_t)j);
    }
    page_start(page, indent + 2);
    page_wrap(page, indent + 4);
    if (regions->count > 1)
        page_add(page, "the first of %zu like teams%s", regions->count, starters.count ? ", " : "");
    if (starters.count > 0) {
        page_add(page, "started by ");
        page_numbers(page, parent ? "thread" : "LWP", starters.items, starters.count);
    }
    if (starters.count > 0 && parent)
        page_add(page, " of level %" PRId32, parent->level);
    if (regions->count > 1 || starters.count > 0)
        page_end(page);
    page_start(page, 0);
    page_wrap(page, 0);
    free(starters.items);
}

/* Passes over regions of one thread that only lead to the next, as recursion makes them. */
static struct section *innermost_of_chain(struct text *text, struct section *section,
                                          size_t *passed)
{
    while (!text->page->options->full && section->region->team_size == 1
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
    struct page *page = text->page;
    size_t indent = 2 * (depth < MAX_INDENTED_LEVELS ? depth : MAX_INDENTED_LEVELS);
    size_t shown = page_limit(page, parent->regions.count, MAX_SIBLING_REGIONS);
    if (shown > 1 && text->regions >= MAX_REGIONS && !page->options->full)
        shown = 1;
    if (depth >= (page->options->full ? MAX_LEVELS : MAX_REGIONS))
        shown = 0;
    fold_choose(&parent->regions, shown);
    for (size_t i = 0; i < shown; i++) {
        const struct numbers *like = &parent->regions.items[i]->members;
        size_t passed = 0;
        struct section *section =
            innermost_of_chain(text, &text->outline->regions[like->items[0]], &passed);
        text->regions++;
        page_end(page);
        page_start(page, indent);
        page_wrap(page, indent + 4);
        page_style(page, STYLE_STRONG);
        phrase_region(page, text->process, section->region);
        page_style(page, STYLE_PLAIN);
        int64_t index = section->region - text->process->regions;
        if (text->several_regions || !section->region->function)
            add_ids(page, "region", &(struct numbers){.items = &index, .count = 1});
        page_end(page);
        if (passed > 0) {
            page_start(page, indent + 2);
            page_add(page, "inside ");
            page_count(page, passed, "more region");
            page_add(page, " of one thread, from the same directive");
            page_end(page);
        }
        if (parent->region || like->count > 1 || section->region->primary != text->process->pid)
            add_starters(text, indent, parent->region, like);
        add_contents(text, indent, section);
        add_regions(text, section, depth + 1);
    }
    text_omitted(page, indent, fold_members_from(&parent->regions, shown), "more region");
}

static void add_part(struct text *text, enum outline_part part, const char *heading)
{
    struct section *section = &text->outline->parts[part];
    if (section->threads.count == 0 && section->tasks.count == 0)
        return;
    page_end(text->page);
    page_style(text->page, STYLE_STRONG);
    page_add(text->page, "%s", heading);
    page_style(text->page, STYLE_PLAIN);
    page_end(text->page);
    add_contents(text, 0, section);
}

static void add_idle(struct text *text)
{
    struct page *page = text->page;
    const struct fold *groups = &text->outline->parts[OUTLINE_IDLE].threads;
    struct numbers idle = {0};
    for (size_t i = 0; i < groups->count; i++)
        for (size_t j = 0; j < groups->items[i]->members.count; j++)
            page->failed |= !numbers_append(&idle, groups->items[i]->members.items[j]);
    if (idle.count == 0)
        return;
    page_end(page);
    page_wrap(page, 2);
    phrase_idle(page, text->outline);
    page_add(page, ", kept for the next region");
    page_style(page, STYLE_FAINT);
    page_add(page, "  [");
    phrase_lwps(page, text->process, &idle);
    page_add(page, "]");
    page_style(page, STYLE_PLAIN);
    page_end(page);
    free(idle.items);
}

void text_evidence(struct page *page, struct outline *outline)
{
    struct text text = {.page = page, .outline = outline, .process = outline->process};
    size_t parallel = 0;
    for (size_t i = 0; i < text.process->region_count; i++)
        parallel += text.process->regions[i].level != 0;
    text.several_regions = parallel > 1;
    add_regions(&text, &outline->parts[OUTLINE_SERIAL], 0);
    add_part(&text, OUTLINE_SERIAL, "serial code");
    add_part(&text, OUTLINE_UNPLACED, "OpenMP threads in no known region");
    add_part(&text, OUTLINE_OUTSIDE, "threads outside OpenMP");
    if (page->options->runtime_frames)
        add_part(&text, OUTLINE_IDLE, "idle workers");
    else
        add_idle(&text);
    for (size_t i = 0; i < text.process->runtime_count; i++)
        text_runtime_icvs(page, text.process, &text.process->runtimes[i]);
    free(text.above.rows);
}
