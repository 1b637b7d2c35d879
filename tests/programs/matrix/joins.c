/* pthread_join, whose futex and its value changed in glibc 2.43. */
#include <pthread.h>

#include "findings/scene.h"

static pthread_mutex_t cache_mutex = PTHREAD_MUTEX_INITIALIZER;

static void *refill(void *unused)
{
    pthread_mutex_lock(&cache_mutex);
    return unused;
}

static void *tick(void *unused)
{
    for (;;)
        sleep(1);
    return unused;
}

/* Thread 1 holds a mutex and joins a helper that wants it: a deadlock, whatever else goes on. */
static void join_cycle(void)
{
    pthread_t ticker;
    pthread_create(&ticker, NULL, tick, NULL);
#pragma omp parallel
    if (omp_get_thread_num() == 1) {
        pthread_t helper;
        pthread_mutex_lock(&cache_mutex);
        pthread_create(&helper, NULL, refill, NULL);
        pthread_join(helper, NULL);
    }
}

static void *read_a_line(void *unused)
{
    progress = getchar();
    return unused;
}

/* Thread 0 joins a helper that ends when a line arrives. */
static void healthy_join(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
        pthread_t helper;
        pthread_create(&helper, NULL, read_a_line, NULL);
        pthread_join(helper, NULL);
    }
    puts("finished");
}

static void *join_main(void *main_thread)
{
    pthread_mutex_lock(&cache_mutex);
    progress = 1;
    pthread_join(*(pthread_t *)main_thread, NULL);
    return NULL;
}

/* The main thread's descriptor is on no stack.  Its joiner holds a mutex that it wants. */
static void join_cycle_through_main(void)
{
    pthread_t self = pthread_self();
    pthread_t helper;
    pthread_create(&helper, NULL, join_main, &self);
    await(&progress);
#pragma omp parallel
    if (omp_get_thread_num() == 0)
        refill(NULL);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {SCENE(join_cycle), SCENE(healthy_join),
                                          SCENE(join_cycle_through_main)};
    return PLAY(scenes, argc, argv);
}
