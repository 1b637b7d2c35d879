/* SPDX-License-Identifier: MIT */
#include "outline.h"

#include <stdlib.h>
#include <string.h>

#include "render/render.h"

/* Which groups are shown when there is no room for all. */
enum urgency { ORDINARY, NOT_WAITING, IN_FINDING, IN_FIRST_FINDING, HOLDER, LARGEST, CRASHED };

static struct section *section_of_region(struct outline *outline, report_index_t region)
{
    bool parallel = region >= 0 && outline->process->regions[region].level != 0;
    return parallel ? &outline->regions[region] : &outline->parts[OUTLINE_SERIAL];
}

static struct section *section_of_thread(struct outline *outline,
                                         const struct report_thread *thread, enum urgency urgency)
{
    if (thread->region >= 0)
        return section_of_region(outline, thread->region);
    if (same_text(thread->state, "idle") && urgency != CRASHED)
        return &outline->parts[OUTLINE_IDLE];
    if (same_text(thread->state, "work_serial"))
        return &outline->parts[OUTLINE_SERIAL];
    bool outside = thread->role == ROLE_NONE && thread->runtime < 0;
    return &outline->parts[outside ? OUTLINE_OUTSIDE : OUTLINE_UNPLACED];
}

static likeness_t like_activity(const struct report_thread *thread, enum urgency urgency)
{
    likeness_t likeness = like_text(like_number(urgency == CRASHED, thread->unread), thread->state);
    if (thread->wait)
        likeness = like_text(like_text(likeness, thread->wait->kind), thread->wait->name);
    return likeness;
}

/* All that is shown of a thread, except its numbers. */
static likeness_t like_thread(const struct report_thread *thread, const struct stack *stack,
                              likeness_t likeness)
{
    likeness = like_number(like_number(likeness, thread->progress), stack->cut);
    const struct report_wait *wait = thread->wait;
    if (wait) {
        likeness = like_number(like_text(likeness, wait->description), wait->holder);
        likeness = like_place(likeness, stack->count ? NULL : wait->site);
    }
    const struct report_loop *loop = thread->loop;
    if (loop) {
        likeness = like_number(like_text(likeness, loop->schedule), (uint64_t)loop->end);
        likeness = like_number(likeness, loop->has_next ? (uint64_t)loop->next : 0);
    }
    for (size_t i = 0; i < thread->icvs.count; i++) {
        const struct report_icv *icv = &thread->icvs.items[i];

        likeness = like_text(likeness, icv->name);
        likeness = icv->is_number ? like_number(likeness, (uint64_t)icv->number)
                                  : like_text(likeness, icv->text);
    }
    for (size_t i = 0; i < stack->count; i++) {
        const struct report_frame *frame = stack->rows[i].frame;
        likeness = like_number(likeness, stack->rows[i].likeness);
        if (!frame->function)
            likeness = like_number(likeness, frame->pc);
    }
    return likeness;
}

/* For comparing processes.  The line that a working thread happens to be at does not count. */
static likeness_t like_whereabouts(const struct report_thread *thread, const struct stack *stack,
                                   likeness_t likeness)
{
    for (size_t i = 0; i < stack->count; i++) {
        const struct row *row = &stack->rows[i];
        if (row->thread == thread && row->frame->pc == thread->frames[0]->pc)
            likeness = like_text(likeness, row->frame->function);
        else
            likeness = like_number(likeness, row->likeness);
    }
    return likeness;
}

static void raise_urgency(int *urgency, int level)
{
    if (*urgency < level)
        *urgency = level;
}

static void urge(const struct report *process, int *urgencies, report_lwp_t lwp, enum urgency level)
{
    const struct report_thread *thread = report_find_thread(process, lwp);
    if (thread)
        raise_urgency(&urgencies[thread - process->threads], level);
}

static int *rate_threads(const struct report *process)
{
    int *urgencies = calloc(process->thread_count + 1, sizeof *urgencies);
    if (!urgencies)
        return NULL;
    for (size_t i = 0; i < process->thread_count; i++) {
        const struct report_wait *wait = process->threads[i].wait;
        if (wait)
            urge(process, urgencies, wait->holder, HOLDER);
        else
            raise_urgency(&urgencies[i], NOT_WAITING);
    }
    for (size_t i = 0; i < process->finding_count; i++) {
        const struct report_lwps *named = &process->findings[i].threads;
        for (size_t j = 0; j < named->count; j++)
            urge(process, urgencies, named->items[j], i == 0 ? IN_FIRST_FINDING : IN_FINDING);
    }
    if (process->signal)
        urge(process, urgencies, process->signal_thread, CRASHED);
    return urgencies;
}

static bool add_thread(struct outline *outline, size_t index, int urgency, bool runtime_frames)
{
    const struct report *process = outline->process;
    const struct report_thread *thread = &process->threads[index];
    struct section *section = section_of_thread(outline, thread, urgency);
    struct stack *stack = &outline->stack;
    if (!stack_fill(stack, process, thread, false))
        return false;

    /* A library's helper threads wake now and then, and would tell like processes apart. */
    likeness_t activity = like_activity(thread, urgency);
    bool helper = section == &outline->parts[OUTLINE_OUTSIDE] && thread->lwp != process->pid
                  && urgency < IN_FINDING && !render_mpi_call(thread);
    if (!helper)
        outline->state += like_whereabouts(thread, stack, activity);

    if (runtime_frames && !stack_fill(stack, process, thread, true))
        return false;
    likeness_t likeness = like_thread(thread, stack, activity);
    struct group *group = fold_add(&section->threads, likeness, (int64_t)index);
    if (!group)
        return false;
    raise_urgency(&group->urgency, urgency);
    raise_urgency(&section->urgency, urgency);
    section->likeness += like_number(likeness, (uint64_t)thread->thread_num);
    return true;
}

