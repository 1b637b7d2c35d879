/* The kernel leaves a signal's number on the stack only for a handler that has asked for it.  But
   it always saves the signal mask there, and then blocks the signal: so that is among those which
   are blocked within the handler and were not before.
   SPDX-License-Identifier: MIT */
#include "signal_frames.h"

#include "frame_memory.h"
#include "inspect/frames/stacks.h"
#include "inspect/snapshot/memory.h"
#include "util/text.h"

enum { LAST_SIGNAL = 64, MAX_SEARCHED_FRAMES = 4096 };

/* Offsets from the stack pointer that a handler returns with. */
static const struct layout {
    const char *architecture;
    uint64_t mask;
    uint64_t information;
} layouts[] = {{"x86_64", 296, 304}, {"aarch64", 168, 0}};

static const struct layout *find_layout(const struct session *session)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (same_text(session->architecture, layouts[i].architecture))
            return &layouts[i];
    return NULL;
}

/* 0 unless a siginfo_t lies there: a number, no error, and zeroes at its end. */
static int32_t read_information(const struct session *session, ompd_addr_t address)
{
    enum { NUMBER, ERROR, FIRST_UNUSED = 12, INTS = 32 };
    int32_t ints[INTS];
    if (!session_read(session, address, sizeof *ints, INTS, ints) || ints[ERROR])
        return 0;
    for (size_t i = FIRST_UNUSED; i < INTS; i++)
        if (ints[i])
            return 0;
    return ints[NUMBER] > 0 && ints[NUMBER] <= LAST_SIGNAL ? ints[NUMBER] : 0;
}

/* `mask` is that within the handler, or 0 if that is not known; it becomes that of the code which
   was interrupted.  A mask that is not `exact` may have changed since the stop. */
static int32_t find_signal(const struct snapshot *snapshot, ompd_addr_t sp, uint64_t *mask,
                           bool is_exact)
{
    const struct layout *layout = find_layout(snapshot->session);
    uint64_t candidates = *mask;
    *mask = 0;
    if (!layout || !session_read(snapshot->session, sp + layout->mask, sizeof *mask, 1, mask))
        return 0;
    candidates &= ~*mask;
    int32_t recorded = read_information(snapshot->session, sp + layout->information);
    /* A handler that was for one use only is no longer listed. */
    uint64_t caught = candidates & snapshot->report->handlers;
    if (__builtin_popcountll(candidates) > 1 && __builtin_popcountll(caught) == 1)
        candidates = caught;
    if (is_exact && __builtin_popcountll(candidates) == 1)
        return __builtin_ctzll(candidates) + 1;
    return recorded && candidates & BIT(recorded - 1) ? recorded : 0;
}

static void mark_frames(const struct snapshot *snapshot, const struct seen_thread *seen)
{
    const struct session *session = snapshot->session;
    struct report_thread *thread = reported_thread(snapshot, seen);
    uint64_t mask = 0;
    if (!ASK_HOST(session, get_signal_mask, seen->lwp, &mask))
        mask = 0;
    bool is_exact = !session->host.stop || thread->blocked || seen->syscall >= 0;
    struct frame_memory inner = {0};
    struct frame_memory frame;
    for (size_t i = 0; i < MAX_SEARCHED_FRAMES && frame_memory_get(snapshot, seen, i, &frame);
         i++, inner = frame) {
        if (!frame.is_interrupted)
            continue;
        int32_t signal = find_signal(snapshot, inner.start, &mask, is_exact);
        is_exact = true;
        report_index_t index = stacks_index(snapshot, seen, (ompd_word_t)i) - 1;
        if (index < 0 || thread->frames.items[index]->pc != inner.pc)
            continue;
        struct report_frame *marked = arena_duplicate(
            &snapshot->report->arena, thread->frames.items[index], 1, sizeof *marked);
        marked->is_signal_frame = true;
        marked->signal = signal;
        thread->frames.items[index] = marked;
    }
}

static void copy(const struct snapshot *snapshot)
{
    (void)snapshot; /* the host copies stacks */
}

static void describe(const struct snapshot *snapshot)
{
    FOR_EACH (thread, snapshot->threads)
        if (reported_thread(snapshot, thread)->in_handler)
            mark_frames(snapshot, thread);
}

const struct inspect_reader libc_signal_frames_reader = {copy, describe};
