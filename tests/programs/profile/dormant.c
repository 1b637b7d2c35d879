/* A hundred threads that are not OpenMP's sleep beside one that works.  After a line of input, one
   of them computes for 50 ms.
   SPDX-License-Identifier: MIT */
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static void *rest(void *wakes)
{
    if (wakes) {
        getchar();
        for (struct timespec used = {0}; used.tv_nsec < 50000000;)
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
        puts("COMPUTED");
        fflush(stdout);
    }
    pause();
    return NULL;
}

int main(void)
{
    pthread_t thread;
    for (int i = 0; i < 100; i++)
        pthread_create(&thread, NULL, rest, i == 50 ? &thread : NULL);
    printf("READY %d\n", (int)getpid());
    fflush(stdout);
#pragma omp parallel num_threads(1)
    for (;;)
        __asm__ volatile("");
}
