/* SPDX-License-Identifier: MIT */
#include "describe.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report/names.h"
#include "report/other_runtime.h"

void describe_process(struct writer *out, const struct report *report)
{
    writer_add(out, "%sprocess", report->is_core ? "core of " : "");
    if (report->pid >= 0)
        writer_add(out, " %" PRId64, report->pid);
    if (report->program)
        writer_add(out, " (%s)", path_base(report->program));
    if (report->rank >= 0)
        writer_add(out, ", rank %" PRId64, report->rank);
    if (report->threads.count == 0)
        return;
    writer_add(out, ": ");
    FOR_EACH (runtime, report->runtimes) {
        const char *kind = runtime->is_libgomp ? "libgomp" : "another OpenMP runtime";
        writer_add(out, "%s", runtime->description ? runtime->description : kind);
        if (report->runtimes.count > 1 && runtime->path)
            writer_add(out, " (%s)", path_base(runtime->path));
        writer_add(out, "%s, ", runtime->agent ? " with the agent" : "");
    }
    writer_count(out, report->threads.count, "thread");
}

void describe_verdict(struct writer *out, enum verdict verdict)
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
    writer_style(out, verdicts[verdict].style);
    writer_add(out, "%s", verdicts[verdict].word);
    writer_style(out, STYLE_PLAIN);
}

void describe_standing(struct writer *out, enum verdict verdict, bool waits_in_mpi)
{
    if (!waits_in_mpi) {
        describe_verdict(out, verdict);
        return;
    }
    writer_style(out, STYLE_STRONG);
    writer_add(out, "IN MPI");
    writer_style(out, STYLE_PLAIN);
}

static void add_name(struct writer *out, const char *name)
{
    char *copy = out->options->full ? NULL : name_shorten(name);
    writer_add(out, "%s", copy ? copy : name);
    free(copy);
}

void describe_sentence(struct writer *out, const char *sentence)
{
    char *copy = out->options->full ? NULL : text_copy(sentence);
    bool shorter =
        copy && name_elide(copy, '<', '>') && strlen(copy) + LONG_NAME < strlen(sentence);
    writer_add(out, "%s", shorter ? copy : sentence);
    free(copy);
}

static void add_file(struct writer *out, const char *file, uint32_t line)
{
    writer_add(out, "%s", out->options->full ? file : path_base(file));
    if (line)
        writer_add(out, ":%" PRIu32, line);
}

static void add_function(struct writer *out, const char *name)
{
    add_name(out, name);
    writer_add(out, "%s", strchr(name, '(') ? "" : "()");
}

static void add_source(struct writer *out, const char *function, const char *file, uint32_t line)
{
    if (function) {
        writer_add(out, " in ");
        add_function(out, function);
    }
    if (file) {
        writer_add(out, " at ");
        add_file(out, file, line);
    }
}

static void add_address(struct writer *out, const char *before, const struct report_frame *frame)
{
    char *name = name_by_address(frame);
    writer_add(out, "%s%s", before, name);
    free(name);
}

void describe_function(struct writer *out, const struct report_frame *frame)
{
    if (frame->is_signal_frame) {
        const char *name = signal_name(frame->signal);
        if (name || !frame->signal)
            writer_add(out, "<%s handler called>", name ? name : "signal");
        else
            writer_add(out, "<handler of signal %" PRId32 " called>", frame->signal);
    } else if (frame->owner) {
        add_name(out, frame->owner);
        writer_add(out, " [%s]", frame->construct ? frame->construct : "construct");
    } else if (frame->function) {
        add_name(out, frame->function);
    } else {
        add_address(out, "", frame);
    }
}

