/* Has CPython's symbols and nothing behind them.  Its argument is the version that it claims. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

char _PyRuntime[4096]; /* NOLINT(bugprone-reserved-identifier) */
unsigned long Py_Version;

int main(int argc, char **argv)
{
    Py_Version = argc > 1 ? strtoul(argv[1], NULL, 0) : 0;
#pragma omp parallel num_threads(1)
    {
        printf("READY %d\n", getpid());
        fflush(stdout);
        pause();
    }
}
