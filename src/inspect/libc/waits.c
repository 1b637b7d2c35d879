/* SPDX-License-Identifier: MIT */
#include "waits.h"

#include <linux/futex.h>

#include "inspect/snapshot/callbacks.h"
#include "inspect/snapshot/runtimes.h"
#include "report/frames.h"

/* glibc's pthread_mutex_t starts with five ints.  The last two swap places on 32-bit targets. */
enum { MUTEX_LOCK, MUTEX_COUNT, MUTEX_OWNER, MUTEX_FOURTH, MUTEX_FIFTH, MUTEX_INTS };
enum {
    MUTEX_RECURSIVE = 1,
    MUTEX_ERRORCHECK = 2,
    MUTEX_TYPE_BITS = 3,
    MUTEX_ROBUST = 16,
    MUTEX_INHERITS = 32,
    MUTEX_KIND_BITS = 0x3ff
};
enum { LOCK_CONTENDED = 2, MAX_LWP = 1 << 22 };
/* From glibc 2.43, pthread_join sleeps on a state that is at most this, and that lies within so
   many ints after the thread's id. */
enum { LAST_JOIN_STATE = 3, JOIN_STATE_REACH = 256 };

struct mutex {
    uint32_t owner;
    uint32_t kind;
};

/* False unless the awaited word is laid out as a locked mutex. */
static bool read_mutex(const struct session *session, ompd_addr_t address, struct mutex *mutex)
{
    uint32_t ints[MUTEX_INTS];
    if (!session_read(session, address, sizeof *ints, MUTEX_INTS, ints))
        return false;
    bool is_wide = session->pointer_size == sizeof(uint64_t);
    uint32_t users = ints[is_wide ? MUTEX_FOURTH : MUTEX_FIFTH];
    *mutex = (struct mutex){ints[MUTEX_OWNER], ints[is_wide ? MUTEX_FIFTH : MUTEX_FOURTH]};
    /* A robust or priority-inheriting mutex repeats its owner in the awaited word. */
    bool is_locked =
        ints[MUTEX_LOCK] == LOCK_CONTENDED || (ints[MUTEX_LOCK] & FUTEX_TID_MASK) == mutex->owner;
    return is_locked && mutex->owner && mutex->owner < MAX_LWP && users && users < MAX_LWP
           && mutex->kind <= MUTEX_KIND_BITS;
}

static bool checks_owner(const struct mutex *mutex)
{
    uint32_t type = mutex->kind & MUTEX_TYPE_BITS;
    return type == MUTEX_RECURSIVE || type == MUTEX_ERRORCHECK
           || mutex->kind & (MUTEX_ROBUST | MUTEX_INHERITS);
}

static bool may_be_join_state(const gompd_wait_info_t *wait)
{
    return wait->is_shared == 1 && wait->value > 0 && wait->value <= LAST_JOIN_STATE;
}

static bool id_precedes(const struct session *session, ompd_addr_t address, gompd_lwp_t id)
{
    uint32_t ints[JOIN_STATE_REACH];
    if (!session_read(session, address - sizeof ints, sizeof *ints, COUNT_OF(ints), ints))
        return false;
    for (size_t i = 0; i < COUNT_OF(ints); i++)
        if (ints[i] == id)
            return true;
    return false;
}

/* The thread at the top of whose stack, above all its frames, `address` lies. */
static const struct seen_thread *thread_below(const struct snapshot *snapshot, ompd_addr_t address)
{
    const struct seen_thread *nearest = NULL;
    inspect_mapping_t mapping;
    if (!snapshot_mapping(snapshot, address, &mapping))
        return NULL;
    FOR_EACH (thread, snapshot->threads)
        if (thread->sp >= mapping.start && thread->sp < address
            && (!nearest || thread->sp > nearest->sp))
            nearest = thread;
    return nearest && nearest->outer_sp < address ? nearest : NULL;
}

/* pthread_join sleeps on a word in the other thread's descriptor, which is at the top of its
   stack, except for the main thread's.  Before glibc 2.43 that word is the thread's id. */
static const struct seen_thread *find_joined(const struct snapshot *snapshot,
                                             const struct seen_thread *thread)
{
    const gompd_wait_info_t *wait = &thread->wait;
    const struct seen_thread *named = snapshot_thread(snapshot, (gompd_lwp_t)wait->value);
    if (wait->is_shared != 1 || !(named || may_be_join_state(wait)))
        return NULL;
    if (!may_be_join_state(wait)
        && (snapshot->is_probe || frames_find(reported_thread(snapshot, thread), "join")))
        return named;
    const struct seen_thread *below = thread_below(snapshot, wait->address);
    if (!below || below == thread)
        return NULL;
    bool id_agrees = below == named
                     || (may_be_join_state(wait)
                         && id_precedes(snapshot->session, wait->address, below->inner_lwp));
    return id_agrees ? below : NULL;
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
    if (file_at(snapshot->session, thread->wait.address)
        || frames_find(reported, "__cxa_guard_acquire")
        || frames_find(reported, "_M_futex_wait_until"))
        return SHARING_PRIVATE;
    return SHARING_UNKNOWN;
}

static void describe_wait(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    const struct report_thread *reported = reported_thread(snapshot, thread);
    struct report_wait *wait = reported->wait;
    const struct seen_thread *joined;
    struct mutex mutex;
    /* The layout alone could be chance: the owner must exist, or the stack must agree. */
    if (read_mutex(snapshot->session, wait->address, &mutex)
        && (snapshot_thread(snapshot, mutex.owner) || frames_find(reported, "mutex_lock"))) {
        wait->kind = WAIT_MUTEX;
        wait->checks_owner = checks_owner(&mutex);
        snapshot_set_holder(snapshot, wait, mutex.owner);
    } else if ((joined = find_joined(snapshot, thread))) {
        wait->kind = WAIT_JOIN;
        wait->holder = (report_lwp_t)joined->lwp;
    } else if (thread->wait.futex_op == FUTEX_WAIT && thread->wait.value == LOCK_CONTENDED) {
        wait->kind = WAIT_SYSTEM_LOCK;
    } else if (!reported->in_handler && frames_find(reported, "pthread_cond_")) {
        wait->kind = WAIT_CONDITION;
    }
    wait->sharing = find_sharing(snapshot, thread);
}

static void copy(const struct snapshot *snapshot)
{
    struct mutex mutex;
    FOR_EACH (thread, snapshot->threads) {
        if (thread->wait.kind != gompd_wait_foreign)
            continue;
        read_mutex(snapshot->session, thread->wait.address, &mutex);
        if (may_be_join_state(&thread->wait))
            id_precedes(snapshot->session, thread->wait.address, 0);
    }
}

static void describe(const struct snapshot *snapshot)
{
    FOR_EACH (thread, snapshot->threads)
        if (thread->wait.kind == gompd_wait_foreign)
            describe_wait(snapshot, thread);
}

const struct inspect_reader libc_waits_reader = {copy, describe};
