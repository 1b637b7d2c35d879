/* SPDX-License-Identifier: MIT */
#include "fault.h"

#include <signal.h>

#include "inspect/frames/stacks.h"
#include "inspect/snapshot/memory.h"
#include "report/dying.h"
#include "util/text.h"

enum {
    MAX_HANDLER_FRAMES = 64,
    MAX_RECORD_DEPTH = 16 << 10, /* a signal's record, with the widest vector registers */
    RECORD_ALIGNMENT = 16,
    SEARCH_STEP = 1024,
    PAGE_FAULT = 14
};

/* x86-64's ucontext_t, in words.  The kernel fills these in for every handler. */
enum { CONTEXT_SP = 20, CONTEXT_PC = 21, CONTEXT_TRAP = 25, CONTEXT_ADDRESS = 27, CONTEXT_WORDS };

/* Looks through `size` bytes for the record of a page fault at exactly that frame. */
static bool find_record(const struct session *session, ompd_addr_t start, size_t size,
                        const gompd_frame_t *struck, uint64_t *address)
{
    uint64_t words[SEARCH_STEP / sizeof(uint64_t) + CONTEXT_WORDS];
    if (!same_text(session->architecture, "x86_64")
        || !session_read(session, start, sizeof *words, size / sizeof *words + CONTEXT_WORDS,
                         words))
        return false;
    for (size_t at = 0; at <= size; at += RECORD_ALIGNMENT) {
        const uint64_t *context = words + at / sizeof *words;
        if (context[CONTEXT_SP] == struck->sp && context[CONTEXT_PC] == struck->pc
            && context[CONTEXT_TRAP] == PAGE_FAULT) {
            *address = context[CONTEXT_ADDRESS];
            return true;
        }
    }
    return false;
}

/* A signal that a handler raises while it is blocked arrives once the handler has returned.  The
   first one's record is then still there, below the stack pointer. */
static bool find_left_record(const struct session *session, const gompd_frame_t *struck,
                             uint64_t *address)
{
    ompd_addr_t top = struck->sp - struck->sp % RECORD_ALIGNMENT - CONTEXT_WORDS * sizeof(uint64_t);
    for (size_t depth = SEARCH_STEP; depth <= MAX_RECORD_DEPTH; depth += SEARCH_STEP)
        if (find_record(session, top - depth, SEARCH_STEP, struck, address))
            return true;
    return false;
}

report_index_t fault_find(const struct snapshot *snapshot, const struct seen_thread *seen)
{
    struct report *report = snapshot->report;
    const struct report_thread *thread = reported_thread(snapshot, seen);
    gompd_frame_t inner;
    if (!thread->frames.count || !session_frame(snapshot->session, seen->lwp, 0, &inner))
        return REPORT_NONE;
    bool found = report->has_fault_address;
    uint64_t address = report->fault_address;
    if (!found && (report->signal == SIGSEGV || report->signal == SIGBUS))
        found = find_left_record(snapshot->session, &inner, &address);

    size_t struck = 0;
    gompd_frame_t frame;
    for (uint64_t i = 1; i < MAX_HANDLER_FRAMES && dying_raises_signal(thread, struck)
                         && session_frame(snapshot->session, seen->lwp, i, &frame);
         i++, inner = frame) {
        report_index_t index = stacks_index(snapshot, seen, (ompd_word_t)i);
        if (!(frame.flags & GOMPD_FRAME_INTERRUPTED) || seen->hidden_frames & BIT(i) || index < 0)
            continue;
        /* The code that returns from a handler finds the record at its stack pointer. */
        bool has_faulted = find_record(snapshot->session, inner.sp, 0, &frame, &address);
        bool has_aborted = dying_calls_abort(thread, (size_t)index);
        /* Otherwise the handler may be a watchdog's, which struck at no place in particular. */
        int handled = index > 0 ? thread->frames.items[index - 1]->signal : 0;
        if (!has_faulted && !has_aborted && !dying_is_fault(handled ? handled : report->signal))
            break;
        found |= has_faulted && !dying_raises_signal(thread, (size_t)index);
        struck = (size_t)index;
    }
    report->has_fault_address = found;
    report->fault_address = found ? address : 0;
    return (report_index_t)struck;
}
