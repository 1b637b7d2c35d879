/* Each thread's frames.
   SPDX-License-Identifier: MIT */
#include "symbolizer.h"

#include "render/render.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FRAMES = 4096 };

typedef struct step {
    ompd_addr_t pc;
    unsigned flags;
    place_t place;
    const struct report_frame *tail_caller; /* between this step and the one within */
} step_t;

typedef VECTOR(step_t) steps_t;

static bool in_c_library(const struct report_frame *frame)
{
    static const char *const prefixes[] = {"libc.so", "libc-", "libpthread", "libm.so", "ld-"};
    for (size_t i = 0; frame->module && i < COUNT_OF(prefixes); i++)
        if (strncmp(basename(frame->module), prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* Returns whether it reached the outermost frame. */
static bool unwind(snapshot_t *snapshot, thread_t *thread, steps_t *steps)
{
    const inspect_host_t *host = &snapshot->session->host;
    steps->count = 0;
    while (steps->count < MAX_FRAMES) {
        gompd_frame_t frame = {.size = sizeof frame};
        ompd_rc_t rc = host->get_frame(host->context, thread->lwp, steps->count, &frame);
        if (rc != ompd_rc_ok)
            return rc == ompd_rc_unavailable;
        bool is_exact = !steps->count || frame.flags & GOMPD_FRAME_INTERRUPTED;
        thread->in_handler |= is_exact && steps->count;
        if (is_exact)
            thread->sp = frame.sp;
        else
            thread->outer_sp = frame.sp;

        step_t *step = SNAPSHOT_ADD(snapshot, *steps);
        if (!step)
            break;
        step->pc = frame.pc;
        step->flags = is_exact ? 0 : PLACE_RETURN;
        step->place = places_get(snapshot->places, step->pc, step->flags);
        if (!step->place.count) {
            steps->count--;
            break;
        }
    }
    return false;
}

static void give_to_runtime(snapshot_t *snapshot, step_t *step)
{
    place_t place = places_get(snapshot->places, step->pc, step->flags | PLACE_RUNTIME);
    if (place.count)
        step->place = place;
}

/* The C library starts libgomp's workers, and on some architectures makes its futex calls. */
static void mark_helpers(snapshot_t *snapshot, const thread_t *thread, steps_t *steps)
{
    if (thread->wait.kind > gompd_wait_foreign && steps->count > 1
        && in_c_library(steps->items[0].place.frames) && steps->items[1].place.frames->runtime)
        give_to_runtime(snapshot, &steps->items[0]);

    if (thread->runtime < 0 || thread->info.role == gompd_role_initial)
        return;
    size_t first = steps->count;
    while (first && in_c_library(steps->items[first - 1].place.frames))
        first--;
    if (first && steps->items[first - 1].place.frames->runtime)
        while (first < steps->count)
            give_to_runtime(snapshot, &steps->items[first++]);
}

/* Only for the program's own calls: the libraries' tail calls are no news. */
static void deduce_tail_calls(snapshot_t *snapshot, steps_t *steps)
{
    for (size_t i = 1; i < steps->count; i++) {
        step_t *step = &steps->items[i];
        const place_t *inner = &steps->items[i - 1].place;
        if (step->flags & PLACE_RETURN && !step->place.frames->runtime
            && !in_c_library(step->place.frames))
            step->tail_caller =
                places_tail_caller(snapshot->places, step->pc, &inner->frames[inner->count - 1]);
    }
}

static void keep_frames(snapshot_t *snapshot, struct report_thread *thread, const steps_t *steps)
{
    size_t count = 0;
    FOR_EACH (step, *steps)
        count += step->place.count + (step->tail_caller != NULL);
    thread->frames = report_alloc(snapshot->report, count, sizeof(struct report_frame *));
    if (!thread->frames)
        return;
    FOR_EACH (step, *steps) {
        if (step->tail_caller)
            thread->frames[thread->frame_count++] = step->tail_caller;
        for (size_t i = 0; i < step->place.count; i++)
            thread->frames[thread->frame_count++] = &step->place.frames[i];
    }
}

void stacks_assemble(snapshot_t *snapshot)
{
    if (!snapshot->session->host.get_frame)
        return;
    steps_t steps = {0};
    FOR_EACH (thread, snapshot->threads) {
        struct report_thread *shown = thread_report(snapshot, thread);
        shown->frames_cut = !unwind(snapshot, thread, &steps);
        mark_helpers(snapshot, thread, &steps);
        deduce_tail_calls(snapshot, &steps);
        keep_frames(snapshot, shown, &steps);
    }
    free(steps.items);
}

report_index_t stack_index(const struct report_thread *thread, ompd_word_t machine_index)
{
    for (size_t i = 0; machine_index >= 0 && i < thread->frame_count; i++) {
        if (machine_index == 0)
            return (report_index_t)i;
        machine_index -= !thread->frames[i]->inlined;
    }
    return REPORT_NONE;
}

const struct report_frame *stack_find(const struct report_thread *thread, const char *part)
{
    for (size_t i = 0; i < thread->frame_count; i++)
        if (thread->frames[i]->function && strstr(thread->frames[i]->function, part))
            return thread->frames[i];
    return NULL;
}

static bool is_system_frame(const struct report_frame *frame)
{
    static const char *const libraries[] = {"libstdc++", "libgcc_s", "libgfortran", "vdso"};
    for (size_t i = 0; frame->module && i < COUNT_OF(libraries); i++)
        if (strstr(basename(frame->module), libraries[i]))
            return true;
    return frame->runtime || in_c_library(frame)
           || (frame->inlined && frame->file
               && (strstr(frame->file, "/usr/include/") || strstr(frame->file, "/include/c++/")));
}

const struct report_frame *stack_top(const struct report_thread *thread)
{
    size_t first = 0;
    for (size_t i = 0; i < thread->frame_count; i++)
        if (thread->frames[i]->module
            && strncmp(basename(thread->frames[i]->module), "libmpi", strlen("libmpi")) == 0
            && render_mpi_call(thread))
            first = i + 1;
    for (size_t i = first; i < thread->frame_count; i++)
        if (thread->frames[i]->function && !is_system_frame(thread->frames[i]))
            return thread->frames[i];
    return NULL;
}
