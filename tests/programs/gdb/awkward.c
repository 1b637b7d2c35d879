/* Small scenes, chosen by argv[1].  Tests find lines by their @ marks. */
#define _GNU_SOURCE
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <string.h>

#include "settle.h"

enum { DEEPER_THAN_A_REPORT = 5000 };

static pthread_mutex_t table_mutex;
static omp_lock_t größe;
static _Atomic int done;

/* A robust mutex is held across a barrier.  Its futex call is a shared one. */
static void robust_mutex(void)
{
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&table_mutex, &kind);
#pragma omp parallel num_threads(2)
    {
        int me = omp_get_thread_num();
        while (me == 1 && !done)
            continue;
        arrive(me);
        pthread_mutex_lock(&table_mutex); /* @mutex */
        done = 1;
#pragma omp barrier
        pthread_mutex_unlock(&table_mutex);
    }
}

/* The kernel keeps 15 bytes of a thread's name, which here ends inside a character. */
static void odd_names(void)
{
    omp_init_lock(&größe);
    omp_set_lock(&größe);
#pragma omp parallel num_threads(2) /* @odd-region */
    {
        pthread_setname_np(pthread_self(), "worker-number-\xc3");
        int me = omp_get_thread_num();
        arrive(me);
        omp_set_lock(&größe); /* @odd-lock */
    }
}

static void rest(int me)
{
    arrive(me);
    park();
}

static void assemble(int me)
{
    rest(me);
}

/* libm has a static variable `e` and a function `y1`, and the C library exports `daylight`. */
static void namesakes(void)
{
#pragma omp parallel for num_threads(2) schedule(static, 1)
    for (int e = 40; e < 42; e++) {
        double y1 = exp(e - 40);
        int daylight = e + 100;
        assemble(e - 40);
        done += daylight + (int)y1;
    }
}

static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        rest(0);
}

static void deep(void)
{
#pragma omp parallel num_threads(2) /* @deep-region */
    if (omp_get_thread_num() == 0)
        descend(DEEPER_THAN_A_REPORT);
    else
        rest(1);
}

/* The thread that started the region runs the task, at the region's end. */
static void primary_task(void)
{
#pragma omp parallel num_threads(2) /* @primary-region */
    if (omp_get_thread_num() == 0) {
#pragma omp task
        {
#pragma omp critical
            done = 1;
        }
    } else {
        while (!done)
            continue;
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"robust-mutex", robust_mutex},
                  {"odd-names", odd_names},
                  {"namesakes", namesakes},
                  {"deep", deep},
                  {"primary-task", primary_task}};
    expect(2);
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].run();
    return 0;
}
