/* SPDX-License-Identifier: MIT */
#include "describe.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define LONG_NAME 60

void phrase_process(struct page *page, const struct report *process)
{
    page_add(page, "%sprocess", process->is_core ? "core of " : "");
    if (process->pid >= 0)
        page_add(page, " %" PRId64, process->pid);
    if (process->program)
        page_add(page, " (%s)", base_name(process->program));
    if (process->rank >= 0)
        page_add(page, ", rank %" PRId64, process->rank);
    if (process->thread_count == 0)
        return;
    page_add(page, ": ");
    for (size_t i = 0; i < process->runtime_count; i++) {
        const struct report_runtime *runtime = &process->runtimes[i];
        const char *kind = runtime->is_libgomp ? "libgomp" : "another OpenMP runtime";
        page_add(page, "%s", runtime->description ? runtime->description : kind);
        if (process->runtime_count > 1 && runtime->path)
            page_add(page, " (%s)", base_name(runtime->path));
        page_add(page, "%s, ", runtime->agent ? " with the agent" : "");
    }
    page_count(page, process->thread_count, "thread");
}

void phrase_verdict(struct page *page, enum verdict verdict)
{
    static const struct {
        const char *word;
        enum style style;
    } verdicts[VERDICT_COUNT] = {
        [VERDICT_CRASH] = {"CRASH", STYLE_BAD},
        [VERDICT_DEADLOCK] = {"DEADLOCK", STYLE_BAD},
        [VERDICT_STALLED] = {"STALLED", STYLE_WARNING},
        [VERDICT_RUNNING] = {"RUNNING", STYLE_GOOD},
        [VERDICT_IDLE] = {"IDLE", STYLE_GOOD},
        [VERDICT_UNKNOWN] = {"UNKNOWN", STYLE_WARNING},
    };
    page_style(page, verdicts[verdict].style);
    page_add(page, "%s", verdicts[verdict].word);
    page_style(page, STYLE_PLAIN);
}

/* Leaves out what stands between `open` and `close` in a C++ name.  False if they do not pair. */
static bool elide(char *name, char open, char close)
{
    static const char keyword[] = "operator";
    char *out = name;
    size_t depth = 0;
    for (const char *in = name; *in;) {
        if (strncmp(in, keyword, strlen(keyword)) == 0) {
            size_t length = strlen(keyword) + strspn(in + strlen(keyword), "<>-=");
            if (depth == 0)
                out = (char *)memmove(out, in, length) + length;
            in += length;
            continue;
        }
        depth -= *in == close && depth > 0;
        if (depth == 0)
            *out++ = *in;
        depth += *in++ == open;
    }
    *out = '\0';
    return depth == 0;
}

static void add_name(struct page *page, const char *name)
{
    char *copy = strlen(name) > LONG_NAME && !page->options->full ? strdup(name) : NULL;
    if (copy)
        elide(copy, '<', '>');
    if (copy && strlen(copy) > LONG_NAME)
        elide(copy, '(', ')');
    page_add(page, "%s", copy ? copy : name);
    free(copy);
}

void phrase_sentence(struct page *page, const char *sentence)
{
    char *copy = page->options->full ? NULL : strdup(sentence);
    bool shorter = copy && elide(copy, '<', '>') && strlen(copy) + LONG_NAME < strlen(sentence);
    page_add(page, "%s", shorter ? copy : sentence);
    free(copy);
}

static void add_file(struct page *page, const char *file, uint32_t line)
{
    page_add(page, "%s", page->options->full ? file : base_name(file));
    if (line)
        page_add(page, ":%" PRIu32, line);
}

static void add_function(struct page *page, const char *name)
{
    add_name(page, name);
    page_add(page, "%s", strchr(name, '(') ? "" : "()");
}

static void add_source(struct page *page, const char *function, const char *file, uint32_t line)
{
    if (function) {
        page_add(page, " in ");
        add_function(page, function);
    }
    if (file) {
        page_add(page, " at ");
        add_file(page, file, line);
    }
}

