/* SPDX-License-Identifier: MIT */
#include "library_waits.h"

#include "report/frames.h"

enum { MAX_HANDLERS = 8 };

static bool is_c_librarys_lock(const struct report_thread *thread)
{
    return thread_waits(thread, WAIT_ALLOCATOR) || thread_waits(thread, WAIT_SYSTEM_LOCK)
           || thread_waits(thread, WAIT_STDIO);
}

/* Whether the signal struck in a system library.  In a static program that library's code cannot be
   told from the program's, so any interrupted frame counts. */
static bool interrupted_library(const struct report_thread *thread)
{
    size_t index = frames_signal_index(thread) + 1;
    return index < thread->frames.count
           && (thread->frames.items[index]->origin == ORIGIN_SYSTEM
               || thread->frames.items[0]->origin != ORIGIN_SYSTEM);
}

void find_blocked_handlers(struct diagnosis *diagnosis)
{
    struct map locks = {0};
    FOR_EACH (stuck, diagnosis->hang.stuck) {
        const struct report_thread *thread = *stuck;
        if (!thread->wait || !thread_waits_for_lock_in_handler(thread) || thread->wait->holder
            || thread->wait->absent_holder
            || (is_c_librarys_lock(thread) && !interrupted_library(thread))
            || locks.count == MAX_HANDLERS || !map_add(&locks, thread->wait->address))
            continue;
        struct finding finding = {.kind = FINDING_BLOCKED_IN_HANDLER,
                                  .threads = only_thread(thread)};
        FOR_EACH (other, diagnosis->hang.stuck)
            if (*other != thread && (*other)->wait
                && (*other)->wait->address == thread->wait->address)
                VECTOR_ADD(finding.waiters, *other);
        VECTOR_ADD(diagnosis->findings, finding);
    }
    map_clear(&locks, NULL);
}

static bool all_wait_for(const threads_t *threads, const struct map *locks)
{
    for (size_t i = 0; i < threads->count; i++)
        if (!map_get(locks, threads->items[i]->wait->address))
            return false;
    return true;
}

void refine_self_waits(struct diagnosis *diagnosis)
{
    struct map explained = {0};
    size_t kept = 0;
    FOR_EACH (finding, diagnosis->findings) {
        bool is_of_one = finding->threads.count == 1;
        const struct report_thread *only = is_of_one ? finding->threads.items[0] : NULL;
        if (is_of_one && finding->kind == FINDING_BLOCKED_IN_HANDLER && is_c_librarys_lock(only))
            map_add(&explained, only->wait->address);
        if (is_of_one && finding->kind == FINDING_WAIT_CYCLE) {
            if (thread_waits_for_lock_in_handler(only))
                finding->kind = FINDING_BLOCKED_IN_HANDLER;
            else if (thread_waits(only, WAIT_FORTRAN_IO))
                finding->kind = FINDING_RECURSIVE_IO;
        }
        if (finding->kind == FINDING_LOCK_NEVER_RELEASED
            && all_wait_for(&finding->threads, &explained)) {
            free(finding->threads.items);
            free(finding->waiters.items);
        } else {
            diagnosis->findings.items[kept++] = *finding;
        }
    }
    diagnosis->findings.count = kept;
    map_clear(&explained, NULL);
}
