/* sections_or_loop KIND: a team of one stops in the first part of a construct for which libgomp
   keeps the same record, whether it is a loop or sections.  NO_LOOP and NO_SECTIONS leave the other
   kind out of the file. */
#include "ompstack/ready.h"

static volatile int stays = 1;

static __attribute__((noinline)) void stay(void)
{
    ready();
    while (stays)
        pause();
}

static inline __attribute__((always_inline)) void run_sections(void)
{
#ifndef NO_SECTIONS
#pragma omp sections
    {
#pragma omp section
        stay();
#pragma omp section
        stays++;
    }
#endif
}

static inline __attribute__((always_inline)) void run_loop(void)
{
#ifndef NO_LOOP
#pragma omp for schedule(dynamic)
    for (int i = 1; i < 3; i++)
        stay();
#endif
}

int main(int argc, char **argv)
{
    const char *kind = argv[argc - 1];
    if (strcmp(kind, "sections") == 0) { /* NOLINT(bugprone-branch-clone): it misses the pragmas */
#pragma omp parallel num_threads(1)
        run_sections();
    } else if (strcmp(kind, "loop") == 0) {
#pragma omp parallel num_threads(1)
        run_loop();
    } else {
#pragma omp parallel num_threads(1)
        {
            run_sections();
            run_loop();
        }
    }
}
