/* Causes of slowness, and healthy programs that look like them.  All run until they are ended. */
#define _GNU_SOURCE
#include "scene.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

static volatile int never;

static NOINLINE void compute_for_good(void)
{
    while (!never)
        progress++;
}

/* By the clock, so that the shares hold on a loaded machine too. */
static NOINLINE void compute_for(double seconds)
{
    for (double end = omp_get_wtime() + seconds; omp_get_wtime() < end;)
        continue;
}

/* ---- One thread is late for good ---- */

static void static_loop(void)
{
#pragma omp parallel for
    for (int i = 0; i < 64; i++) {
        if (i == 63)
            compute_for_good();
    }
}

static void dynamic_loop(void)
{
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < 64; i++) {
        if (i == 63)
            compute_for_good();
    }
}

static void after_a_loop(void)
{
#pragma omp parallel
    {
#pragma omp for nowait
        for (int i = 0; i < 64; i++)
            progress++;
        if (omp_get_thread_num() == 1)
            compute_for_good();
        progress++;
    }
}

static void in_single(void)
{
#pragma omp parallel
    {
#pragma omp single
        compute_for_good();
        progress++;
    }
}

static void in_task(void)
{
#pragma omp parallel
#pragma omp single
#pragma omp task
    {
        compute_for_good();
        progress++;
    }
}

static void polls_in_loop(void)
{
#pragma omp parallel for
    for (int i = 0; i < 64; i++) {
        while (i == 63 && !never)
            usleep(5000);
    }
}

static void reads_in_loop(void)
{
#pragma omp parallel for
    for (int i = 0; i < 64; i++) {
        if (i == 63)
            progress = getchar();
    }
}

/* ---- Late for a moment, again and again ---- */

static void always_the_same_is_late(void)
{
    while (!never) {
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 1) {
            usleep(30000);
            progress++;
        }
    }
}

static void short_regions(void)
{
    while (!never) {
#pragma omp parallel
        compute_for(0.001);
    }
}

static void mostly_parallel(void)
{
    while (!never) {
#pragma omp parallel
        usleep(7000);
        usleep(3000);
    }
}

/* ---- CPUs ---- */

static void all_compute(void)
{
#pragma omp parallel
    compute_for_good();
}

static void one_computes(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 0)
        compute_for_good();
    else
        pause();
}

static void *start_computing(void *unused)
{
    all_compute();
    return unused;
}

static void two_busy_pools(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, start_computing, NULL);
    all_compute();
}

static void nested_in_a_full_team(void)
{
#pragma omp parallel
    all_compute();
}

/* $LIBRARY starts a thread of its own that computes. */
static void beside_a_library_pool(void)
{
    dlopen(getenv("LIBRARY"), RTLD_NOW);
    all_compute();
}

static void waits_for_a_request(void)
{
#pragma omp parallel
    progress++;
    pause();
}

/* ---- Locks ---- */

static NOINLINE double draw(void)
{
    return rand() / (double)RAND_MAX;
}

static void shares_rand(void)
{
#pragma omp parallel
    while (draw() < 2)
        continue;
}

static void has_own_generator(void)
{
#pragma omp parallel
    for (unsigned seed = 1; rand_r(&seed) >= 0 && !never;)
        continue;
}

static void queues_for_critical(void)
{
#pragma omp parallel
    while (!never) {
#pragma omp critical(tally)
        usleep(500);
    }
}

static void seldom_in_critical(void)
{
#pragma omp parallel
    while (!never) {
        usleep(2000);
#pragma omp critical(tally)
        progress++;
    }
}

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;

static void queues_for_mutex(void)
{
#pragma omp parallel
    while (!never) {
        pthread_mutex_lock(&ledger);
        usleep(500);
        pthread_mutex_unlock(&ledger);
    }
}

static ssize_t write_slowly(void *unused, const char *bytes, size_t size)
{
    (void)unused, (void)bytes;
    usleep(500);
    return (ssize_t)size;
}

static FILE *open_slow_stream(void)
{
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly});
    setvbuf(stream, NULL, _IONBF, 0);
    return stream;
}

static void queues_for_stream(void)
{
    FILE *log = open_slow_stream();
#pragma omp parallel
    while (!never)
        fputc('x', log);
}

/* For MALLOC_ARENA_MAX=1.  malloc_stats prints while it holds the arena's lock, which makes the
   others queue however few CPUs there are.  Their blocks are too large for a thread's own cache. */
static void shares_an_arena(void)
{
    stderr = open_slow_stream();
#pragma omp parallel
    while (!never) {
        if (omp_get_thread_num() == 0) {
            malloc_stats();
        } else {
            char *volatile block = malloc(10000);
            free(block);
            usleep(100);
        }
    }
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(static_loop),
        SCENE(dynamic_loop),
        SCENE(after_a_loop),
        SCENE(in_single),
        SCENE(in_task),
        SCENE(polls_in_loop),
        SCENE(reads_in_loop),
        SCENE(always_the_same_is_late),
        SCENE(short_regions),
        SCENE(mostly_parallel),
        SCENE(all_compute),
        SCENE(one_computes),
        SCENE(two_busy_pools),
        SCENE(nested_in_a_full_team),
        SCENE(waits_for_a_request),
        SCENE(shares_rand),
        SCENE(has_own_generator),
        SCENE(queues_for_critical),
        SCENE(seldom_in_critical),
        SCENE(queues_for_mutex),
        SCENE(queues_for_stream),
        SCENE(shares_an_arena),
        SCENE(beside_a_library_pool),
    };
    return PLAY(scenes, argc, argv);
}