void phrase_function(struct page *page, const struct report_frame *frame)
{
    if (frame->owner) {
        add_name(page, frame->owner);
        page_add(page, " [%s]", frame->construct ? frame->construct : "construct");
    } else if (frame->function) {
        add_name(page, frame->function);
    } else {
        page_add(page, "0x%" PRIx64, frame->pc);
    }
}

void phrase_location(struct page *page, const struct row *row)
{
    const struct report_frame *frame = row->frame;
    bool hide_source = row->is_system && !page->options->runtime_frames;
    if (frame->file && !hide_source)
        add_file(page, frame->file, row->line);
    else if (frame->module)
        add_file(page, frame->module, 0);
}

void phrase_place(struct page *page, const struct report_frame *frame)
{
    if (!frame->function && !frame->owner && !frame->file)
        page_add(page, " at 0x%" PRIx64, frame->pc);
    add_source(page, frame->owner ? frame->owner : frame->function, frame->file, frame->line);
}

void phrase_region(struct page *page, const struct report *process,
                   const struct report_region *region)
{
    page_add(page, "%sparallel region", region->level > 1 ? "nested " : "");
    add_source(page, region->function, region->file, region->line);
    if (region->level > 1)
        page_add(page, ", level %" PRId32, region->level);
    if (region->team_size >= 0) {
        page_add(page, ", ");
        page_count(page, (size_t)region->team_size, "thread");
    }
    if (region->requested_size > region->team_size && region->team_size >= 0)
        page_add(page, " of the %" PRId32 " asked for", region->requested_size);
    const char *path = region->runtime >= 0 ? process->runtimes[region->runtime].path : NULL;
    if (path && process->runtime_count > 1)
        page_add(page, ", run by %s", base_name(path));
    page_add(page, "%s%s", region->cancelled ? ", cancelled" : "",
             region->in_transition ? ", starting or ending" : "");
}

static const char *why_missing(const struct report *process, const struct report_region *region)
{
    bool forked = false;
    bool exited = false;
    for (size_t i = 0; i < process->finding_count; i++) {
        forked |= process->findings[i].kind == FINDING_FORK_AFTER_PARALLEL;
        exited |= process->findings[i].kind == FINDING_MISSING_THREAD;
    }
    if (region->in_transition)
        return "not in the team at this moment";
    if (forked != exited)
        return forked ? "missing: only in the parent process" : "missing: exited";
    return "missing: not found in this process";
}

bool phrase_missing(struct page *page, const struct report *process,
                    const struct report_region *region, size_t column)
{
    struct numbers missing = {0};
    for (size_t i = 0; i < region->members.count; i++)
        if (region->members.items[i] == 0)
            page->failed |= !numbers_append(&missing, (int64_t)i);
    if (missing.count == 0)
        return false;
    page_numbers(page, "thread", missing.items, missing.count);
    page_tab(page, column);
    page_add(page, "%s", why_missing(process, region));
    free(missing.items);
    return true;
}

void phrase_idle(struct page *page, const struct outline *outline)
{
    const struct report *process = outline->process;
    page_count(page, fold_members_from(&outline->parts[OUTLINE_IDLE].threads, 0), "idle worker");
    size_t pools = 0;
    for (size_t i = 0; i < process->pool_count; i++)
        pools += process->pools[i].idle.count > 0;
    if (pools > 1)
        page_add(page, " in %zu pools", pools);
}

static void add_numbers(struct page *page, const struct report *process,
                        const struct numbers *threads, bool by_thread_num)
{
    int64_t *numbers = page_alloc(page, threads->count, sizeof *numbers);
    if (!numbers)
        return;
    for (size_t i = 0; i < threads->count; i++)
        by_thread_num &= process->threads[threads->items[i]].thread_num >= 0;
    for (size_t i = 0; i < threads->count; i++) {
        const struct report_thread *thread = &process->threads[threads->items[i]];
        numbers[i] = by_thread_num ? (int64_t)thread->thread_num : (int64_t)thread->lwp;
    }
    page_numbers(page, by_thread_num ? "thread" : "LWP", numbers, threads->count);
    free(numbers);
}

