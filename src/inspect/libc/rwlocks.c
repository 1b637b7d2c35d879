/* SPDX-License-Identifier: MIT */
#include "rwlocks.h"

#include <linux/futex.h>

#include "inspect/snapshot/memory.h"

/* A lock is eight ints.  From glibc 2.25 they begin as follows. */
enum { STATE, WRITERS, PHASE_WORD, WRITERS_WORD, UNUSED_1, UNUSED_2, LOCK_INTS = 8 };
enum { WRITE_PHASE = 1, WRITE_LOCKED = 2, READERS_WAIT = 4, READER_SHIFT = 3 }; /* in STATE */
enum { WORD_SET = 1, WORD_AWAITED = 2 };
/* Before glibc 2.25. */
enum {
    OLD_READERS = 1,
    OLD_READERS_WORD,
    OLD_WRITERS_WORD,
    OLD_READERS_QUEUED,
    OLD_WRITERS_QUEUED
};
enum { WIDE_WRITER = 6, NARROW_WRITER = 7 }; /* the writer's LWP, in either */

/* Which of the ints the thread sleeps on. */
static unsigned awaited_int(const gompd_wait_info_t *wait, bool is_writer, bool is_old)
{
    if (is_old)
        return is_writer ? OLD_WRITERS_WORD : OLD_READERS_WORD;
    bool is_set = wait->value == (WORD_SET | WORD_AWAITED);
    if (is_writer)
        return is_set ? WRITERS_WORD : PHASE_WORD;
    return is_set ? PHASE_WORD : STATE;
}

/* The word may have changed since the thread went to sleep, and then says nothing of its place. */
static bool is_consistent(const uint32_t ints[LOCK_INTS], unsigned awaited, bool is_writer)
{
    if (ints[UNUSED_1] || ints[UNUSED_2] || ints[PHASE_WORD] > (WORD_SET | WORD_AWAITED)
        || ints[WRITERS_WORD] > (WORD_SET | WORD_AWAITED))
        return false;
    if (awaited == STATE)
        return ints[STATE] & READERS_WAIT;
    return ints[awaited] & WORD_AWAITED && ints[STATE] & (is_writer ? WRITE_LOCKED : WRITE_PHASE);
}

void rwlocks_describe(const struct snapshot *snapshot, const struct seen_thread *thread,
                      bool is_writer)
{
    const struct session *session = snapshot->session;
    struct report_wait *wait = reported_thread(snapshot, thread)->wait;
    bool is_old = thread->wait.futex_op == FUTEX_WAIT;
    unsigned awaited = awaited_int(&thread->wait, is_writer, is_old);
    uint32_t ints[LOCK_INTS];
    ompd_addr_t lock = thread->wait.address - awaited * sizeof *ints;
    if (!session_read(session, lock, sizeof *ints, LOCK_INTS, ints)
        || !(is_old ? ints[is_writer ? OLD_WRITERS_QUEUED : OLD_READERS_QUEUED] > 0
                    : is_consistent(ints, awaited, is_writer)))
        return;
    wait->address = lock;
    /* To the newer code, any other thread that unlocks is a reader. */
    wait->checks_owner = !is_old;
    if (is_old)
        wait->readers = (int32_t)(ints[OLD_READERS] & INT32_MAX);
    else if (!(ints[STATE] & (WRITE_PHASE | READERS_WAIT)))
        wait->readers = (int32_t)(ints[STATE] >> READER_SHIFT);
    bool is_wide = session->pointer_size == sizeof(uint64_t);
    if (is_old || ints[STATE] & WRITE_PHASE)
        snapshot_set_holder(snapshot, wait, ints[is_wide ? WIDE_WRITER : NARROW_WRITER]);
}

/* Reads every int that could be part of the lock, only so that the host keeps them. */
void rwlocks_copy(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    uint32_t ints[WRITERS_WORD + LOCK_INTS];
    session_read(snapshot->session, thread->wait.address - WRITERS_WORD * sizeof *ints,
                 sizeof *ints, COUNT_OF(ints), ints);
}
