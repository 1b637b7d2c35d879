/* A hundred threads that are not OpenMP's sleep.  After a second, one of them computes for
   another, and the program ends.
   SPDX-License-Identifier: MIT */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void *rest(void *wakes)
{
    sleep(wakes ? 1 : 1000);
    for (struct timespec used = {0}; used.tv_sec < 1;)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    exit(0);
}

int main(void)
{
    pthread_t thread;
    for (int i = 0; i < 100; i++)
        pthread_create(&thread, NULL, rest, i == 50 ? &thread : NULL);
#pragma omp parallel
    pause();
}