void phrase_threads(struct page *page, const struct report *process, const struct section *section,
                    const struct numbers *threads)
{
    add_numbers(page, process, threads, section->region != NULL);
}

void phrase_lwps(struct page *page, const struct report *process, const struct numbers *threads)
{
    add_numbers(page, process, threads, false);
}

void phrase_thread(struct page *page, const struct report_region *region, report_lwp_t lwp)
{
    for (size_t i = 0; region && region->level != 0 && i < region->members.count; i++) {
        if (region->members.items[i] == lwp) {
            page_add(page, "thread %zu", i);
            return;
        }
    }
    page_add(page, "LWP %" PRIu32, lwp);
}

/* libgomp counts those at the region's end apart from those at a barrier within it. */
static int32_t arrivals(const struct report *process, const struct report_region *region,
                        const char *state)
{
    static const char at_end[] = "wait_barrier_implicit_parallel";
    if (same_text(state, at_end))
        return region->arrived_end;
    if (!same_text(state, "wait_barrier") || region->arrived_end <= 0)
        return region->arrived_inner;
    if (region->arrived_inner <= 0)
        return region->arrived_end;
    /* This barrier's kind is not known.  It is the inner one if others account for the end. */
    int32_t seen_at_end = 0;
    for (size_t i = 0; i < region->members.count; i++) {
        const struct report_thread *member = report_find_thread(process, region->members.items[i]);
        seen_at_end += member && member->region == region - process->regions
                       && same_text(member->state, at_end);
    }
    return seen_at_end == region->arrived_end ? region->arrived_inner : REPORT_NONE;
}

static void add_wait(struct page *page, const struct report *process,
                     const struct report_thread *thread)
{
    const struct report_region *region =
        thread->region >= 0 ? &process->regions[thread->region] : NULL;
    const struct report_wait *wait = thread->wait;
    if (wait->description)
        page_add(page, "waiting %s", wait->description);
    else
        page_add(page, "waiting%s%s", wait->name ? " for " : "", wait->name ? wait->name : "");

    if (region && !region->in_transition && same_text(wait->kind, "barrier")) {
        int32_t arrived = arrivals(process, region, thread->state);
        if (arrived > 0 && arrived <= region->team_size)
            page_add(page, " (%" PRId32 " of %" PRId32 " arrived)", arrived, region->team_size);
    }
    if (wait->holder && !same_text(wait->kind, "join")) {
        page_add(page, ", held by ");
        phrase_thread(page, region, wait->holder);
    }
    if (wait->holder && wait->held_from) {
        page_add(page, ", taken");
        phrase_place(page, wait->held_from);
    }
}