void describe_location(struct writer *out, const struct row *row)
{
    const struct report_frame *frame = row->frame;
    if (frame->is_signal_frame && !out->options->runtime_frames)
        return;
    bool hide_source = frame->origin == ORIGIN_SYSTEM && !out->options->runtime_frames;
    const char *installed =
        row->code != PYTHON_NONE && !out->options->full ? python_installed_path(frame->file) : NULL;
    const char *slash = installed ? strchr(installed, '/') : NULL;
    /* A package's files have names like base.py. */
    if (slash)
        writer_add(out, "%.*s/%s", (int)(slash - installed), installed,
                   slash + 1 == path_base(installed) ? "" : ".../");
    if (frame->file && !hide_source)
        add_file(out, frame->file, row->line);
    else if (frame->module && (frame->function || !frame->offset))
        add_file(out, frame->module, 0);
}

void describe_place(struct writer *out, const struct report_frame *frame)
{
    /* This directive's task has no body, and libompd gives the entry point in its place. */
    if (frame->function && strcmp(frame->function, "GOMP_taskwait_depend_nowait") == 0) {
        writer_add(out, " for taskwait depend nowait");
        return;
    }
    if (!frame->function && !frame->owner && !frame->file)
        add_address(out, " at ", frame);
    add_source(out, frame_function(frame), frame->file, frame->line);
}

void describe_region(struct writer *out, const struct report *report,
                     const struct report_region *region)
{
    writer_add(out, "%sparallel region", region->level > 1 ? "nested " : "");
    add_source(out, region->function, region->file, region->line);
    if (region_address(region))
        add_address(out, " at ", region_address(region));
    if (region->level > 1)
        writer_add(out, ", level %" PRId32, region->level);
    if (region->team_size >= 0) {
        writer_add(out, ", ");
        writer_count(out, (size_t)region->team_size, "thread");
    }
    if (region->requested_size > region->team_size && region->team_size >= 0)
        writer_add(out, " of the %" PRId32 " asked for", region->requested_size);
    const char *path = region->runtime >= 0 ? report->runtimes.items[region->runtime].path : NULL;
    if (path && report->runtimes.count > 1)
        writer_add(out, ", run by %s", path_base(path));
    writer_add(out, "%s%s", region->cancelled ? ", cancelled" : "",
               region->in_transition ? ", starting or ending" : "");
}

static const char *why_missing(const struct report *report, const struct report_region *region)
{
    bool forked = region->lost_in_fork.count > 0;
    bool exited = region->exited.count > 0;
    FOR_EACH (finding, report->findings) { /* the first release stored only these */
        forked |= !report->facts && finding->kind == FINDING_FORK_AFTER_PARALLEL;
        exited |= !report->facts && finding->kind == FINDING_MISSING_THREAD;
    }
    if (region->in_transition)
        return "not in the team at this moment";
    const struct report_thread *primary = report_find_thread(report, region->primary);
    bool is_in_doubt =
        primary && primary->pool >= 0 && report->pools.items[primary->pool].cause_in_doubt;
    if (forked != exited && !is_in_doubt)
        return forked ? "missing: only in the parent process" : "missing: exited";
    return "missing: not found in this process";
}

bool describe_missing(struct writer *out, const struct report *report,
                      const struct report_region *region, size_t column)
{
    numbers_t missing = {0};
    for (size_t i = 0; i < region->members.count; i++)
        if (region->members.items[i] == 0)
            VECTOR_ADD(missing, (int64_t)i);
    if (missing.count == 0)
        return false;
    writer_numbers(out, "thread", &missing);
    writer_tab(out, column);
    writer_add(out, "%s", why_missing(report, region));
    free(missing.items);
    return true;
}

void describe_idle(struct writer *out, const struct outline *outline)
{
    const struct report *report = outline->report;
    writer_count(out, groups_members_from(&outline->parts[OUTLINE_IDLE].threads, 0), "idle worker");
    size_t pools = 0;
    FOR_EACH (pool, report->pools)
        pools += pool->idle.count > 0;
    if (pools > 1)
        writer_add(out, " in %zu pools", pools);
}

