/* SPDX-License-Identifier: MIT */
#include "stacks.h"

#include <string.h>

#include "inspect/snapshot/runtimes.h"
#include "library_call.h"
#include "mpi_entry.h"
#include "util/text.h"

enum { MAX_FRAMES = 4096, HIDING_DEPTH = 64 };

/* One machine frame. */
struct step {
    ompd_addr_t pc;
    unsigned flags;
    const struct machine_frame *machine;
    /* Functions that this step has called, and that have left by tail calls: first `tail_caller`,
       then `mpi_entry`. */
    const struct report_frame *tail_caller;
    const struct report_frame *mpi_entry;
};

typedef VECTOR(struct step) steps_t;

static enum origin origin_at(const steps_t *steps, size_t index)
{
    return steps->items[index].machine->frames[0].origin;
}

/* Returns whether it reached the outermost frame. */
static bool unwind(const struct snapshot *snapshot, struct symbolizer *symbolizer,
                   struct seen_thread *thread, steps_t *steps)
{
    const inspect_host_t *host = &snapshot->session->host;
    for (steps->count = 0; steps->count < MAX_FRAMES;) {
        gompd_frame_t frame = {.size = sizeof frame};
        ompd_rc_t rc = host->get_frame(host->context, thread->lwp, steps->count, &frame);
        if (rc != ompd_rc_ok)
            return rc == ompd_rc_unavailable;
        bool is_exact = !steps->count || frame.flags & GOMPD_FRAME_INTERRUPTED;
        reported_thread(snapshot, thread)->in_handler |= is_exact && steps->count;
        if (is_exact)
            thread->sp = frame.sp;
        else
            thread->outer_sp = frame.sp;
        unsigned flags = is_exact ? 0 : FRAME_AFTER_CALL;
        VECTOR_ADD(*steps, (struct step){.pc = frame.pc,
                                         .flags = flags,
                                         .machine = symbolizer_frame(symbolizer, frame.pc, flags)});
    }
    return false;
}

static void give_to_runtime(struct symbolizer *symbolizer, struct step *step)
{
    step->machine = symbolizer_frame(symbolizer, step->pc, step->flags | FRAME_FOR_RUNTIME);
}

/* The C library starts libgomp's workers, and on some architectures makes its futex calls. */
static void mark_libgomps_calls(struct symbolizer *symbolizer, const struct seen_thread *thread,
                                steps_t *steps)
{
    if ((seen_in_openmp_wait(thread) || thread->wait.kind == gompd_wait_dock) && steps->count > 1
        && origin_at(steps, 0) == ORIGIN_SYSTEM && origin_at(steps, 1) == ORIGIN_OPENMP)
        give_to_runtime(symbolizer, &steps->items[0]);

    if (thread->runtime < 0 || thread->info.role == gompd_role_initial)
        return;
    size_t first = steps->count;
    while (first && origin_at(steps, first - 1) == ORIGIN_SYSTEM)
        first--;
    if (first && origin_at(steps, first - 1) == ORIGIN_OPENMP)
        while (first < steps->count)
            give_to_runtime(symbolizer, &steps->items[first++]);
}

static bool is_other_runtime(const struct symbolizer *symbolizer, const struct step *step)
{
    return runtimes_other_at(symbolizer->snapshot->session, step->pc) >= 0;
}

/* Any other function of the C library's that it seems to call is a tail call of the program's. */
static bool is_runtimes_way_to_wait(const struct step *step)
{
    const char *name = step->machine->frames[step->machine->count - 1].function;
    return name
           && (strstr(name, "pthread_cond_") || strstr(name, "sched_yield")
               || same_text(name, "syscall"));
}

/* LLVM's runtime starts its workers, sleeps and yields in the C library. */
static void mark_other_runtime(struct symbolizer *symbolizer, steps_t *steps)
{
    size_t inner = 0;
    size_t outer = steps->count;
    while (inner < outer && origin_at(steps, inner) == ORIGIN_SYSTEM
           && (inner == 0 || steps->items[inner].flags & FRAME_AFTER_CALL))
        inner++;
    while (outer > inner && origin_at(steps, outer - 1) == ORIGIN_SYSTEM)
        outer--;
    if (inner == outer)
        return;
    if (is_other_runtime(symbolizer, &steps->items[outer - 1]))
        while (outer < steps->count)
            give_to_runtime(symbolizer, &steps->items[outer++]);
    if (is_other_runtime(symbolizer, &steps->items[inner])
        && steps->items[inner].flags & FRAME_AFTER_CALL && inner > 0
        && is_runtimes_way_to_wait(&steps->items[inner - 1]))
        while (inner > 0)
            give_to_runtime(symbolizer, &steps->items[--inner]);
}

