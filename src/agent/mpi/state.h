/* The descriptor, the threads' records, and the right to change either.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_MPI_STATE_H
#define AGENT_MPI_STATE_H

#include <stdbool.h>
#include <stddef.h>

#define RECORDS_ARE_OWN
#include "records.h"

#define HIDDEN __attribute__((visibility("hidden")))
#define EXPORT __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum {
    COMMUNICATOR_BUCKET_BITS = 8,
    REQUEST_BUCKET_BITS = 12,
    THREAD_LEVEL_MULTIPLE = 4,
    SMALLEST_BLOCK_BITS = 6,
    BLOCK_CLASSES = 32
};

struct own_thread {
    struct thread_record *record; /* NULL until its first call */
    bool is_updating;
    bool is_alone; /* it knows of no other thread that calls MPI, and takes no lock */
};

extern HIDDEN struct records_descriptor records;
extern HIDDEN struct communicator_record *communicator_buckets[1 << COMMUNICATOR_BUCKET_BITS];
extern HIDDEN struct request_record *request_buckets[1 << REQUEST_BUCKET_BITS];
extern HIDDEN __thread struct own_thread self __attribute__((tls_model("initial-exec")));
extern HIDDEN bool needs_lock; /* once a second thread has called MPI */
extern HIDDEN bool update_lock;
extern HIDDEN bool is_updating_alone;
extern HIDDEN void *free_blocks[BLOCK_CLASSES];

void doubt(enum record_doubt reason);

/* Gives the calling thread a record.  False if there is none left. */
bool state_add_thread(void);
void state_await_lock(void);

/* The records change only between these two, and the library is never called there. */
INLINE void begin_update(void)
{
    self.is_updating = true;
    if (self.is_alone) {
        /* state_add_thread has the other half of this barrier. */
        __atomic_store_n(&is_updating_alone, true, __ATOMIC_RELAXED);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (UNLIKELY(__atomic_load_n(&needs_lock, __ATOMIC_RELAXED))) {
            self.is_alone = false;
            __atomic_store_n(&is_updating_alone, false, __ATOMIC_RELEASE);
        }
    }
    if (UNLIKELY(!self.is_alone) && __atomic_test_and_set(&update_lock, __ATOMIC_ACQUIRE))
        state_await_lock();
    __atomic_store_n(&records.updates, records.updates + 1, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

INLINE void end_update(void)
{
    __atomic_store_n(&records.updates, records.updates + 1, __ATOMIC_RELEASE);
    __atomic_clear(self.is_alone ? &is_updating_alone : &update_lock, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self.is_updating = false;
}

INLINE size_t bucket_of(uint64_t key, unsigned bits)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

/* ---- Memory, during an update.  The program's allocator is left alone. ---- */

/* Blocks of class N have 64 << N bytes. */
INLINE unsigned block_class(size_t size)
{
    return 64 - __builtin_clzll((size - 1) | ((1 << SMALLEST_BLOCK_BITS) - 1))
           - SMALLEST_BLOCK_BITS;
}

void *state_new_block(unsigned class);

/* Not zeroed.  If there is none, it gives NULL and the records are in doubt. */
INLINE void *take_block(size_t size)
{
    unsigned class = block_class(size);
    void **block = free_blocks[class];
    if (UNLIKELY(!block))
        return state_new_block(class);
    free_blocks[class] = *block;
    return block;
}

INLINE void give_block(void *block, size_t size)
{
    *(void **)block = free_blocks[block_class(size)];
    free_blocks[block_class(size)] = block;
}

#endif
