/* Stands for a BLAS library, whose own worker spins between two calls. */
#include <pthread.h>
#include <sched.h>

static void *spin(void *unused)
{
    for (;;)
        sched_yield();
    return unused;
}

static __attribute__((constructor)) void start_pool(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, spin, NULL);
}
