/* SPDX-License-Identifier: MIT */
#include "stacks.h"

#include "descriptors.h"
#include "inspect/frames/stacks.h"
#include "inspect/snapshot/memory.h"
#include "report/frames.h"

enum { PAGE = 4096, SMALLEST_STACK = 16 << 10, MAX_OVERRUNS = 64 };

/* From glibc 2.42 a guard page may lie inside the stack's mapping, and neighbouring stacks then
   share one.  Only the descriptor has the bounds: three words in a row, which are the start of the
   block that holds the descriptor itself, its size, and that of the guard at its start. */
static bool read_recorded_stack(const struct snapshot *snapshot, const struct seen_thread *thread,
                                struct report_stack *stack)
{
    const struct session *session = snapshot->session;
    struct descriptor_layout layout;
    if (!descriptor_layout_read(session, &layout))
        return false;
    ompd_addr_t descriptor =
        thread->info.pthread ? thread->info.pthread : descriptor_find(snapshot, &layout, thread);
    size_t word = session->pointer_size;
    for (ompd_addr_t at = descriptor; descriptor && at < descriptor + layout.size; at += word) {
        ompd_addr_t block = word_at(session, at);
        if (!block || block % PAGE || block >= descriptor)
            continue;
        uint64_t size = word_at(session, at + word);
        uint64_t guard = word_at(session, at + 2 * word);
        uint64_t below = descriptor - block;
        /* Only thread-local variables lie above the descriptor.  A size is less than an address. */
        bool holds_descriptor = size > below && size - below < below && size < block;
        if (holds_descriptor && guard % PAGE == 0 && guard < below) {
            *stack = (struct report_stack){.start = block + guard, .end = block + size};
            return true;
        }
    }
    return false;
}

/* glibc keeps a thread's descriptor in the last page of its stack.  The kernel may have merged
   that mapping with the one above it. */
static bool find_mapped_stack(const struct snapshot *snapshot, const struct seen_thread *thread,
                              struct report_stack *stack)
{
    ompd_addr_t descriptor =
        (int64_t)thread->lwp == snapshot->report->pid ? 0 : thread->info.pthread;
    inspect_mapping_t mapping;
    if (!snapshot_mapping(snapshot, descriptor ? descriptor : thread->outer_sp, &mapping)
        || mapping.flags & INSPECT_MAPPING_NO_ACCESS)
        return false;
    *stack = (struct report_stack){.start = mapping.start, .end = mapping.end};
    if (descriptor && stack->end - descriptor > 2 * (uint64_t)PAGE)
        stack->end = (descriptor | (PAGE - 1)) + 1;
    return true;
}

static bool find_stack(const struct snapshot *snapshot, const struct seen_thread *thread,
                       struct report_stack *stack)
{
    return read_recorded_stack(snapshot, thread, stack)
           || find_mapped_stack(snapshot, thread, stack);
}

/* ---- Overruns ---- */

/* Spares most threads the search for their bounds.  Stacks that share a mapping are told apart
   only for OpenMP's threads, whose descriptors are at hand. */
static bool may_have_overrun(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    inspect_mapping_t mapping;
    return thread->sp && thread->outer_sp > thread->sp
           && thread->outer_sp - thread->sp > SMALLEST_STACK
           && snapshot_mapping(snapshot, thread->outer_sp, &mapping)
           && (thread->sp < mapping.start
               || (thread->info.pthread && (int64_t)thread->lwp != snapshot->report->pid));
}

/* The thread whose frames begin nearest above `address`, if its stack reaches down that far. */
static const struct seen_thread *stack_owner(const struct snapshot *snapshot, ompd_addr_t address)
{
    const struct seen_thread *nearest = NULL;
    FOR_EACH (thread, snapshot->threads)
        if (thread->outer_sp + SMALLEST_STACK > address
            && (!nearest || thread->outer_sp < nearest->outer_sp))
            nearest = thread;
    struct report_stack stack;
    return nearest && find_stack(snapshot, nearest, &stack) && address >= stack.start
                   && address < stack.end
               ? nearest
               : NULL;
}

/* The outermost that reaches below `start`, or NULL. */
static const struct report_frame *find_crossing(const struct snapshot *snapshot,
                                                const struct seen_thread *thread, ompd_addr_t start)
{
    const struct report_thread *reported = reported_thread(snapshot, thread);
    ompd_word_t crossing = REPORT_NONE;
    gompd_frame_t frame;
    for (uint64_t index = 0; index < reported->frames.count; index++) {
        if (!session_frame(snapshot->session, thread->lwp, index, &frame))
            break;
        if (frame.sp < start)
            crossing = (ompd_word_t)index;
    }
    report_index_t index = stacks_index(snapshot, thread, crossing);
    return index >= 0 ? reported->frames.items[index] : NULL;
}

/* A large frame can step over the guard page without touching it.  So can a trampoline that
   switches stacks on purpose, but that is no Fortran or outlined body, and picks no other thread's
   stack. */
static void find_overrun(const struct snapshot *snapshot, const struct seen_thread *thread,
                         struct report_stack *stack)
{
    if (thread->sp >= stack->start || thread->outer_sp < stack->start
        || thread->outer_sp >= stack->end)
        return;
    const struct seen_thread *victim = stack_owner(snapshot, thread->sp);
    const struct report_frame *crossing = find_crossing(snapshot, thread, stack->start);
    if (crossing && (victim || crossing->construct || file_is_fortran(crossing->file))) {
        stack->overrun = crossing;
        stack->victim = victim ? (report_lwp_t)victim->lwp : 0;
    }
}

/* ---- The reader ---- */

static void copy(const struct snapshot *snapshot)
{
    inspect_process_t process = {0};
    struct report_stack stack;
    if (!ASK_HOST(snapshot->session, get_process, &process) || !process.signal)
        return;
    FOR_EACH (thread, snapshot->threads)
        if (thread->lwp == process.signal_lwp)
            read_recorded_stack(snapshot, thread, &stack);
}

static void describe(const struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    size_t overruns = 0;
    FOR_EACH (thread, snapshot->threads) {
        struct report_thread *reported = reported_thread(snapshot, thread);
        bool crashed = thread_crashed(report, reported) && thread->sp;
        bool is_suspect = overruns < MAX_OVERRUNS && may_have_overrun(snapshot, thread);
        struct report_stack stack;
        if (!(crashed || is_suspect) || !find_stack(snapshot, thread, &stack))
            continue;
        stack.pointer = thread->sp;
        if (is_suspect)
            find_overrun(snapshot, thread, &stack);
        overruns += stack.overrun != NULL;
        if (crashed || stack.overrun)
            reported->stack = arena_duplicate(&report->arena, &stack, 1, sizeof stack);
    }
}

const struct inspect_reader libc_stacks_reader = {copy, describe};
