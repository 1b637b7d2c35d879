/* Scenes that stay as they are, so that any sample shows the same.  Each prints READY when it is
   set. Usage: steady SCENE [STOPS [STATUS]]

   With STOPS, it exits with STATUS once its working thread has been stopped that often, which is
   how it knows that it has been sampled.  Otherwise it goes on until a line or the end of its
   input. */
#define _GNU_SOURCE
#include <omp.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static long stops;
static atomic_int arrived;

static long switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

__attribute__((noinline)) static void crunch(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    for (long first = switches(); stops ? switches() < first + stops : poll(&input, 1, 0) == 0;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static void announce(void)
{
    printf("READY %d\n", getpid());
    fflush(stdout);
}

static void await_arrivals(int count)
{
    while (arrived < count)
        usleep(100);
}

/* Thread 0 works in a critical section, thread 1 waits for that, and the rest wait at the barrier.
 */
__attribute__((noinline)) static void team(void)
{
#pragma omp parallel /* team */
    {
        int number = omp_get_thread_num();
        if (number > 0) {
            await_arrivals(1);
            arrived++;
        }
        if (number < 2) {
#pragma omp critical(ledger)
            if (number == 0) {
                arrived++;
                await_arrivals(omp_get_num_threads());
                announce();
                crunch();
            }
        }
    }
    arrived = 0;
}

__attribute__((noinline)) static void serial(void)
{
#pragma omp parallel
    arrived++;
    announce();
    crunch();
    arrived = 0;
}

/* It takes no CPU, so that there can be many. */
__attribute__((noinline)) static void asleep(void)
{
#pragma omp parallel
#pragma omp masked
    {
        announce();
        getchar();
    }
}

/* clang-format off */
#define REGION _Pragma("omp parallel num_threads(1)") { crunch(); arrived++; }
#define FIVE(what) what what what what what
/* clang-format on */

__attribute__((noinline)) static void many(void)
{
    announce();
    FIVE(FIVE(REGION REGION))
}

/* A test rewrites its name in the executable. */
static void name_to_be_replaced(void);

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"team", team},
                  {"serial", serial},
                  {"asleep", asleep},
                  {"many", many},
                  {"awkward", name_to_be_replaced}};
    stops = argc > 2 ? atol(argv[2]) : 0;
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
    puts("done");
    return argc > 3 ? atoi(argv[3]) : 0;
}

#line 1 "x;y]]><script>&\n\033[2J\xfe.c"
__attribute__((noinline)) static void name_to_be_replaced(void)
{
#pragma omp parallel
    {
        announce();
        crunch();
        arrived++;
    }
    arrived = 0;
}
