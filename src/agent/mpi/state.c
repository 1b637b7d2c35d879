/* SPDX-License-Identifier: MIT */
#include "state.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "agent/loaded.h"

enum { CHUNK_SIZE = 64 << 10, SPINS = 200, YIELDS = 20, NAP_NS = 50000, THREADS_BEFORE_REUSE = 64 };

static _Alignas(RECORDS_ALIGNMENT) struct thread_record threads[RECORDS_MAX_THREADS];
struct communicator_record *communicator_buckets[1 << COMMUNICATOR_BUCKET_BITS];
struct request_record *request_buckets[1 << REQUEST_BUCKET_BITS];
__thread struct own_thread self __attribute__((tls_model("initial-exec")));
bool needs_lock;
bool update_lock;
bool is_updating_alone;
void *free_blocks[BLOCK_CLASSES];

enum {
    FIELD_COUNT = 0
#define RECORD(type) +1        /* NOLINT(bugprone-macro-parentheses) */
#define FIELD(type, member) +1 /* NOLINT(bugprone-macro-parentheses) */
#include "fields.def"
};

_Alignas(RECORDS_ALIGNMENT) struct records_descriptor records = {
    .head.magic = RECORDS_MAGIC,
    .head.version = RECORDS_VERSION,
    .head.field_count = FIELD_COUNT,
    .head.fields =
        {
#define RECORD(type) {0, sizeof(struct type)},
#define FIELD(type, member)                                                                        \
    {offsetof(struct type, member), sizeof(__typeof__(((struct type *)NULL)->member))},
#include "fields.def"
        },
    .threads = threads,
    .communicator_buckets = communicator_buckets,
    .communicator_bucket_count = 1 << COMMUNICATOR_BUCKET_BITS,
    .request_buckets = request_buckets,
    .request_bucket_count = 1 << REQUEST_BUCKET_BITS};
EXPORT extern struct records_descriptor gompd_mpi __attribute__((alias("records")));

void doubt(enum record_doubt reason)
{
    __atomic_fetch_or(&records.doubts, reason, __ATOMIC_RELAXED);
}

/* The other thread may have lost its CPU to this one.  No cancellation point is added to the
   call. */
static void back_off(unsigned tries)
{
    if (tries >= SPINS + YIELDS)
        syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = NAP_NS},
                NULL);
    else if (tries >= SPINS)
        sched_yield();
}

void state_await_lock(void)
{
    int saved_errno = errno;
    for (unsigned tries = 0; __atomic_load_n(&update_lock, __ATOMIC_RELAXED)
                             || __atomic_test_and_set(&update_lock, __ATOMIC_ACQUIRE);
         tries++)
        back_off(tries);
    errno = saved_errno;
}

/* A lock would double the cost of a call, and most programs that ask for MPI_THREAD_MULTIPLE call
   from one thread.  So the first goes without, if the kernel can later make it see a second. */
static void join_threads(void)
{
    static bool has_first;
    if (!__atomic_test_and_set(&has_first, __ATOMIC_SEQ_CST)) {
        long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
        self.is_alone = commands > 0 && commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED;
        return;
    }
    __atomic_store_n(&needs_lock, true, __ATOMIC_SEQ_CST);
    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
    for (unsigned tries = 0; __atomic_load_n(&is_updating_alone, __ATOMIC_ACQUIRE); tries++)
        back_off(tries);
}

static struct thread_record *find_free_record(void)
{
    static uint32_t turn;
    uint32_t count = records.thread_count;
    for (uint32_t tries = 0; count >= THREADS_BEFORE_REUSE && tries < count; tries++) {
        struct thread_record *record = &threads[turn++ % count];
        if (syscall(SYS_tgkill, getpid(), record->lwp, 0) != 0 && errno == ESRCH)
            return record;
    }
    return count < RECORDS_MAX_THREADS ? &threads[records.thread_count++] : NULL;
}

bool state_add_thread(void)
{
    if (records.doubts & DOUBT_FULL && records.thread_count == RECORDS_MAX_THREADS)
        return false;
    int saved_errno = errno;
    join_threads();
    begin_update();
    self.record = find_free_record();
    if (!records.pid)
        records.pid = (uint32_t)getpid();
    if (self.record)
        *self.record = (struct thread_record){.lwp = (uint32_t)syscall(SYS_gettid)};
    else
        doubt(DOUBT_FULL);
    end_update();
    errno = saved_errno;
    return self.record;
}

void *state_new_block(unsigned class)
{
    static char *spare;
    static size_t spare_size;
    size_t size = (size_t)1 << (class + SMALLEST_BLOCK_BITS);
    bool is_large = size > CHUNK_SIZE / 4;
    if (is_large || size > spare_size) {
        char *memory = agent_try_map(is_large ? size : CHUNK_SIZE);
        if (!memory)
            doubt(DOUBT_FULL);
        if (!memory || is_large)
            return memory;
        spare = memory;
        spare_size = CHUNK_SIZE;
    }
    spare_size -= size;
    return spare + spare_size;
}
