/* SPDX-License-Identifier: MIT */
#include "outline.h"

#include <stdlib.h>
#include <string.h>

/* Which groups are shown when there is no room for all, from the last to be chosen to the first. */
enum urgency { ORDINARY, NOT_WAITING, IN_FINDING, IN_FIRST_FINDING, HOLDER, LARGEST, CRASHED };

static struct section *section_of_region(struct outline *outline, report_index_t region)
{
    bool parallel = region >= 0 && outline->report->regions.items[region].level != 0;
    return parallel ? &outline->regions[region] : &outline->parts[OUTLINE_SERIAL];
}

static struct section *section_of_thread(struct outline *outline,
                                         const struct report_thread *thread, enum urgency urgency)
{
    if (thread->region >= 0)
        return section_of_region(outline, thread->region);
    if (thread->state == STATE_IDLE && urgency != CRASHED)
        return &outline->parts[OUTLINE_IDLE];
    if (thread->helper && urgency < IN_FINDING)
        return &outline->parts[OUTLINE_HELPERS];
    if (thread->state == STATE_WORK_SERIAL)
        return &outline->parts[OUTLINE_SERIAL];
    bool outside = thread->role == ROLE_NONE && thread->runtime < 0;
    return &outline->parts[outside ? OUTLINE_OUTSIDE : OUTLINE_UNPLACED];
}

static uint64_t hash_activity(const struct report_thread *thread, enum urgency urgency)
{
    uint64_t signature =
        hash_number(hash_number(urgency == CRASHED, thread->unread), thread->state);
    if (thread->wait)
        signature = hash_text(hash_number(signature, thread->wait->kind), thread->wait->name);
    return signature;
}

/* All that is shown of a thread, except its numbers. */
static uint64_t hash_thread(const struct report_thread *thread, const struct stack *stack,
                            uint64_t signature)
{
    signature = hash_number(hash_number(signature, thread->progress), stack->cut);
    signature = hash_text(signature, thread->helper);
    const struct report_wait *wait = thread->wait;
    if (wait) {
        signature = hash_number(hash_text(signature, wait->description), wait->holder);
        signature = hash_place(signature, stack->count ? NULL : wait->site);
    }
    const struct report_loop *loop = thread->loop;
    if (loop) {
        signature = hash_number(hash_number(signature, loop->schedule), (uint64_t)loop->end);
        signature = hash_number(signature, loop->has_next ? (uint64_t)loop->next : 0);
    }
    FOR_EACH (icv, thread->icvs) {
        signature = hash_text(signature, icv->name);
        signature = icv->is_number ? hash_number(signature, (uint64_t)icv->number)
                                   : hash_text(signature, icv->text);
    }
    FOR_EACH (row, *stack) {
        signature = hash_number(signature, row->signature);
        if (!row->frame->function)
            signature = hash_number(signature, row->frame->pc);
    }
    return signature;
}

/* Whether a row is where the thread is at this moment, and no caller of that. */
static bool is_current(const struct report_thread *thread, const struct stack *stack,
                       const struct row *row)
{
    if (row->thread != thread)
        return false;
    if (row->code != PYTHON_NONE)
        return row == stack->items && thread->on_cpu && !thread->wait;
    return row->frame->pc == thread->frames.items[0]->pc;
}

/* For comparing processes.  The line that a working thread happens to be at does not count. */
static uint64_t hash_whereabouts(const struct report_thread *thread, const struct stack *stack,
                                 uint64_t signature)
{
    FOR_EACH (row, *stack) {
        if (is_current(thread, stack, row))
            signature = hash_text(signature, row->frame->function);
        else
            signature = hash_number(signature, row->signature);
    }
    return signature;
}

static void raise_urgency(int *urgency, int level)
{
    if (*urgency < level)
        *urgency = level;
}

static void urge(const struct report *report, int *urgencies, report_lwp_t lwp, enum urgency level)
{
    const struct report_thread *thread = report_find_thread(report, lwp);
    if (thread)
        raise_urgency(&urgencies[thread - report->threads.items], level);
}