static void add_numbers(struct writer *out, const struct report *report, const numbers_t *threads,
                        bool by_thread_num)
{
    numbers_t numbers = {0};
    FOR_EACH (index, *threads)
        by_thread_num &= report->threads.items[*index].thread_num >= 0;
    FOR_EACH (index, *threads) {
        const struct report_thread *thread = &report->threads.items[*index];
        VECTOR_ADD(numbers, by_thread_num ? (int64_t)thread->thread_num : (int64_t)thread->lwp);
    }
    writer_numbers(out, by_thread_num ? "thread" : "LWP", &numbers);
    free(numbers.items);
}

void describe_threads(struct writer *out, const struct report *report,
                      const struct section *section, const numbers_t *threads)
{
    add_numbers(out, report, threads, section->region != NULL);
}

void describe_lwps(struct writer *out, const struct report *report, const numbers_t *threads)
{
    add_numbers(out, report, threads, false);
}

void describe_thread(struct writer *out, const struct report_region *region, report_lwp_t lwp)
{
    for (size_t i = 0; region && region->level != 0 && i < region->members.count; i++) {
        if (region->members.items[i] == lwp) {
            writer_add(out, "thread %zu", i);
            return;
        }
    }
    writer_add(out, "LWP %" PRIu32, lwp);
}

/* libgomp counts those at the region's end apart from those at a barrier within it. */
static int32_t arrivals(const struct report *report, const struct report_region *region,
                        enum thread_state state)
{
    if (state == STATE_WAIT_BARRIER_IMPLICIT_PARALLEL)
        return region->arrived_end;
    if (state != STATE_WAIT_BARRIER || region->arrived_end <= 0)
        return region->arrived_inner;
    if (region->arrived_inner <= 0)
        return region->arrived_end;
    /* This barrier's kind is not known.  It is the inner one if others account for the end. */
    int32_t seen_at_end = 0;
    FOR_EACH (lwp, region->members) {
        const struct report_thread *member = report_find_thread(report, *lwp);
        seen_at_end += member && member->region == region - report->regions.items
                       && member->state == STATE_WAIT_BARRIER_IMPLICIT_PARALLEL;
    }
    return seen_at_end == region->arrived_end ? region->arrived_inner : REPORT_NONE;
}

static void add_wait(struct writer *out, const struct report *report,
                     const struct report_thread *thread)
{
    const struct report_region *region = thread_region(report, thread);
    const struct report_wait *wait = thread->wait;
    if (wait->description)
        writer_add(out, "waiting %s", wait->description);
    else
        writer_add(out, "waiting%s%s", wait->name ? " for " : "", wait->name ? wait->name : "");

    if (region && !region->in_transition && wait->kind == WAIT_BARRIER) {
        int32_t arrived = arrivals(report, region, thread->state);
        if (arrived > 0 && arrived <= region->team_size)
            writer_add(out, " (%" PRId32 " of %" PRId32 " arrived)", arrived, region->team_size);
    }
    if (wait->holder && wait->kind != WAIT_JOIN) {
        writer_add(out, ", held by ");
        describe_thread(out, region, wait->holder);
    }
    if (wait->holder && wait->held_from) {
        writer_add(out, ", taken");
        describe_place(out, wait->held_from);
    }
}

static void add_other_runtime(struct writer *out, const struct report_thread *thread)
{
    const char *call = other_runtime_call(thread);
    if (thread_is_docked(thread))
        writer_add(out, "asleep in the OpenMP runtime: idle, or at the end of a region");
    else
        writer_add(out, "in %s, and may be waiting", call ? call : "the OpenMP runtime");
}

