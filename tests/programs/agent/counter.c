/* Another preloaded library, such as a profiler's, that wraps one of libgomp's functions. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

static int calls;

void omp_set_lock(void *lock)
{
    __atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED);
    ((void (*)(void *))dlsym(RTLD_NEXT, "omp_set_lock"))(lock);
}

__attribute__((destructor)) static void finish(void)
{
    if (calls)
        printf("counted %d\n", calls);
}
