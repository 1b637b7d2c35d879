/* Each scene loses time in one way, until it is killed.  Usage: losses SCENE.

   Work lasts for a time on the clock, so that a busy machine changes the picture little.
   SPDX-License-Identifier: MIT */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { THREADS = 4, LONG_MS = 150 };

static NOINLINE void work(double milliseconds)
{
    double end = omp_get_wtime() + milliseconds / 1000;
    while (omp_get_wtime() < end)
        for (volatile int i = 0; i < 20000; i++)
            ;
}

static void balanced(void)
{
#pragma omp parallel num_threads(THREADS)
    work(LONG_MS);
}

static void static_loop(void)
{
#pragma omp parallel for schedule(static) num_threads(THREADS)
    for (int i = 0; i < 2 * THREADS; i++)
        work(i < THREADS ? 0.1 : LONG_MS / 2.0);
}

/* No other thread is ever seen in the loop, as none is in a `single`. */
static void lopsided_loop(void)
{
#pragma omp parallel for schedule(static) num_threads(THREADS)
    for (int i = 0; i < 10 * THREADS; i++)
        work(i < 10 ? LONG_MS / 10.0 : 0);
}

static void dynamic_loop(void)
{
#pragma omp parallel for schedule(dynamic) num_threads(THREADS)
    for (int i = 0; i < 2 * THREADS; i++)
        work(i == 0 ? 100 * LONG_MS : 0.1);
}

static void master_part(void)
{
#pragma omp parallel num_threads(THREADS)
    {
#pragma omp master
        work(LONG_MS);
#pragma omp barrier /* awaited in master_part */
        work(0.1);
    }
}

static void phases(void)
{
#pragma omp parallel num_threads(THREADS)
    {
#pragma omp for schedule(static)
        for (int i = 0; i < THREADS; i++)
            work(0.1);
#pragma omp for schedule(static) /* awaited in phases */
        for (int i = 0; i < THREADS; i++)
            work(i == 0 ? 1000 * LONG_MS : 0.1);
#pragma omp single
        work(0.1);
        work(0.1);
    }
}

static void no_wait(void)
{
#pragma omp parallel num_threads(THREADS)
    {
#pragma omp for schedule(static) nowait
        for (int i = 0; i < THREADS; i++)
            work(i == 0 ? 1000 * LONG_MS : 0.1);
        work(0.1);
    }
}

static void long_task(void)
{
#pragma omp parallel num_threads(THREADS)
#pragma omp single
    for (int i = 0; i < 2 * THREADS; i++) {
#pragma omp task
        work(i == 0 ? 100 * LONG_MS : 0.1);
    }
}

static void critical_section(void)
{
#pragma omp parallel for schedule(static) num_threads(THREADS)
    for (int i = 0; i < 100 * THREADS; i++) {
#pragma omp critical(matrix) /* contended */
        work(20);
    }
}

static void private_locks(void)
{
#pragma omp parallel num_threads(THREADS)
    {
        omp_lock_t own;
        omp_init_lock(&own);
        for (int i = 0; i < 10000000; i++) {
            omp_set_lock(&own);
            omp_unset_lock(&own);
        }
    }
}

static void short_critical_section(void)
{
    static volatile long count;
#pragma omp parallel for num_threads(THREADS)
    for (int i = 0; i < 10000000; i++) {
#pragma omp critical
        count++;
    }
}

static void printing(void)
{
#pragma omp parallel for num_threads(THREADS)
    for (int i = 0; i < 1000000; i++)
        printf("%.17g\n", i * 0.1);
}

static void one_stream(void)
{
    if (!freopen("/dev/null", "w", stdout))
        exit(1);
    printing();
}

static void idle_workers(void)
{
#pragma omp parallel num_threads(2)
    work(0.1);
    pause();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*step)(void);
    } scenes[] = {{"balanced", balanced},
                  {"static_loop", static_loop},
                  {"dynamic_loop", dynamic_loop},
                  {"master_part", master_part},
                  {"long_task", long_task},
                  {"critical_section", critical_section},
                  {"private_locks", private_locks},
                  {"short_critical_section", short_critical_section},
                  {"idle_workers", idle_workers},
                  {"lopsided_loop", lopsided_loop},
                  {"phases", phases},
                  {"no_wait", no_wait},
                  {"one_stream", one_stream}};
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) != 0)
            continue;
        printf("READY %d\n", (int)getpid());
        fflush(stdout);
        for (;;)
            scenes[i].step();
    }
    return 2;
}
