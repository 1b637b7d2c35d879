/* Starts one nested team after another.  libgomp gives each a new worker, so the number of threads
   is nearly always the same while the threads are not.
   SPDX-License-Identifier: MIT */
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    printf("READY %d\n", (int)getpid());
    fflush(stdout);
#pragma omp parallel num_threads(1)
    for (;;) {
#pragma omp parallel num_threads(2)
        usleep(40 * 1000);
    }
}
