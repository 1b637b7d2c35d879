/* SPDX-License-Identifier: MIT */
#include "placing.h"

#include "inspect/frames/stacks.h"
#include "util/text.h"

typedef VECTOR(struct python_state *) own_states_t;

/* The thread whose stack holds `anchor`, which is the one whose stack pointer is next below it. */
static struct seen_thread *find_runner(const struct snapshot *snapshot, ompd_addr_t anchor)
{
    struct seen_thread *runner = NULL;
    FOR_EACH (thread, snapshot->threads)
        if (thread->sp && thread->sp <= anchor && (!runner || thread->sp > runner->sp))
            runner = thread;
    return runner && anchor < runner->outer_sp ? runner : NULL;
}

/* Of the report's frames at one machine frame, the real function. */
static report_index_t real_frame(const struct snapshot *snapshot, const struct seen_thread *thread,
                                 uint64_t machine_index)
{
    const struct report_thread *reported = reported_thread(snapshot, thread);
    report_index_t index = stacks_index(snapshot, thread, (ompd_word_t)machine_index);
    while (index >= 0 && (size_t)index + 1 < reported->frames.count
           && reported->frames.items[index]->inlined)
        index++;
    return index;
}

/* A native frame reaches from its stack pointer to its caller's.  Gives how many were placed. */
static size_t place_by_anchors(const struct cpython *python, const struct snapshot *snapshot,
                               struct python_state *state)
{
    size_t limit = reported_thread(snapshot, state->thread)->frames.count + 1;
    size_t placed = 0;
    uint64_t first = 0;
    FOR_EACH (copied, state->frames) {
        gompd_frame_t inner;
        gompd_frame_t outer;
        if (copied != state->frames.items
            && (!copied->anchor || copied->anchor == copied[-1].anchor))
            copied->frame.runner = copied[-1].frame.runner;
        for (uint64_t i = first; copied->frame.runner < 0 && i < limit; i++) {
            if (!session_frame(snapshot->session, state->thread->lwp, i, &inner)
                || !session_frame(snapshot->session, state->thread->lwp, i + 1, &outer))
                break;
            if (copied->anchor >= inner.sp && copied->anchor < outer.sp
                && cpython_holds(python, inner.pc)) {
                copied->frame.runner = real_frame(snapshot, state->thread, i);
                first = i;
            }
        }
        if (copied->frame.runner < 0)
            break;
        placed++;
    }
    return placed;
}

static bool is_evaluator(const struct report_frame *frame)
{
    return !frame->inlined && same_text(frame->function, "_PyEval_EvalFrameDefault");
}

static size_t count_evaluators(const struct report_thread *thread)
{
    size_t count = 0;
    FOR_EACH (frame, thread->frames)
        count += is_evaluator(*frame);
    return count;
}

/* Without anchors, each frame has one call of the evaluator.  The innermost call may not have
   linked its frame yet, and a cut stack lacks the outer ones. */
static void place_by_counting(struct report_thread *thread)
{
    size_t calls = count_evaluators(thread);
    size_t frames = thread->python_frames.count;
    size_t spare = !thread->frames_cut && thread->on_cpu && calls == frames + 1 ? 1 : 0;
    if (thread->frames_cut ? calls > frames : calls != frames + spare)
        return;
    struct python_frame *next = thread->python_frames.items;
    for (size_t i = 0, passed = 0; i < thread->frames.count; i++)
        if (is_evaluator(thread->frames.items[i]) && passed++ >= spare)
            (next++)->runner = (report_index_t)i;
}

static ompd_addr_t anchor_of(const struct python_state *state)
{
    return state->frames.items[0].anchor;
}

/* A state whose frames are anchored nowhere on a whole stack is another thread's. */
static bool is_running(const struct cpython *python, const struct snapshot *snapshot,
                       struct python_state *state)
{
    const struct report_thread *reported = reported_thread(snapshot, state->thread);
    return !anchor_of(state) || place_by_anchors(python, snapshot, state) || reported->frames_cut
           || !state->thread->outer_sp;
}

static int compare_depths(const void *left, const void *right)
{
    const struct python_state *a = *(struct python_state *const *)left;
    const struct python_state *b = *(struct python_state *const *)right;
    return anchor_of(a) && anchor_of(b) ? COMPARE(anchor_of(a), anchor_of(b)) : COMPARE(a, b);
}

/* With no anchor, only the count of native frames can show that a borrowed state runs here. */
static void drop_unproven(const struct report_thread *thread, own_states_t *own)
{
    size_t frames = 0;
    size_t kept = 0;
    FOR_EACH (state, *own)
        frames += (*state)->frames.count;
    bool all_run_here = !thread->frames_cut && count_evaluators(thread) == frames;
    FOR_EACH (state, *own)
        if (all_run_here || anchor_of(*state) || !(*state)->may_be_borrowed)
            own->items[kept++] = *state;
    own->count = kept;
}

/* A thread has a state in each interpreter that it has entered. */
static void join_states(struct report *report, struct report_thread *thread, own_states_t *own)
{
    bool has_anchors = false;
    drop_unproven(thread, own);
    qsort(own->items, own->count, sizeof(struct python_state *), compare_depths);
    FOR_EACH (state, *own) {
        FOR_EACH (copied, (*state)->frames)
            LIST_ADD(&report->arena, thread->python_frames, copied->frame);
        has_anchors |= anchor_of(*state) != 0;
        thread->python_frames_cut = (*state)->frames_cut;
        if (thread->python_frames_cut)
            break;
    }
    if (!has_anchors)
        place_by_counting(thread);
}

void placing_assemble(const struct cpython *python, const struct snapshot *snapshot,
                      python_states_t *states)
{
    own_states_t *by_thread = allocate(snapshot->threads.count, sizeof *by_thread);
    FOR_EACH (state, *states) {
        if (!state->frames.count)
            continue;
        if (state->may_be_borrowed && anchor_of(state))
            state->thread = find_runner(snapshot, anchor_of(state));
        if (state->thread && !is_running(python, snapshot, state))
            state->thread = NULL;
        if (state->thread)
            VECTOR_ADD(by_thread[state->thread - snapshot->threads.items], state);
    }
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        if (by_thread[i].count)
            join_states(snapshot->report, &snapshot->report->threads.items[i], &by_thread[i]);
        free(by_thread[i].items);
    }
    free(by_thread);
}
