/* A library with a thread of its own, to be loaded under the name of a known one or of none. */
#include <dlfcn.h>
#include <omp.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>

static void (*first_call)(void);
static void *volatile symbol;

static void *serve(void *unused)
{
    if (first_call)
        first_call();
    for (;;)
        poll(NULL, 0, 100);
    return unused;
}

void start_helper(void (*callback)(void))
{
    pthread_t thread;
    first_call = callback;
    pthread_create(&thread, NULL, serve, NULL);
}

/* The worker needs the lock that dlopen holds. */
static __attribute__((constructor)) void set_up(void)
{
    if (!getenv("REGION_IN_CONSTRUCTOR"))
        return;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        symbol = dlopen(NULL, RTLD_NOW);
}
