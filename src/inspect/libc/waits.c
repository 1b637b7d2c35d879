/* SPDX-License-Identifier: MIT */
#include "waits.h"

#include <linux/futex.h>

#include "descriptors.h"
#include "frame_memory.h"
#include "inspect/snapshot/memory.h"
#include "inspect/snapshot/runtimes.h"
#include "mutexes.h"
#include "once.h"
#include "report/frames.h"
#include "rwlocks.h"
#include "streams.h"
#include "wait_calls.h"

enum { LOCK_CONTENDED = 2 };
enum { LAST_JOIN_STATE = 3, DESCRIPTOR_ALIGNMENT = 16 };

/* The C library's layout, once a wait has needed it. */
struct descriptors {
    bool is_read;
    bool is_known;
    struct descriptor_layout layout;
};

/* NULL unless the C library is glibc. */
static const struct descriptor_layout *layout_of(const struct snapshot *snapshot,
                                                 struct descriptors *descriptors)
{
    if (!descriptors->is_read)
        descriptors->is_known = descriptor_layout_read(snapshot->session, &descriptors->layout);
    descriptors->is_read = true;
    return descriptors->is_known ? &descriptors->layout : NULL;
}

/* pthread_join sleeps on a word in the other thread's descriptor, which the kernel clears when that
   thread ends.  It is the thread's id or, from glibc 2.43, a small number that gives its state.  No
   other word in a descriptor is waited on as a shared futex. */
static const struct seen_thread *find_joined(const struct snapshot *snapshot,
                                             const gompd_wait_info_t *wait,
                                             struct descriptors *descriptors)
{
    bool may_be_state = wait->value > 0 && wait->value <= LAST_JOIN_STATE;
    if (wait->is_shared != 1
        || !(may_be_state || snapshot_thread(snapshot, (gompd_lwp_t)wait->value)))
        return NULL;
    const struct descriptor_layout *layout = layout_of(snapshot, descriptors);
    if (!layout)
        return NULL;
    const struct seen_thread *joined =
        descriptor_thread(snapshot, layout, wait->address - layout->id);
    /* The state's offset is not exported. */
    for (uint64_t offset = wait->address % DESCRIPTOR_ALIGNMENT;
         may_be_state && !joined && offset < layout->size; offset += DESCRIPTOR_ALIGNMENT)
        joined = descriptor_thread(snapshot, layout, wait->address - offset);
    return joined;
}

static bool is_on_a_stack(const struct snapshot *snapshot, const inspect_mapping_t *mapping)
{
    FOR_EACH (thread, snapshot->threads)
        if (thread->sp >= mapping->start && thread->sp < mapping->end)
            return true;
    return false;
}

/* libstdc++ and robust mutexes make shared futex calls on memory that no other process has. */
static enum sharing find_sharing(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    const struct report_thread *reported = reported_thread(snapshot, thread);
    inspect_mapping_t mapping;
    if (thread->wait.is_shared == 0 || reported->wait->kind == WAIT_JOIN)
        return SHARING_PRIVATE;
    bool is_mapped = snapshot_mapping(snapshot, thread->wait.address, &mapping);
    if (mapping.flags & INSPECT_MAPPING_PRIVATE)
        return SHARING_PRIVATE;
    if (is_mapped && !snapshot->report->is_core)
        return SHARING_SHARED;
    const struct wait_call *call = wait_calls_find(reported);
    if (file_at(snapshot->session, thread->wait.address) || (call && call->is_local)
        || is_on_a_stack(snapshot, &mapping))
        return SHARING_PRIVATE;
    return SHARING_UNKNOWN;
}

/* The C library's own locks, and those of its streams. */
static bool is_low_level_lock(const gompd_wait_info_t *wait)
{
    return wait->futex_op == FUTEX_WAIT && wait->value == LOCK_CONTENDED;
}

static void describe_low_level_lock(const struct snapshot *snapshot,
                                    const struct seen_thread *thread,
                                    struct descriptors *descriptors)
{
    struct report_wait *wait = reported_thread(snapshot, thread)->wait;
    struct stream_lock lock =
        streams_read_lock(snapshot, layout_of(snapshot, descriptors), wait->address);
    wait->kind = lock.is_streams ? WAIT_STDIO : WAIT_SYSTEM_LOCK;
    /* The value alone could be that of a program's own futex. */
    wait->checks_owner = frames_find(reported_thread(snapshot, thread), "lll_lock_wait") != NULL;
    /* A few of the library's other locks are laid out like a stream's. */
    if (lock.holder && (lock.is_streams || is_in_c_library(snapshot->session, thread->pc)))
        wait->holder = (report_lwp_t)lock.holder->lwp;
    wait->name = streams_name(snapshot->report, lock.descriptor);
    if (wait->name)
        wait->description = report_format(snapshot->report, "for the lock of %s", wait->name);
}

