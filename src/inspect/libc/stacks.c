/* SPDX-License-Identifier: MIT */
#include "stacks.h"

#include "descriptors.h"

enum { PAGE = 4096 };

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
    ompd_addr_t descriptor = descriptor_find(snapshot, &layout, thread);
    size_t word = session->pointer_size;
    for (ompd_addr_t at = descriptor; descriptor && at < descriptor + layout.size; at += word) {
        ompd_addr_t block = descriptor_word(session, at);
        if (!block || block % PAGE || block >= descriptor)
            continue;
        uint64_t size = descriptor_word(session, at + word);
        uint64_t guard = descriptor_word(session, at + 2 * word);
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
    FOR_EACH (thread, snapshot->threads) {
        struct report_thread *reported = reported_thread(snapshot, thread);
        struct report_stack stack;
        if (!thread_crashed(report, reported) || !thread->sp
            || !(read_recorded_stack(snapshot, thread, &stack)
                 || find_mapped_stack(snapshot, thread, &stack)))
            continue;
        stack.pointer = thread->sp;
        reported->stack = arena_duplicate(&report->arena, &stack, 1, sizeof stack);
    }
}

const struct inspect_reader libc_stacks_reader = {copy, describe};