static void add_signal(struct page *page, int signal)
{
    static const char *const names[] = {
        [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT",
        [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV", [SIGSYS] = "SIGSYS",
    };
    if ((size_t)signal < COUNT_OF(names) && names[signal])
        page_add(page, "%s", names[signal]);
    else
        page_add(page, "signal %d", signal);
}

void phrase_activity(struct page *page, const struct report *process,
                     const struct report_thread *thread, const struct stack *stack)
{
    const char *state = thread->state ? thread->state : "undefined";
    const char *mpi_call = render_mpi_call(thread);
    const char *library_call = stack_library_call(stack, thread);
    bool in_openmp_wait = strncmp(state, "wait_", strlen("wait_")) == 0;
    /* Any library sleeps on a futex: its function says more than that. */
    bool plain_futex = thread->wait && same_text(thread->wait->kind, "futex");

    if (process->signal && process->signal_thread == thread->lwp) {
        page_style(page, STYLE_BAD);
        page_add(page, "crashed with ");
        add_signal(page, process->signal);
        page_style(page, STYLE_PLAIN);
    } else if (mpi_call && !in_openmp_wait) {
        page_add(page, "in %s", mpi_call);
    } else if (thread->wait && !(plain_futex && library_call)) {
        add_wait(page, process, thread);
    } else if (in_openmp_wait) {
        page_add(page, "waiting (%s)", state);
    } else if (thread->unread) {
        page_add(page, "could not be read");
    } else if (same_text(state, "idle")) {
        page_add(page, "idle");
    } else if (same_text(state, "overhead")) {
        page_add(page, "inside libgomp");
    } else if (library_call) {
        page_add(page, "%sin ", thread->wait ? "waiting " : "");
        add_function(page, library_call);
    } else {
        page_add(page, "%s", same_text(state, "undefined") ? "in no known wait" : "working");
    }
}

static void add_index(struct page *page, const struct report_loop *loop, int64_t index)
{
    if (loop->is_unsigned)
        page_add(page, "%" PRIu64, (uint64_t)index);
    else
        page_add(page, "%" PRId64, index);
}

/* How many iterations there are from `index` to the end.  The step must not be 0. */
static uint64_t iterations_from(const struct report_loop *loop, int64_t index)
{
    bool up = loop->step > 0;
    int64_t low = up ? index : loop->end;
    int64_t high = up ? loop->end : index;
    if (loop->is_unsigned ? (uint64_t)low >= (uint64_t)high : low >= high)
        return 0;
    uint64_t stride = up ? (uint64_t)loop->step : -(uint64_t)loop->step;
    return ((uint64_t)high - (uint64_t)low - 1) / stride + 1;
}

void phrase_loop(struct page *page, const struct report_loop *loop)
{
    bool sections = same_text(loop->schedule, "sections");
    const char *noun = sections ? "section" : "iteration";
    if (sections)
        page_add(page, "sections");
    else
        page_add(page, "%s%s loop",
                 loop->doacross  ? "doacross "
                 : loop->ordered ? "ordered "
                                 : "",
                 loop->schedule ? loop->schedule : "worksharing");
    if (loop->site)
        phrase_place(page, loop->site);
    if (!sections && loop->chunk > 0)
        page_add(page, ", chunk %" PRId64, loop->chunk);
    if (loop->step == 0)
        return;

    uint64_t total = loop->has_first ? iterations_from(loop, loop->first) : 0;
    uint64_t left = loop->has_next ? iterations_from(loop, loop->next) : 0;
    if (!loop->has_next) {
        if (total > 0)
            page_add(page, ": %" PRIu64 " %s%s", total, noun, total == 1 ? "" : "s");
        return;
    }
    /* The bounds are crossed: the index is unsigned, and that could not be known. */
    if (left == 0 && loop->next != loop->end)
        return;
    if (left == 0)
        page_add(page, ": every %s has been handed out", noun);
    else if (left <= total)
        page_add(page, ": %" PRIu64 " of %" PRIu64 " %ss handed out (%d%%)", total - left, total,
                 noun, (int)(100.0L * (total - left) / total));
    else
        page_add(page, ": %" PRIu64 " %s%s not handed out yet", left, noun, left == 1 ? "" : "s");
    if (left > 0 && !sections) {
        page_add(page, "; libgomp's next index is ");
        add_index(page, loop, loop->next);
    }
}

void phrase_tasks(struct page *page, const struct report_task *task, size_t count)
{
    const char *state = task->state < TASK_UNKNOWN ? report_task_state_name(task->state) : "other";
    page_add(page, "%zu %s task%s", count, state, count == 1 ? "" : "s");
    const struct report_frame *created = task->created_at;
    if (task->body || created)
        phrase_place(page, task->body ? task->body : created);
    if (task->body && created && !task->body->file) {
        page_add(page, ", created");
        phrase_place(page, created);
    }
}