/* sem_wait leaves the stack by a tail call, so a stripped glibc shows no name.  On 64-bit targets a
   semaphore is its value and its number of waiters in one word, then whether it is shared. */
static bool awaits_semaphore(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    const struct session *session = snapshot->session;
    const struct report_thread *reported = reported_thread(snapshot, thread);
    enum { VALUE, WAITERS, SHARING, INTS };
    uint32_t ints[INTS];
    if (thread->wait.futex_op != FUTEX_WAIT_BITSET || thread->wait.value != 0 || session->big_endian
        || session->pointer_size != sizeof(uint64_t) || reported->frames.count < 2
        || !is_in_c_library(session, thread->pc)
        || !session_read(session, thread->wait.address, sizeof *ints, INTS, ints))
        return false;
    for (size_t i = 0; i < reported->frames.count && !reported->frames.items[i]->is_signal_frame
                       && module_is_c_library(reported->frames.items[i]->module);
         i++)
        if (reported->frames.items[i]->function)
            return false;
    return ints[WAITERS] > 0 && ints[WAITERS] <= snapshot->threads.count
           && ints[SHARING] == (thread->wait.is_shared == 1 ? FUTEX_PRIVATE_FLAG : 0);
}

/* All that wait for one routine have the same answer. */
static void find_once_holder(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    struct report_thread *reported = reported_thread(snapshot, thread);
    for (struct report_thread *other = snapshot->report->threads.items; other < reported; other++)
        if (thread_waits(other, WAIT_ONCE) && other->wait->address == reported->wait->address) {
            reported->wait->holder = other->wait->holder;
            return;
        }
    const struct seen_thread *runner = once_find_runner(snapshot, thread);
    reported->wait->holder = runner ? (report_lwp_t)runner->lwp : 0;
}

static void describe_wait(const struct snapshot *snapshot, const struct seen_thread *thread,
                          struct descriptors *descriptors)
{
    const struct report_thread *reported = reported_thread(snapshot, thread);
    struct report_wait *wait = reported->wait;
    const struct wait_call *call = wait_calls_find(reported);
    bool may_be_mutex = !call || call->kind == WAIT_CONDITION || call->kind == WAIT_ONCE
                        || call->kind == WAIT_ALLOCATOR;
    if (may_be_mutex && mutexes_describe(snapshot, thread))
        return;
    const struct seen_thread *joined = find_joined(snapshot, &thread->wait, descriptors);
    /* What pthread_once has called may have left the stack by a tail call. */
    if (call && call->kind == WAIT_ONCE && !call->is_local && !once_is_in_progress(&thread->wait))
        call = NULL;
    if (joined) {
        wait->kind = WAIT_JOIN;
        wait->holder = (report_lwp_t)joined->lwp;
    } else if (call) {
        wait->kind = call->kind;
    } else if (is_low_level_lock(&thread->wait)) {
        describe_low_level_lock(snapshot, thread, descriptors);
    } else if (once_is_awaited(snapshot, thread) && layout_of(snapshot, descriptors)) {
        wait->kind = WAIT_ONCE;
    } else if (awaits_semaphore(snapshot, thread) && layout_of(snapshot, descriptors)) {
        wait->kind = WAIT_SEMAPHORE;
    }
    if (call && wait->kind == WAIT_RWLOCK)
        rwlocks_describe(snapshot, thread, call->is_writer);
    if (wait->kind == WAIT_ONCE && !(call && call->is_local))
        find_once_holder(snapshot, thread);
}

static void copy(const struct snapshot *snapshot)
{
    struct descriptors descriptors = {0};
    struct map locks = {0};
    FOR_EACH (thread, snapshot->threads) {
        if (thread->wait.kind != gompd_wait_foreign)
            continue;
        bool is_mutex = mutexes_copy(snapshot, thread);
        rwlocks_copy(snapshot, thread);
        find_joined(snapshot, &thread->wait, &descriptors);
        if (!is_mutex && is_low_level_lock(&thread->wait) && map_add(&locks, thread->wait.address))
            streams_read_lock(snapshot, layout_of(snapshot, &descriptors), thread->wait.address);
    }
    map_clear(&locks, NULL);
}

static void describe(const struct snapshot *snapshot)
{
    struct descriptors descriptors = {0};
    FOR_EACH (thread, snapshot->threads)
        if (thread->wait.kind == gompd_wait_foreign)
            describe_wait(snapshot, thread, &descriptors);
    FOR_EACH (thread, snapshot->threads) {
        if (thread->wait.kind != gompd_wait_foreign)
            continue;
        if (!snapshot->is_probe)
            mutexes_describe_parked(snapshot, thread);
        reported_thread(snapshot, thread)->wait->sharing = find_sharing(snapshot, thread);
    }
}

const struct inspect_reader libc_waits_reader = {copy, describe};
