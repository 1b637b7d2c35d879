/* Times constructs on two threads.  For each name on standard input, prints the nanoseconds that
   one takes, so that a benchmark can alternate between two such processes. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

/* Keeps GCC from removing an empty body. */
#define NOTHING() __asm__ volatile("")

static void region(long count)
{
    for (long i = 0; i < count; i++) {
#pragma omp parallel num_threads(2)
        NOTHING();
    }
}

static void barrier(long count)
{
#pragma omp parallel num_threads(2)
    for (long i = 0; i < count; i++) {
#pragma omp barrier
    }
}

static void task(long count)
{
#pragma omp parallel num_threads(2)
#pragma omp single
    for (long i = 0; i < count; i++) {
#pragma omp task
        NOTHING();
    }
}

static void undeferred(long count)
{
#pragma omp parallel num_threads(2)
    for (long i = 0; i < count; i++) {
#pragma omp task if (0)
        NOTHING();
    }
}

static void lock(long count)
{
#pragma omp parallel num_threads(2)
    {
        omp_lock_t own;
        omp_init_lock(&own);
        for (long i = 0; i < count; i++) {
            omp_set_lock(&own);
            omp_unset_lock(&own);
        }
        omp_destroy_lock(&own);
    }
}

static void loop(long count)
{
#pragma omp parallel for schedule(dynamic) num_threads(2)
    for (long i = 0; i < count; i++)
        NOTHING();
}

int main(void)
{
    static const struct {
        const char *name;
        void (*run)(long count);
        long count;
    } constructs[] = {{"region", region, 4000}, {"barrier", barrier, 10000},
                      {"task", task, 20000},    {"undeferred", undeferred, 200000},
                      {"lock", lock, 200000},   {"loop", loop, 100000}};
    for (char name[32]; scanf("%31s", name) == 1; fflush(stdout))
        for (size_t i = 0; i < sizeof constructs / sizeof *constructs; i++) {
            if (strcmp(name, constructs[i].name) != 0)
                continue;
            constructs[i].run(constructs[i].count / 10); /* wakes the worker */
            double start = omp_get_wtime();
            constructs[i].run(constructs[i].count);
            double seconds = omp_get_wtime() - start;
            /* Or its spinning would slow the other process. */
            omp_pause_resource_all(omp_pause_soft);
            printf("%f\n", seconds * 1e9 / constructs[i].count);
        }
    return 0;
}
