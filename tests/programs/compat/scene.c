/* A deadlock that shows what only the agent knows: who holds two locks and where they were taken,
   where tasks were created, and where a loop began.  Tests find lines by their comments. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static omp_lock_t locks[2];
static _Atomic int holding;
static volatile int first = 10;
static int item;

static __attribute__((noinline)) void cross(int me)
{
    omp_set_lock(&locks[me]); /* takes */
    if (++holding == 2) {
        printf("READY %d\n", (int)getpid());
        fflush(stdout);
    }
    while (holding < 2)
        usleep(1000);
    omp_set_lock(&locks[1 - me]); /* waits */
    abort();
}

static __attribute__((noinline)) void spawn(void)
{
#pragma omp task depend(out : item) /* creates */
    abort();
#pragma omp task depend(in : item)
    abort();
}

int main(void)
{
    alarm(300);
    omp_init_lock(&locks[0]);
    omp_init_lock(&locks[1]);
#pragma omp parallel num_threads(2) /* starts */
    {
        if (omp_get_thread_num() == 0)
            spawn();
#pragma omp for schedule(dynamic, 3)
        for (int i = first; i < 100; i++)
            cross(omp_get_thread_num());
    }
    return 0;
}
