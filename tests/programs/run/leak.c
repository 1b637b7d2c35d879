/* Leaks a block, and then succeeds, fails inside a region, or faults, as its argument says. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *volatile block;

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        for (int i = 0; i < 10; i++)
            block = malloc(100);
        block = NULL;
        if (strcmp(how, "exit") == 0)
            exit(7);
        if (strcmp(how, "fault") == 0)
            *(volatile int *)block = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
    }
    puts("done");
    return 0;
}
