/* The control word names no thread.  But the function that calls the routine is the one in which
   the others sleep, and for a cancellation it keeps a handler and the word's address in its frame.
   SPDX-License-Identifier: MIT */
#include "once.h"

#include <linux/futex.h>

#include "frame_memory.h"
#include "inspect/snapshot/memory.h"

enum { STATE_BITS = 3, IN_PROGRESS = 1 /* the other bits count forks */ };
enum { FUNCTION_SIZE = 512, FRAME_SIZE = 512 }; /* at most */
enum { MAX_SEARCHED_FRAMES = 4096 };

bool once_is_in_progress(const gompd_wait_info_t *wait)
{
    return wait->futex_op == FUTEX_WAIT && (wait->value & STATE_BITS) == IN_PROGRESS;
}

bool once_is_awaited(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    const struct report_thread *reported = reported_thread(snapshot, thread);
    return once_is_in_progress(&thread->wait) && thread->wait.is_shared == 0
           && reported->frames.count > 1 && !reported->frames.items[0]->function
           && is_in_c_library(snapshot->session, thread->pc)
           && !is_in_c_library(snapshot->session, reported->frames.items[1]->pc);
}

static bool is_near(ompd_addr_t a, ompd_addr_t b)
{
    return MAX(a, b) - MIN(a, b) < FUNCTION_SIZE;
}

static bool runs_routine(const struct session *session, const struct frame_memory *frame,
                         const struct seen_thread *waiter)
{
    if (frame->is_interrupted || !is_near(frame->pc, waiter->pc)
        || frame->end - frame->start > FRAME_SIZE)
        return false;
    size_t word = session->pointer_size;
    for (ompd_addr_t at = frame->start; at + word < frame->end; at += word)
        if (word_at(session, at + word) == waiter->wait.address
            && is_near(word_at(session, at), waiter->pc))
            return true;
    return false;
}

const struct seen_thread *once_find_runner(const struct snapshot *snapshot,
                                           const struct seen_thread *waiter)
{
    const struct seen_thread *runner = NULL;
    FOR_EACH (thread, snapshot->threads) {
        struct frame_memory frame;
        for (size_t i = 1; i < MAX_SEARCHED_FRAMES && frame_memory_get(snapshot, thread, i, &frame);
             i++) {
            if (!runs_routine(snapshot->session, &frame, waiter))
                continue;
            if (runner && runner != thread)
                return NULL;
            runner = thread;
        }
    }
    return runner;
}
