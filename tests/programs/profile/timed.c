/* Programs that time their own threads, as the truth for a profile.  Usage: timed SCENE SECONDS.

   Each construct prints "TRUTH function wall work lock threads", in seconds: how long it was under
   way, and how much of its threads' time was work, waiting for a lock, and anything at all.  Time
   without a CPU counts for what the thread was doing, so this holds on a busy machine too.
   SPDX-License-Identifier: MIT */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { MOST_THREADS = 1024 };

struct account {
    const char *function;
    double wall;
    struct {
        _Alignas(64) double work;
        double lock;
    } threads[MOST_THREADS];
};

static struct account first, second;
static double turns_per_microsecond = 1;

static double seconds_of(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double now(void)
{
    return seconds_of(CLOCK_MONOTONIC);
}

/* Gives the seconds that have passed. */
static NOINLINE double compute(double microseconds)
{
    double start = now();
    unsigned long value = 1;
    for (long turns = (long)(microseconds * turns_per_microsecond); turns > 0; turns--) {
        value = value * value + 3;
        __asm__ volatile("" : "+r"(value));
    }
    return now() - start;
}

static void work(struct account *account, double microseconds)
{
    account->threads[omp_get_thread_num()].work += compute(microseconds);
}

static NOINLINE void uneven(struct account *account, double microseconds)
{
    account->function = __func__;
    double start = now();
#pragma omp parallel
    work(account, omp_get_thread_num() % 2 ? microseconds : microseconds / 2);
    account->wall += now() - start;
}

static NOINLINE void even(struct account *account, double microseconds)
{
    account->function = __func__;
    double start = now();
#pragma omp parallel
    work(account, microseconds);
    account->wall += now() - start;
}

static NOINLINE void contended(struct account *account)
{
    account->function = __func__;
    double start = now();
#pragma omp parallel
    {
        double asked = now();
#pragma omp critical(tally)
        {
            account->threads[omp_get_thread_num()].lock += now() - asked;
            work(account, 1500);
        }
    }
    account->wall += now() - start;
}

/* Some run in a taskwait and some at a barrier, and the last one alone. */
static NOINLINE void with_tasks(struct account *account)
{
    account->function = __func__;
    double start = now();
#pragma omp parallel
#pragma omp single
    {
        for (int i = 0; i < 5; i++) {
#pragma omp task
            work(account, 1000);
        }
#pragma omp taskwait
#pragma omp task
        work(account, 2000);
    }
    account->wall += now() - start;
}

static void mixed(void)
{
    compute(3000);
    uneven(&first, 4000);
    contended(&second);
}

static void tasks(void)
{
    compute(1000);
    with_tasks(&first);
}

/* Inside a team of one, so that there are no more threads than in the other scenes. */
static void nested(void)
{
    compute(2000);
    int threads = omp_get_max_threads();
#pragma omp parallel num_threads(1)
    {
        omp_set_num_threads(threads);
        uneven(&first, 6000);
    }
}

static void brief(void)
{
    compute(10);
    even(&first, 20);
    compute(10);
    uneven(&second, 20);
}

static void balanced(void)
{
    even(&first, 1000);
}

static void print_account(const struct account *account, int threads)
{
    double work = 0;
    double lock = 0;
    for (int i = 0; i < threads; i++) {
        work += account->threads[i].work;
        lock += account->threads[i].lock;
    }
    if (account->function)
        printf("TRUTH %s %f %f %f %f\n", account->function, account->wall, work, lock,
               account->wall * threads);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*step)(void);
    } scenes[] = {{"mixed", mixed},
                  {"tasks", tasks},
                  {"nested", nested},
                  {"brief", brief},
                  {"balanced", balanced}};
    void (*step)(void) = NULL;
    for (size_t i = 0; argc == 3 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            step = scenes[i].step;
    int threads = omp_get_max_threads();
    if (!step || threads > MOST_THREADS)
        return 2;

    double before = seconds_of(CLOCK_THREAD_CPUTIME_ID);
    compute(1e7);
    turns_per_microsecond = 10 / (seconds_of(CLOCK_THREAD_CPUTIME_ID) - before);
    int pool = step == nested ? 1 : threads; /* nested teams do not use it */
#pragma omp parallel num_threads(pool)
    compute(1);
    printf("READY %d\n", (int)getpid());
    fflush(stdout);

    double start = now();
    long steps = 0;
    for (; now() - start < atof(argv[2]); steps++)
        step();
    double elapsed = now() - start;
    double serial = elapsed - first.wall - second.wall;
    print_account(&first, threads);
    print_account(&second, threads);
    printf("TRUTH serial %f %f 0 %f\n", serial, serial, serial * pool);
    /* In turns, so that it does not depend on how they were calibrated. */
    printf("SPEED %f\n", (double)steps * turns_per_microsecond / elapsed);
    return 0;
}