static int *rate_threads(const struct report *report)
{
    int *urgencies = allocate(report->threads.count, sizeof *urgencies);
    for (size_t i = 0; i < report->threads.count; i++) {
        const struct report_wait *wait = report->threads.items[i].wait;
        if (wait)
            urge(report, urgencies, wait->holder, HOLDER);
        else
            raise_urgency(&urgencies[i], NOT_WAITING);
    }
    FOR_EACH (finding, report->findings)
        FOR_EACH (lwp, finding->threads)
            urge(report, urgencies, *lwp,
                 finding == report->findings.items ? IN_FIRST_FINDING : IN_FINDING);
    if (report->signal)
        urge(report, urgencies, report->signal_thread, CRASHED);
    return urgencies;
}

static void add_thread(struct outline *outline, size_t index, int urgency, bool runtime_frames)
{
    const struct report *report = outline->report;
    const struct report_thread *thread = &report->threads.items[index];
    struct section *section = section_of_thread(outline, thread, urgency);
    struct stack *stack = &outline->stack;
    stack_fill(stack, report, thread, false);

    /* A library's helper threads wake now and then, and would tell like processes apart. */
    uint64_t activity = hash_activity(thread, urgency);
    bool helper = section == &outline->parts[OUTLINE_OUTSIDE] && thread->lwp != report->pid
                  && urgency < IN_FINDING && !frames_mpi_call(thread);
    if (!helper && section != &outline->parts[OUTLINE_HELPERS])
        outline->state += hash_whereabouts(thread, stack, activity);

    if (runtime_frames)
        stack_fill(stack, report, thread, true);
    uint64_t signature = hash_thread(thread, stack, activity);
    struct group *group = groups_add(&section->threads, signature, (int64_t)index);
    raise_urgency(&group->urgency, urgency);
    raise_urgency(&section->urgency, urgency);
    section->signature += hash_number(signature, (uint64_t)thread->thread_num);
}

static void add_threads(struct outline *outline, bool runtime_frames)
{
    int *urgencies = rate_threads(outline->report);
    for (size_t i = 0; i < outline->report->threads.count; i++)
        add_thread(outline, i, urgencies[i], runtime_frames);
    free(urgencies);
}

static void add_tasks(struct outline *outline)
{
    const struct report *report = outline->report;
    const struct report_task *last = NULL;
    uint64_t place = 0;
    for (size_t i = 0; i < report->tasks.count; i++) {
        const struct report_task *task = &report->tasks.items[i];
        if (!task->is_explicit)
            continue;
        if (!last || last->body != task->body || last->created_at != task->created_at) {
            place = hash_place(hash_place(0, task->body), task->created_at);
            if (task->body && !task->body->function)
                place = hash_number(place, task->body->pc);
        }
        last = task;
        struct section *section = section_of_region(outline, task->region);
        uint64_t signature = hash_number(place, task->state);
        struct group *group = groups_add(&section->tasks, signature, (int64_t)i);
        group->urgency = task->state != TASK_QUEUED && task->state != TASK_BLOCKED;
        section->signature += signature;
    }
}

static uint64_t hash_region(const struct report_region *region, uint64_t contents)
{
    uint64_t signature = hash_text(hash_text(contents, region->function), region->file);
    signature = hash_number(hash_number(signature, region->line), (uint64_t)region->team_size);
    signature = hash_number(hash_number(signature, region->cancelled), region->in_transition);
    signature = hash_number(signature, (uint64_t)region->arrived_inner);
    return hash_number(hash_number(signature, (uint64_t)region->arrived_end),
                       (uint64_t)region->runtime);
}

static struct section *parent_of(struct outline *outline, size_t index)
{
    return section_of_region(outline, outline->report->regions.items[index].parent);
}

