/* Waits outside libgomp whose other party can be named: pthread mutexes and pthread_join.
   SPDX-License-Identifier: MIT */
#include "inspect/snapshot/snapshot.h"

#include <linux/futex.h>

/* glibc's pthread_mutex_t starts with five ints.  The last two swap places on 32-bit targets. */
enum { MUTEX_LOCK, MUTEX_COUNT, MUTEX_OWNER, MUTEX_FOURTH, MUTEX_FIFTH, MUTEX_INTS };
enum { MUTEX_KIND_BITS = 0x3ff, LOCK_CONTENDED = 2, MAX_LWP = 1 << 22 };

static bool is_contended_lock(const gompd_wait_info_t *wait)
{
    return wait->futex_op == FUTEX_WAIT && wait->value == LOCK_CONTENDED;
}

void foreign_capture(const snapshot_t *snapshot, thread_t *thread)
{
    const gompd_wait_info_t *wait = &thread->wait;
    uint32_t mutex[MUTEX_INTS];
    if (!target_read(snapshot->session, wait->address, sizeof *mutex, MUTEX_INTS, mutex))
        return;
    bool is_wide = snapshot->session->pointer_size == sizeof(uint64_t);
    uint32_t users = mutex[is_wide ? MUTEX_FOURTH : MUTEX_FIFTH];
    uint32_t kind = mutex[is_wide ? MUTEX_FIFTH : MUTEX_FOURTH];
    uint32_t owner = mutex[MUTEX_OWNER];
    /* A robust or priority-inheriting mutex repeats its owner in the awaited word. */
    bool is_locked =
        mutex[MUTEX_LOCK] == LOCK_CONTENDED || (mutex[MUTEX_LOCK] & FUTEX_TID_MASK) == owner;
    if (is_locked && owner < MAX_LWP && users && users < MAX_LWP && kind <= MUTEX_KIND_BITS)
        thread->mutex_owner = owner;
}

/* pthread_join sleeps on the thread's id, which is kept at the top of the thread's own stack. */
static bool is_join(const snapshot_t *snapshot, const thread_t *thread)
{
    const inspect_host_t *host = &snapshot->session->host;
    const thread_t *target = snapshot_thread(snapshot, (gompd_lwp_t)thread->wait.value);
    if (!target || thread->wait.is_shared != 1)
        return false;
    if (snapshot->is_glance || stack_find(thread_report(snapshot, thread), "join"))
        return true;
    inspect_mapping_t stack = {0};
    return host->get_mapping
           && host->get_mapping(host->context, thread->wait.address, &stack) == ompd_rc_ok
           && target->sp >= stack.start && target->sp < thread->wait.address;
}

/* The layout alone could be chance: the owner must exist, or the stack must agree. */
static bool is_mutex(const snapshot_t *snapshot, const thread_t *thread)
{
    const struct report_thread *shown = thread_report(snapshot, thread);
    return thread->mutex_owner
           && (snapshot_thread(snapshot, thread->mutex_owner) || stack_find(shown, "mutex_lock"));
}

/* libstdc++ and robust mutexes make shared futex calls on memory that no other process has. */
static bool is_private(const snapshot_t *snapshot, const thread_t *thread)
{
    const inspect_host_t *host = &snapshot->session->host;
    inspect_mapping_t mapping = {0};
    if (host->get_mapping
        && host->get_mapping(host->context, thread->wait.address, &mapping) == ompd_rc_ok
        && mapping.flags & INSPECT_MAPPING_PRIVATE)
        return true;
    const struct report_thread *shown = thread_report(snapshot, thread);
    return stack_find(shown, "__cxa_guard_acquire") || stack_find(shown, "_M_futex_wait_until");
}

void foreign_classify(const snapshot_t *snapshot, thread_t *thread)
{
    if (thread->wait.kind != gompd_wait_foreign)
        return;
    if (is_mutex(snapshot, thread)) {
        thread->foreign = foreign_mutex;
        thread->wait.holder = thread->mutex_owner;
    } else if (is_join(snapshot, thread)) {
        thread->foreign = foreign_join;
        thread->wait.holder = (gompd_lwp_t)thread->wait.value;
    } else if (is_contended_lock(&thread->wait)) {
        thread->foreign = foreign_libc;
    }
    if (thread->wait.is_shared == 1 && thread->foreign != foreign_join
        && is_private(snapshot, thread))
        thread->wait.is_shared = 0;
}
