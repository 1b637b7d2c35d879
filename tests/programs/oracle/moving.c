/* Teams of changing sizes form and end, and tasks come and go, without pause.  While a thread
   stays out of the runtime, a slot says what the runtime last told it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { SLOTS = 16 };

/* "stepped": the same two threads throughout, and no time wasted. */
static int is_stepped;
/* "forming": the pool's first worker is never started. */
static int stays_forming;

struct slot {
    int32_t taken;
    int32_t lwp; /* 0 unless the rest is true now */
    int32_t level;
    int32_t thread_num;
    int32_t team_size;
    int32_t is_explicit;
    int32_t max_threads;
};

volatile struct slot slots[SLOTS];

static void linger(int is_explicit, int max_threads)
{
    volatile struct slot *slot = slots;
    while (__atomic_exchange_n(&slot->taken, 1, __ATOMIC_SEQ_CST))
        slot++;
    omp_set_num_threads(max_threads);
    slot->level = omp_get_level();
    slot->thread_num = omp_get_thread_num();
    slot->team_size = omp_get_num_threads();
    slot->is_explicit = is_explicit;
    slot->max_threads = omp_get_max_threads();
    slot->lwp = gettid();
    for (volatile int i = 0; i < (is_stepped ? 0 : 20000); i++)
        ;
    /* On a busy machine, a thread is mostly found where it gave up its CPU. */
    if (!is_stepped)
        sched_yield();
    slot->lwp = 0;
    __atomic_store_n(&slot->taken, 0, __ATOMIC_SEQ_CST);
}

static void spawn(unsigned round)
{
#pragma omp task
    linger(1, round % 7 + 1);
    linger(1, round % 11 + 1);
}

static void work(unsigned round)
{
    linger(0, round % 5 + 1);
#pragma omp task if (round % 3)
    if (round % 3) {
        spawn(round);
    } else {
        /* libgomp can crash if a child ends at the same moment as its undeferred parent. */
#pragma omp taskgroup
        spawn(round);
    }
    if (omp_get_level() < 2 && round % 2) {
#pragma omp parallel num_threads(is_stepped ? 1 : round / 2 % 3 + 1)
        work(round / 3);
    }
    linger(0, round % 13 + 1);
}

static void *move(void *unused)
{
    omp_set_dynamic(0);
    omp_set_nested(1);
    for (unsigned round = 0;; round++) {
#pragma omp parallel num_threads(is_stepped ? 2 - (round % 5 == 0) : round / 4 % 4 + 1)
        work(round + omp_get_thread_num());
        linger(0, 2);
    }
    return unused;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg)
{
    while (stays_forming && omp_get_level() == 1)
        pause();
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    return next(thread, attr, start_routine, arg);
}

int main(int argc, char **argv)
{
    is_stepped = argc > 1 && strcmp(argv[1], "stepped") == 0;
    stays_forming = argc > 1 && strcmp(argv[1], "forming") == 0;
    pthread_t thread;
    oracle_begin(1);
    if (pthread_create(&thread, NULL, move, NULL) != 0)
        abort();
    oracle_park(oracle_initial());
}