static void add_regions(struct outline *outline)
{
    const struct report *report = outline->report;
    /* Backwards, since a region is like another only if all within them are alike. */
    for (size_t i = report->regions.count; i-- > 0;) {
        struct section *section = &outline->regions[i];
        section->region = &report->regions.items[i];
        section->signature = hash_region(section->region, section->signature);
        parent_of(outline, i)->signature += section->signature;
        raise_urgency(&parent_of(outline, i)->urgency, section->urgency);
    }
    for (size_t i = 0; i < report->regions.count; i++) {
        const struct section *section = &outline->regions[i];
        if (section->region->level == 0)
            continue;
        struct group *group =
            groups_add(&parent_of(outline, i)->regions, section->signature, (int64_t)i);
        raise_urgency(&group->urgency, section->urgency);
    }
}

static const struct report_thread *first_thread(const struct outline *outline, const void *group)
{
    return &outline->report->threads.items[(*(struct group *const *)group)->members.items[0]];
}

static int compare_thread_nums(const void *left, const void *right, void *outline)
{
    const struct report_thread *a = first_thread(outline, left);
    const struct report_thread *b = first_thread(outline, right);
    return a->thread_num != b->thread_num ? COMPARE(a->thread_num, b->thread_num)
                                          : COMPARE(a->lwp, b->lwp);
}

static void order_threads(struct outline *outline, struct groups *threads)
{
    if (threads->count == 0)
        return;
    qsort_r(threads->items, threads->count, sizeof(struct group *), compare_thread_nums, outline);
    struct group *largest = threads->items[0];
    for (size_t i = 0; i < threads->count; i++) {
        threads->items[i]->position = i;
        if (threads->items[i]->members.count > largest->members.count)
            largest = threads->items[i];
    }
    raise_urgency(&largest->urgency, LARGEST);
}

static uint64_t hash_verdict(const struct report *report, uint64_t threads)
{
    uint64_t signature = hash_text(threads, report->program ? path_base(report->program) : NULL);
    signature = hash_number(hash_number(signature, report->verdict), (uint64_t)report->signal);
    signature = hash_number(signature, report->complete);
    /* Findings about speed come and go from one look to the next. */
    FOR_EACH (finding, report->findings)
        if (finding_topic(finding->kind) != TOPIC_SPEED)
            signature = hash_number(signature, finding->kind);
    /* Of a process that could not be read, why not is all that there is; its pid is left out. */
    for (size_t i = 0; i < report->warnings.count && report->threads.count == 0; i++)
        for (const char *c = report->warnings.items[i]; *c; c++)
            if (*c < '0' || *c > '9')
                signature = hash_number(signature, (unsigned char)*c);
    return signature;
}

struct outline *outline_new(const struct report *report, bool runtime_frames)
{
    struct outline *outline = allocate(1, sizeof *outline);
    outline->report = report;
    outline->regions = allocate(report->regions.count, sizeof *outline->regions);
    add_threads(outline, runtime_frames);
    add_tasks(outline);
    add_regions(outline);
    for (size_t i = 0; i < report->regions.count; i++)
        order_threads(outline, &outline->regions[i].threads);
    for (size_t i = 0; i < OUTLINE_PART_COUNT; i++)
        order_threads(outline, &outline->parts[i].threads);
    outline->state = hash_verdict(report, outline->state);
    return outline;
}

static void release_section(struct section *section)
{
    groups_release(&section->threads);
    groups_release(&section->tasks);
    groups_release(&section->regions);
}

void outline_free(struct outline *outline)
{
    for (size_t i = 0; i < outline->report->regions.count; i++)
        release_section(&outline->regions[i]);
    for (size_t i = 0; i < OUTLINE_PART_COUNT; i++)
        release_section(&outline->parts[i]);
    stack_release(&outline->stack);
    free(outline->regions);
    free(outline);
}

const struct report_thread *outline_sample(const struct outline *outline,
                                           const struct group *threads)
{
    return &outline->report->threads.items[threads->members.items[threads->members.count - 1]];
}

const char *outline_outside_heading(const struct outline *outline)
{
    return report_may_miss_openmp(outline->report) ? "threads in no known team"
                                                   : "threads outside OpenMP";
}