/* Only for the program's own calls: the libraries' tail calls are no news. */
static void deduce_tail_calls(struct symbolizer *symbolizer, steps_t *steps)
{
    for (size_t i = 1; i < steps->count; i++) {
        struct step *step = &steps->items[i];
        const struct machine_frame *inner = steps->items[i - 1].machine;
        if (step->flags & FRAME_AFTER_CALL && origin_at(steps, i) != ORIGIN_OPENMP
            && origin_at(steps, i) != ORIGIN_SYSTEM)
            step->tail_caller =
                symbolizer_tail_caller(symbolizer, step->pc, &inner->frames[inner->count - 1]);
    }
}

static void name_mpi_entries(struct symbolizer *symbolizer, struct flow *flow,
                             const struct seen_thread *thread, steps_t *steps)
{
    for (size_t i = 1; i < steps->count; i++) {
        struct step *step = &steps->items[i];
        const struct machine_frame *inner = steps->items[i - 1].machine;
        if (step->flags & FRAME_AFTER_CALL && origin_at(steps, i - 1) == ORIGIN_MPI)
            step->mpi_entry = mpi_entry_find(symbolizer, flow, thread->lwp, i - 1,
                                             &inner->frames[inner->count - 1],
                                             &step->machine->frames[step->machine->count - 1]);
    }
}

/* Decoding the call pays only where a library holds a thread up, not for idle ones. */
static void name_library_calls(struct symbolizer *symbolizer, struct flow *flow,
                               const struct seen_thread *thread, steps_t *steps)
{
    if (thread->wait.kind != gompd_wait_foreign || thread->wait.blocked != 1
        || (thread->use < USE_TEAM && !reported_thread(symbolizer->snapshot, thread)->in_handler))
        return;
    for (size_t i = 1; i < steps->count; i++) {
        struct step *step = &steps->items[i];
        const struct step *inner = &steps->items[i - 1];
        if (!step->tail_caller && step->flags & FRAME_AFTER_CALL
            && origin_at(steps, i) == ORIGIN_PROGRAM)
            step->tail_caller = library_call_find(
                symbolizer, flow, &inner->machine->frames[inner->machine->count - 1],
                inner->flags & FRAME_AFTER_CALL ? inner->pc - 1 : inner->pc, step->pc);
    }
}

/* The libraries that `ompstack run` preloads stand between the program and its exit, its handler
   or MPI.  Their functions are no calls that the program has made. */
static void hide_preload(struct seen_thread *thread, steps_t *steps)
{
    size_t count = 0;
    for (size_t i = 0; i < steps->count; i++) {
        const char *module = steps->items[i].machine->frames[0].module;
        if (i < HIDING_DEPTH && module
            && (same_text(path_base(module), "gompd-run.so")
                || same_text(path_base(module), "gompd-mpi.so")))
            thread->hidden_frames |= BIT(i);
        else
            steps->items[count++] = steps->items[i];
    }
    steps->count = count;
}

static void keep_frames(struct report *report, struct report_thread *thread, const steps_t *steps)
{
    size_t count = 0;
    FOR_EACH (step, *steps)
        count += step->machine->count + (step->tail_caller ? 1 : 0) + (step->mpi_entry ? 1 : 0);
    LIST_ALLOCATE(&report->arena, thread->frames, count);
    const struct report_frame **next = thread->frames.items;
    FOR_EACH (step, *steps) {
        if (step->mpi_entry)
            *next++ = step->mpi_entry;
        if (step->tail_caller)
            *next++ = step->tail_caller;
        for (size_t i = 0; i < step->machine->count; i++)
            *next++ = &step->machine->frames[i];
    }
}

void stacks_assemble(struct snapshot *snapshot, struct symbolizer *symbolizer)
{
    if (!snapshot->session->host.get_frame)
        return;
    steps_t steps = {0};
    struct flow *flow = snapshot->is_tick ? NULL : flow_open(snapshot->session);
    FOR_EACH (thread, snapshot->threads) {
        struct report_thread *reported = reported_thread(snapshot, thread);
        reported->frames_cut = !unwind(snapshot, symbolizer, thread, &steps);
        mark_libgomps_calls(symbolizer, thread, &steps);
        mark_other_runtime(symbolizer, &steps);
        deduce_tail_calls(symbolizer, &steps);
        if (flow)
            name_library_calls(symbolizer, flow, thread, &steps);
        hide_preload(thread, &steps);
        if (flow)
            name_mpi_entries(symbolizer, flow, thread, &steps);
        keep_frames(snapshot->report, reported, &steps);
    }
    if (flow)
        flow_close(flow);
    free(steps.items);
}

report_index_t stacks_index(const struct snapshot *snapshot, const struct seen_thread *seen,
                            ompd_word_t machine_index)
{
    const struct report_thread *thread = reported_thread(snapshot, seen);
    for (ompd_word_t i = MIN(machine_index, HIDING_DEPTH) - 1; i >= 0; i--)
        if (seen->hidden_frames & BIT(i))
            machine_index--;
    for (size_t i = 0; machine_index >= 0 && i < thread->frames.count; i++) {
        if (machine_index == 0)
            return (report_index_t)i;
        if (!thread->frames.items[i]->inlined)
            machine_index--;
    }
    return REPORT_NONE;
}
