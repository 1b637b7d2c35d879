/* A thread's record, from its first use of OpenMP to its end. */
#include <errno.h>
#include <pthread.h>

#include "frames.h"
#include "region_pool.h"

THREAD_LOCAL struct agent_self agent_self;

static pthread_key_t end_key;
static bool has_end_key;

uint64_t agent_take_id_block(void)
{
    static _Alignas(CACHE_LINE) uint64_t next_block;
    return __atomic_fetch_add(&next_block, ID_BLOCK, __ATOMIC_RELAXED);
}

static void end_thread(void *unused)
{
    (void)unused;
    /* pthread_exit inside a region abandons frames. */
    agent_release_frames();
    agent_release_spare_regions();
    agent_self.member.region = NULL;
    PUBLISH();
    ompd_bp_thread_end();
    agent_self.direct = NULL;
    agent_self.record.known = 0;
}

static void create_end_key(void)
{
    has_end_key = pthread_key_create(&end_key, end_thread) == 0;
}

void agent_meet_runtime(struct agent_runtime *runtime)
{
    bool has_begun = agent_self.record.known;
    agent_self.record.known |= runtime->record.bit;
    if (runtime == __atomic_load_n(&agent_linked_runtime, __ATOMIC_ACQUIRE))
        agent_self.direct = runtime;
    if (has_begun)
        return;

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, create_end_key);
    if (has_end_key)
        pthread_setspecific(end_key, &agent_self);
    errno = saved_errno;
    ompd_bp_thread_begin();
    agent_event(gompd_event_thread_begin, NULL, NULL);
}

/* A key's destructor does not run for the thread that calls exit. */
__attribute__((destructor)) static void end_exiting_thread(void)
{
    if (agent_self.record.known)
        ompd_bp_thread_end();
}