void describe_activity(struct writer *out, const struct report *report,
                       const struct report_thread *thread, const struct stack *stack)
{
    enum thread_state state = thread->state;
    const char *mpi_call = frames_mpi_call(thread);
    const char *library_call = stack_library_call(stack, thread);
    bool in_openmp_wait = state_is_wait(state);

    if (thread_crashed(report, thread)) {
        writer_style(out, STYLE_BAD);
        writer_add(out, "crashed with ");
        if (signal_name(report->signal))
            writer_add(out, "%s", signal_name(report->signal));
        else
            writer_add(out, "signal %d", report->signal);
        writer_style(out, STYLE_PLAIN);
    } else if (thread_waits(thread, WAIT_MPI) && thread->wait->description) {
        writer_add(out, "%s", thread->wait->description);
    } else if (mpi_call && !in_openmp_wait) {
        writer_add(out, "in %s", mpi_call);
    } else if (thread->wait && !(thread_wait_has(thread, IS_VAGUE) && library_call)) {
        add_wait(out, report, thread);
    } else if (in_openmp_wait) {
        writer_add(out, "waiting (%s)", state_name(state));
    } else if (thread->unread) {
        writer_add(out, "could not be read");
    } else if (other_runtime_is_running(report, thread)) {
        add_other_runtime(out, thread);
    } else if (state == STATE_IDLE) {
        writer_add(out, "idle");
    } else if (state == STATE_OVERHEAD) {
        writer_add(out, "inside libgomp");
    } else if (state == STATE_UNKNOWN && thread->wait_unknown && thread->frames.count
               && thread->frames.items[0]->runtime) {
        writer_add(out, "inside libgomp, and may be waiting");
    } else if (library_call) {
        writer_add(out, "%sin ", thread->wait ? "waiting " : "");
        add_function(out, library_call);
    } else {
        writer_add(out, "%s",
                   state == STATE_UNDEFINED || state == STATE_UNKNOWN ? "in no known wait"
                                                                      : "working");
    }
}

static void add_index(struct writer *out, const struct report_loop *loop, int64_t index)
{
    if (loop->is_unsigned)
        writer_add(out, "%" PRIu64, (uint64_t)index);
    else
        writer_add(out, "%" PRId64, index);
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

void describe_loop(struct writer *out, const struct report_loop *loop)
{
    bool sections = loop->schedule == SCHEDULE_SECTIONS;
    const char *noun = sections ? "section" : "iteration";
    if (sections)
        writer_add(out, "sections");
    else
        writer_add(out, "%s%s loop",
                   loop->doacross  ? "doacross "
                   : loop->ordered ? "ordered "
                                   : "",
                   loop->schedule != SCHEDULE_UNKNOWN ? schedule_name(loop->schedule)
                                                      : "worksharing");
    if (loop->site)
        describe_place(out, loop->site);
    if (!sections && loop->chunk > 0)
        writer_add(out, ", chunk %" PRId64, loop->chunk);
    if (loop->step == 0)
        return;

    uint64_t total = loop->has_first ? iterations_from(loop, loop->first) : 0;
    uint64_t left = loop->has_next ? iterations_from(loop, loop->next) : 0;
    if (!loop->has_next) {
        if (total > 0)
            writer_add(out, ": %" PRIu64 " %s%s", total, noun, total == 1 ? "" : "s");
        return;
    }
    /* The bounds are crossed: the index is unsigned, and that could not be known. */
    if (left == 0 && loop->next != loop->end)
        return;
    if (left == 0)
        writer_add(out, ": every %s has been handed out", noun);
    else if (left <= total)
        writer_add(out, ": %" PRIu64 " of %" PRIu64 " %ss handed out (%d%%)", total - left, total,
                   noun, (int)(100.0L * (total - left) / total));
    else
        writer_add(out, ": %" PRIu64 " %s%s not handed out yet", left, noun, left == 1 ? "" : "s");
    if (left > 0 && !sections) {
        writer_add(out, "; libgomp's next index is ");
        add_index(out, loop, loop->next);
    }
}

void describe_tasks(struct writer *out, const struct report_task *task, size_t count)
{
    const char *state = task->state != TASK_UNKNOWN ? task_state_name(task->state) : "other";
    writer_add(out, "%zu %s task%s", count, state, count == 1 ? "" : "s");
    const struct report_frame *created = task->created_at;
    if (task->body || created)
        describe_place(out, task->body ? task->body : created);
    if (task->body && created && (!task->body->file || task->body->runtime)) {
        writer_add(out, ", created");
        describe_place(out, created);
    }
}
