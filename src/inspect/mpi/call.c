/* SPDX-License-Identifier: MIT */
#include "call.h"

#include "report/frames.h"
#include "util/text.h"

enum { MAX_CALL_FRAMES = 256 };

bool call_frame_is(const struct call_frame *frame, const char *pattern)
{
    return text_matches(frame->function->function, pattern);
}

static bool may_wait(const char *name)
{
    return mpi_call_class(name) != CALL_OTHER
           || text_matches(name,
                           "MPI_@(Init?(_thread)|Mrecv*|Buffer_detach*|Intercomm_create*"
                           "|Comm_@(accept|connect|create_*|disconnect|join|spawn*)"
                           "|Win_@(allocate*|complete|create*|fence|flush*|free|lock*|start"
                           "|unlock*|wait)|File_@(open|close|set_view|sync|*_all*|*_ordered*))");
}

/* The report leaves out the frames of our preloads, and adds some that are not on the stack. */
static void list_frames(const struct session *session, struct pending_call *call, size_t last)
{
    const struct report_frame *const *next = call->thread->frames.items;
    const struct report_frame *const *end = VECTOR_END(call->thread->frames);
    const struct report_frame *const *own = next + last;
    for (uint64_t i = 0; next <= own && i < MAX_CALL_FRAMES; i++) {
        gompd_frame_t frame;
        const struct report_frame *const *real = next;
        while (real < end && (*real)->inlined)
            real++;
        if (real == end || !session_frame(session, call->seen->lwp, i, &frame))
            return;
        if ((*real)->pc != frame.pc)
            continue;
        next = real + 1;
        VECTOR_ADD(call->frames, (struct call_frame){
                                     .index = i,
                                     .pc = frame.pc,
                                     .sp = frame.sp,
                                     .function = *real,
                                     .replaced = next < end && (*next)->tail_call ? *next : NULL});
        while (next < end && (*next)->tail_call)
            next++;
    }
}

/* A signal from outside, as is sent to get a core, leaves the thread in its wait. */
static bool has_failed(const struct report *report, const struct report_thread *thread)
{
    return thread_crashed(report, thread)
           && (report->has_fault_address || frames_find(thread, "abort"));
}

pending_calls_t pending_calls_find(const struct snapshot *snapshot)
{
    pending_calls_t calls = {0};
    FOR_EACH (seen, snapshot->threads) {
        struct report_thread *thread = reported_thread(snapshot, seen);
        const char *name = frames_mpi_call(thread);
        if (!name)
            continue;
        struct pending_call call = {.seen = seen, .thread = thread, .facts = mpi_call_find(name)};
        list_frames(snapshot->session, &call, frames_mpi_index(thread));
        if (may_wait(name) && !frames_mpi_calls_back(thread) && !seen_in_openmp_wait(seen)
            && !thread->in_handler && !has_failed(snapshot->report, thread))
            call.wait = mpi_wait_new(snapshot->report, thread, name);
        VECTOR_ADD(calls, call);
    }
    return calls;
}

void pending_calls_release(pending_calls_t *calls)
{
    FOR_EACH (call, *calls)
        free(call->frames.items);
    free(calls->items);
}
