/* A worker executes the program anew, as often as its argument says, and at last ends it.
   SPDX-License-Identifier: MIT */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static volatile int forever = 1;
    int left = argc > 1 ? atoi(argv[1]) : 0;
    char next[16];
    snprintf(next, sizeof next, "%d", left - 1);
#pragma omp parallel num_threads(3)
    {
        while (omp_get_thread_num() != 2 && forever)
            continue;
        usleep(10000);
        if (left > 0)
            execl(argv[0], argv[0], next, (char *)NULL);
        puts("arrived");
        exit(7);
    }
}
