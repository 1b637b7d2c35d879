/* SPDX-License-Identifier: MIT */
#include "waits.h"

#include <linux/futex.h>

#include "descriptors.h"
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
enum { LAST_JOIN_STATE = 3, DESCRIPTOR_ALIGNMENT = 16 };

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

/* The C library's layout, once a wait has needed it. */
struct joins {
    bool is_read;
    bool is_known;
    struct descriptor_layout layout;
};

/* pthread_join sleeps on a word in the other thread's descriptor, which the kernel clears when that
   thread ends.  It is the thread's id or, from glibc 2.43, a small number that gives its state.  No
   other word in a descriptor is waited on as a shared futex. */
static const struct seen_thread *find_joined(const struct snapshot *snapshot,
                                             const gompd_wait_info_t *wait, struct joins *joins)
{
    bool may_be_state = wait->value > 0 && wait->value <= LAST_JOIN_STATE;
    if (wait->is_shared != 1
        || !(may_be_state || snapshot_thread(snapshot, (gompd_lwp_t)wait->value)))
        return NULL;
    if (!joins->is_read)
        joins->is_known = descriptor_layout_read(snapshot->session, &joins->layout);
    joins->is_read = true;
    if (!joins->is_known)
        return NULL;
    const struct descriptor_layout *layout = &joins->layout;
    const struct seen_thread *joined =
        descriptor_thread(snapshot, layout, wait->address - layout->id);
    /* The state's offset is not exported. */
    for (uint64_t offset = wait->address % DESCRIPTOR_ALIGNMENT;
         may_be_state && !joined && offset < layout->size; offset += DESCRIPTOR_ALIGNMENT)
        joined = descriptor_thread(snapshot, layout, wait->address - offset);
    return joined;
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

static void describe_wait(const struct snapshot *snapshot, const struct seen_thread *thread,
                          struct joins *joins)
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
    } else if ((joined = find_joined(snapshot, &thread->wait, joins))) {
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
    struct joins joins = {0};
    FOR_EACH (thread, snapshot->threads) {
        if (thread->wait.kind != gompd_wait_foreign)
            continue;
        read_mutex(snapshot->session, thread->wait.address, &mutex);
        find_joined(snapshot, &thread->wait, &joins);
    }
}

static void describe(const struct snapshot *snapshot)
{
    struct joins joins = {0};
    FOR_EACH (thread, snapshot->threads)
        if (thread->wait.kind == gompd_wait_foreign)
            describe_wait(snapshot, thread, &joins);
}

const struct inspect_reader libc_waits_reader = {copy, describe};
