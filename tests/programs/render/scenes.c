/* Stands still in the scene that its argument names, for the text and the picture to describe. */
#define _GNU_SOURCE
#include <limits.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static _Atomic int arrived;
static volatile int sink;
static int cells[3];
static omp_lock_t gate;

/* The last of `count` threads to come here says so. */
static APART void rest(int count)
{
    if (++arrived == count) {
        printf("READY %d\n", (int)getpid());
        fflush(stdout);
    }
    while (sink >= 0)
        pause();
}

static inline __attribute__((always_inline)) void linger(int count)
{
    rest(count);
    sink++;
}

static APART void idle(int size)
{
#pragma omp parallel num_threads(size)
    sink++;
    linger(1);
}

static APART void mismatch(int size)
{
#pragma omp parallel num_threads(size) /* mismatch */
    if (omp_get_thread_num() != 1) {
#pragma omp barrier
        sink++;
    } else {
        printf("READY %d\n", (int)getpid());
        fflush(stdout);
    }
    sink++;
}

static APART void nested(int size)
{
#pragma omp parallel num_threads(size)
    {
        omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2) /* inner */
        linger(2 * size);
        sink++;
    }
    sink++;
}

static APART void descend(int depth, int count)
{
    if (depth == 0)
        rest(count);
    else if (depth % 3)
        descend(depth - 1, count);
    else
        descend(depth - 1, count + sink);
    sink++;
}

static APART void recursion(int depth)
{
#pragma omp parallel num_threads(2)
    descend(depth, 2);
    sink++;
}

static APART void depths(int size)
{
#pragma omp parallel num_threads(size)
    descend(omp_get_thread_num(), size);
    sink++;
}

static APART void serialized(int depth)
{
    if (depth == 0) {
        rest(1);
        return;
    }
#pragma omp parallel num_threads(1)
    serialized(depth - 1);
    sink++;
}

static APART void loop(int size)
{
#pragma omp parallel num_threads(size)
    {
        sink++;
#pragma omp for schedule(dynamic, 5)
        for (long i = 100; i < 1100; i += 2)
            linger(size);
    }
}

static APART void huge_loop(int size)
{
    volatile unsigned long long end = ULLONG_MAX - 100;
#pragma omp parallel for schedule(dynamic) num_threads(size)
    for (unsigned long long i = end - 50; i < end; i++)
        linger(size);
}

/* libgomp runs a task at once when many are queued, but not one that a dependence holds. */
static APART void tasks(int count)
{
#pragma omp parallel num_threads(2)
#pragma omp master
    {
#pragma omp task depend(out : cells[0])
        linger(2);
        for (int i = 0; i < count; i++) {
#pragma omp task depend(inout : cells[0])
            sink++;
        }
        linger(2);
    }
}

static APART void lock(int size)
{
    omp_init_lock(&gate);
#pragma omp parallel num_threads(size)
    {
        omp_set_lock(&gate);
        linger(1);
    }
}

static APART void names(int size)
{
#pragma omp parallel num_threads(size)
    {
        if (omp_get_thread_num() == 1) {
            omp_set_num_threads(5);
            pthread_setname_np(pthread_self(), "\033[2J\"\\\xff\n\xc3\xa9&lt;");
            linger(size);
        }
        linger(size);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(int size);
    } scenes[] = {
        {"idle", idle},           {"mismatch", mismatch},   {"nested", nested},
        {"recursion", recursion}, {"depths", depths},       {"serialized", serialized},
        {"loop", loop},           {"huge-loop", huge_loop}, {"tasks", tasks},
        {"lock", lock},           {"names", names},
    };
    alarm(300);
    for (size_t i = 0; argc == 3 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play((int)strtol(argv[2], NULL, 10));
    return 1;
}
