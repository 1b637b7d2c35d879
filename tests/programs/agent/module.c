/* A library for loader.c.  Built with -O2, several of its calls into libgomp are tail calls.  With
   -DCONSTRUCTOR it runs a region while dlopen is still at work. */
#include <omp.h>
#include <stdio.h>

static long total;

static void add(long value)
{
    __atomic_fetch_add(&total, value, __ATOMIC_RELAXED);
}

/* If a call went to another runtime than omp_get_thread_num's, the sum would be wrong. */
long sum(void)
{
    total = 0;
#pragma omp parallel num_threads(3)
    {
        add(omp_get_thread_num() * 10000L);
#pragma omp for schedule(dynamic)
        for (int i = 1; i <= 100; i++) {
#pragma omp task
            add(i);
        }
#pragma omp barrier
    }
    return total;
}

void tail_critical(void)
{
#pragma omp critical
    total++;
}

void tail_loop(void)
{
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 10; i++)
        add(1);
}

/* Calls another module from inside a region and a critical section of this one's runtime. */
long around(void (*call)(void))
{
    long members = 0;
#pragma omp parallel num_threads(2)
#pragma omp critical
    {
        call();
        members += omp_get_thread_num() + 1;
    }
    return members;
}

#ifdef CONSTRUCTOR
__attribute__((constructor)) static void start(void)
{
    printf("constructor %ld\n", sum());
}
#endif