static bool add_threads(struct outline *outline, bool runtime_frames)
{
    int *urgencies = rate_threads(outline->process);
    bool added = urgencies != NULL;
    for (size_t i = 0; added && i < outline->process->thread_count; i++)
        added = add_thread(outline, i, urgencies[i], runtime_frames);
    free(urgencies);
    return added;
}

static bool add_tasks(struct outline *outline)
{
    const struct report *process = outline->process;
    const struct report_task *last = NULL;
    likeness_t place = 0;
    for (size_t i = 0; i < process->task_count; i++) {
        const struct report_task *task = &process->tasks[i];
        if (!task->is_explicit)
            continue;
        if (!last || last->body != task->body || last->created_at != task->created_at) {
            place = like_place(like_place(0, task->body), task->created_at);
            if (task->body && !task->body->function)
                place = like_number(place, task->body->pc);
        }
        last = task;
        struct section *section = section_of_region(outline, task->region);
        likeness_t likeness = like_number(place, task->state);
        struct group *group = fold_add(&section->tasks, likeness, (int64_t)i);
        if (!group)
            return false;
        group->urgency = task->state != TASK_QUEUED && task->state != TASK_BLOCKED;
        section->likeness += likeness;
    }
    return true;
}

static likeness_t like_region(const struct report_region *region, likeness_t contents)
{
    likeness_t likeness = like_text(like_text(contents, region->function), region->file);
    likeness = like_number(like_number(likeness, region->line), (uint64_t)region->team_size);
    likeness = like_number(like_number(likeness, region->cancelled), region->in_transition);
    likeness = like_number(likeness, (uint64_t)region->arrived_inner);
    return like_number(like_number(likeness, (uint64_t)region->arrived_end),
                       (uint64_t)region->runtime);
}

static struct section *parent_of(struct outline *outline, size_t index)
{
    report_index_t parent = outline->process->regions[index].parent;
    return section_of_region(outline, parent >= 0 && (size_t)parent < index ? parent : REPORT_NONE);
}

static bool add_regions(struct outline *outline)
{
    const struct report *process = outline->process;
    /* Backwards, since a region is like another only if all within them are alike. */
    for (size_t i = process->region_count; i-- > 0;) {
        struct section *section = &outline->regions[i];
        section->region = &process->regions[i];
        section->likeness = like_region(section->region, section->likeness);
        parent_of(outline, i)->likeness += section->likeness;
        raise_urgency(&parent_of(outline, i)->urgency, section->urgency);
    }
    for (size_t i = 0; i < process->region_count; i++) {
        const struct section *section = &outline->regions[i];
        if (section->region->level == 0)
            continue;
        struct group *group =
            fold_add(&parent_of(outline, i)->regions, section->likeness, (int64_t)i);
        if (!group)
            return false;
        raise_urgency(&group->urgency, section->urgency);
    }
    return true;
}

static const struct report_thread *first_thread(const struct outline *outline, const void *group)
{
    return &outline->process->threads[(*(struct group *const *)group)->members.items[0]];
}

static int compare_thread_nums(const void *left, const void *right, void *outline)
{
    const struct report_thread *a = first_thread(outline, left);
    const struct report_thread *b = first_thread(outline, right);
    if (a->thread_num != b->thread_num)
        return a->thread_num < b->thread_num ? -1 : 1;
    return (a->lwp > b->lwp) - (a->lwp < b->lwp);
}

static void order_threads(struct outline *outline, struct fold *threads)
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

static likeness_t like_verdict(const struct report *process, likeness_t threads)
{
    likeness_t likeness = like_text(threads, process->program ? base_name(process->program) : NULL);
    likeness = like_number(like_number(likeness, process->verdict), (uint64_t)process->signal);
    likeness = like_number(likeness, process->complete);
    /* Findings about speed come and go from one look to the next. */
    for (size_t i = 0; i < process->finding_count; i++)
        if (process->findings[i].kind < FINDING_STRAGGLER)
            likeness = like_number(likeness, process->findings[i].kind);
    /* Of a process that could not be read, why not is all that there is; its pid is left out. */
    for (size_t i = 0; i < process->warnings.count && process->thread_count == 0; i++)
        for (const char *c = process->warnings.items[i]; *c; c++)
            if (*c < '0' || *c > '9')
                likeness = like_number(likeness, (unsigned char)*c);
    return likeness;
}

struct outline *outline_new(const struct report *process, bool runtime_frames)
{
    struct outline *outline = calloc(1, sizeof *outline);
    if (!outline)
        return NULL;
    outline->process = process;
    outline->regions = calloc(process->region_count + 1, sizeof *outline->regions);
    if (!outline->regions || !add_threads(outline, runtime_frames) || !add_tasks(outline)
        || !add_regions(outline)) {
        outline_free(outline);
        return NULL;
    }
    for (size_t i = 0; i < process->region_count; i++)
        order_threads(outline, &outline->regions[i].threads);
    for (size_t i = 0; i < OUTLINE_PART_COUNT; i++)
        order_threads(outline, &outline->parts[i].threads);
    outline->state = like_verdict(process, outline->state);
    return outline;
}

static void release_section(struct section *section)
{
    fold_release(&section->threads);
    fold_release(&section->tasks);
    fold_release(&section->regions);
}

void outline_free(struct outline *outline)
{
    if (!outline)
        return;
    for (size_t i = 0; outline->regions && i < outline->process->region_count; i++)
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
    return &outline->process->threads[threads->members.items[threads->members.count - 1]];
}
