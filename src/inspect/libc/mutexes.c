/* SPDX-License-Identifier: MIT */
#include "mutexes.h"

#include <linux/futex.h>

#include "fortran_units.h"
#include "frame_memory.h"
#include "inspect/snapshot/memory.h"
#include "inspect/snapshot/runtimes.h"
#include "report/frames.h"
#include "util/text.h"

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
enum { PARKING_FRAMES = 256 /* bytes, at most, of the calls that park a thread */ };

struct mutex {
    uint32_t owner;
    uint32_t kind;
    bool has_waiters; /* of a priority-inheriting one */
};

/* False unless the word is laid out as a locked mutex. */
static bool read_mutex(const struct session *session, ompd_addr_t address, struct mutex *mutex)
{
    uint32_t ints[MUTEX_INTS];
    if (!session_read(session, address, sizeof *ints, MUTEX_INTS, ints))
        return false;
    bool is_wide = session->pointer_size == sizeof(uint64_t);
    uint32_t users = ints[is_wide ? MUTEX_FOURTH : MUTEX_FIFTH];
    *mutex = (struct mutex){.owner = ints[MUTEX_OWNER],
                            .kind = ints[is_wide ? MUTEX_FIFTH : MUTEX_FOURTH],
                            .has_waiters = ints[MUTEX_LOCK] & FUTEX_WAITERS};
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

static void set_mutex(const struct snapshot *snapshot, struct report_wait *wait,
                      const struct mutex *mutex)
{
    wait->kind = WAIT_MUTEX;
    wait->checks_owner = checks_owner(mutex);
    snapshot_set_holder(snapshot, wait, mutex->owner);
}

static bool is_loaders(const struct session *session, ompd_addr_t address)
{
    const struct loaded_file *file = file_at(session, address);
    return file && file->origin == ORIGIN_SYSTEM && starts_with(path_base(file->path), "ld");
}

bool mutexes_describe(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    const struct report_thread *reported = reported_thread(snapshot, thread);
    struct report_wait *wait = reported->wait;
    struct mutex mutex;
    /* The layout alone could be chance: the owner must exist, or the stack must agree. */
    if (!read_mutex(snapshot->session, wait->address, &mutex)
        || !(snapshot_thread(snapshot, mutex.owner) || frames_find(reported, "mutex_lock")))
        return false;
    set_mutex(snapshot, wait, &mutex);
    if (is_loaders(snapshot->session, wait->address))
        wait->kind = WAIT_LOADER;
    else
        fortran_units_describe(snapshot, thread, snapshot_thread(snapshot, mutex.owner));
    return true;
}

/* ---- A thread that glibc has parked ---- */

struct candidate {
    ompd_addr_t address;
    struct mutex mutex;
    bool is_librarys; /* it was found through its kind, at which only the C library points */
};

typedef VECTOR(struct candidate) candidates_t;

/* What a parked thread's wait is taken for at first. */
static bool is_unexplained(const struct report_thread *thread)
{
    return thread_waits(thread, WAIT_FUTEX) || thread_waits(thread, WAIT_SEMAPHORE);
}

/* It sleeps for good on a word in its own frame, which holds 0. */
static bool may_be_parked(const struct seen_thread *thread, const gompd_registers_t *registers,
                          ompd_addr_t *sp)
{
    if (thread->wait.timed == 1)
        return false;
    /* Whichever register is the stack pointer lies just below that word. */
    *sp = thread->wait.address;
    for (unsigned i = 0; i < GOMPD_REGISTER_COUNT; i++)
        if (registers->known & BIT(i) && registers->value[i] < *sp
            && thread->wait.address - registers->value[i] < PARKING_FRAMES)
            *sp = registers->value[i];
    return *sp != thread->wait.address;
}

static void add_if_inheriting(const struct session *session, struct candidate candidate,
                              candidates_t *candidates)
{
    FOR_EACH (known, *candidates)
        if (known->address == candidate.address) {
            known->is_librarys |= candidate.is_librarys;
            return;
        }
    if (read_mutex(session, candidate.address, &candidate.mutex)
        && candidate.mutex.kind & MUTEX_INHERITS)
        VECTOR_ADD(*candidates, candidate);
}

static void try_pointer(const struct session *session, ompd_addr_t pointer,
                        candidates_t *candidates)
{
    size_t kind = session->pointer_size == sizeof(uint64_t) ? MUTEX_FIFTH : MUTEX_FOURTH;
    if (pointer % sizeof(uint32_t) || pointer <= UINT16_MAX)
        return;
    add_if_inheriting(session, (struct candidate){.address = pointer}, candidates);
    add_if_inheriting(
        session,
        (struct candidate){.address = pointer - kind * sizeof(uint32_t), .is_librarys = true},
        candidates);
}

/* The address of the mutex or of its kind may still be in a register, or where a callee has saved
   that register. */
static candidates_t find_candidates(const struct snapshot *snapshot,
                                    const struct seen_thread *thread)
{
    const struct session *session = snapshot->session;
    candidates_t candidates = {0};
    gompd_registers_t registers = {.size = sizeof registers};
    ompd_addr_t sp;
    if (thread->wait.value != 0 || !ASK_HOST(session, get_registers, thread->lwp, &registers)
        || !may_be_parked(thread, &registers, &sp) || !is_in_c_library(session, thread->pc))
        return candidates;
    for (unsigned i = 0; i < GOMPD_REGISTER_COUNT; i++)
        if (registers.known & BIT(i))
            try_pointer(session, registers.value[i], &candidates);
    for (ompd_addr_t at = sp; at < thread->wait.address; at += session->pointer_size)
        try_pointer(session, word_at(session, at), &candidates);
    return candidates;
}

/* The word is the C library's own, and not a semaphore among the caller's variables. */
static bool word_is_in_library_frame(const struct snapshot *snapshot,
                                     const struct seen_thread *thread)
{
    struct frame_memory frame;
    for (size_t i = 0; frame_memory_get(snapshot, thread, i, &frame)
                       && is_in_c_library(snapshot->session, frame.pc);
         i++)
        if (thread->wait.address - frame.start < frame.end - frame.start)
            return true;
    return false;
}

/* The kernel marks a mutex as awaited before it refuses the lock. */
static const struct seen_thread *other_owner_if_awaited(const struct snapshot *snapshot,
                                                        const struct seen_thread *thread,
                                                        const struct mutex *mutex)
{
    const struct seen_thread *owner = snapshot_thread(snapshot, mutex->owner);
    return mutex->has_waiters && owner != thread ? owner : NULL;
}

/* Who holds the mutex that the thread waits for.  It may be parked too, and not yet described: the
   kernel refuses every thread that closes a ring at the same instant. */
static const struct seen_thread *next_in_ring(const struct snapshot *snapshot,
                                              const struct seen_thread *thread)
{
    const struct report_thread *reported = reported_thread(snapshot, thread);
    struct mutex mutex;
    if (thread_waits(reported, WAIT_MUTEX))
        return read_mutex(snapshot->session, reported->wait->address, &mutex)
                   ? snapshot_thread(snapshot, mutex.owner)
                   : NULL;
    if (!is_unexplained(reported))
        return NULL;

    candidates_t candidates = find_candidates(snapshot, thread);
    const struct seen_thread *next = NULL;
    size_t count = 0;
    FOR_EACH (candidate, candidates) {
        const struct seen_thread *owner =
            other_owner_if_awaited(snapshot, thread, &candidate->mutex);
        if (owner) {
            next = owner;
            count++;
        }
    }
    free(candidates.items);
    return count == 1 && word_is_in_library_frame(snapshot, thread) ? next : NULL;
}

/* Whether holders of mutexes lead from `start` to `goal`, as the kernel found. */
static bool leads_to(const struct snapshot *snapshot, const struct seen_thread *start,
                     const struct seen_thread *goal)
{
    for (size_t i = 0; start && start != goal && i < snapshot->threads.count; i++)
        start = next_in_ring(snapshot, start);
    return start == goal;
}

static bool holds_awaited_mutex(const struct report *report, const struct report_thread *thread)
{
    FOR_EACH (other, report->threads)
        if (thread_waits(other, WAIT_MUTEX) && other->wait->holder == thread->lwp)
            return true;
    return false;
}

/* A thread in a ring holds a mutex too, to which its own code may have left a pointer. */
static bool could_be_wanted(const struct snapshot *snapshot, const struct seen_thread *thread,
                            const struct candidate *candidate)
{
    const struct mutex *mutex = &candidate->mutex;
    if (snapshot_thread(snapshot, mutex->owner) != thread)
        return leads_to(snapshot, other_owner_if_awaited(snapshot, thread, mutex), thread);
    return candidate->is_librarys
           || !(mutex->has_waiters
                || holds_awaited_mutex(snapshot->report, reported_thread(snapshot, thread)));
}

void mutexes_describe_parked(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    if (!is_unexplained(reported_thread(snapshot, thread)))
        return;
    candidates_t candidates = find_candidates(snapshot, thread);
    const struct candidate *wanted = NULL;
    size_t count = 0;
    FOR_EACH (candidate, candidates)
        if (could_be_wanted(snapshot, thread, candidate)) {
            wanted = candidate;
            count++;
        }
    if (count == 1 && word_is_in_library_frame(snapshot, thread)) {
        struct report_wait *wait = reported_thread(snapshot, thread)->wait;
        wait->address = wanted->address;
        set_mutex(snapshot, wait, &wanted->mutex);
    }
    free(candidates.items);
}

bool mutexes_copy(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    struct mutex mutex;
    bool is_mutex = read_mutex(snapshot->session, thread->wait.address, &mutex);
    if (is_mutex)
        fortran_units_copy(snapshot, thread);
    else if (!snapshot->is_probe)
        free(find_candidates(snapshot, thread).items);
    return is_mutex;
}
