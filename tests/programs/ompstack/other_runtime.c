/* Scenes for a program that runs on LLVM's OpenMP runtime.  Usage: other_runtime SCENE */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include "findings/scene.h"

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t right = PTHREAD_MUTEX_INITIALIZER;
static int *volatile nowhere;

/* Healthy: the primary thread sleeps at the end of the region while a worker reads. */
static void slow_worker(void)
{
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 2)
        getchar();
}

/* Healthy as far as can be known: all sleep, and a signal may be meant to wake them. */
static void idle(void)
{
#pragma omp parallel num_threads(3)
    usleep(1);
    sem_t never;
    sem_init(&never, 0, 0);
    sem_wait(&never);
}

static void mutex_cycle(void)
{
#pragma omp parallel num_threads(2)
    {
        int is_primary = omp_get_thread_num() == 0;
        pthread_mutex_lock(is_primary ? &left : &right);
#pragma omp barrier
        pthread_mutex_lock(is_primary ? &right : &left);
        progress++;
    }
}

static void mutex_kept_to_the_end(void)
{
    pthread_mutex_lock(&left);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        pthread_mutex_lock(&left);
        progress++;
    }
}

static void skipped_barrier(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
#pragma omp barrier
        puts("passed");
    }
}

static void *log_now_and_then(void *unused)
{
    for (;;)
        sleep(1);
    return unused;
}

static void skipped_barrier_with_logger(void)
{
    pthread_t logger;
    pthread_create(&logger, NULL, log_now_and_then, NULL);
    skipped_barrier();
}

/* This runtime spins for a lock, so nothing shows that the thread is blocked. */
static void lock_twice(void)
{
    omp_lock_t lock;
    omp_init_lock(&lock);
    omp_set_lock(&lock);
    omp_set_lock(&lock);
    progress++;
}

static void crash(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        *nowhere = 1;
}

static int delays_threads;

/* A delayed thread takes the pending signal before it has reached its start routine. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg)
{
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    sigset_t none;
    sigemptyset(&none);
    if (delays_threads)
        pthread_attr_setsigmask_np((pthread_attr_t *)attr, &none);
    return next(thread, attr, start_routine, arg);
}

static void delay(int number)
{
    char byte;
    progress += number + (int)read(STDIN_FILENO, &byte, 1);
}

/* Healthy: the primary thread sleeps at the end of the region before its worker has started. */
static void late_worker(void)
{
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGUSR1);
    sigprocmask(SIG_BLOCK, &held, NULL);
    signal(SIGUSR1, delay);
    kill(getpid(), SIGUSR1);
    delays_threads = 1;
#pragma omp parallel num_threads(2)
    progress++;
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {SCENE(slow_worker),
                                          SCENE(idle),
                                          SCENE(late_worker),
                                          SCENE(mutex_cycle),
                                          SCENE(skipped_barrier),
                                          SCENE(lock_twice),
                                          SCENE(crash),
                                          SCENE(mutex_kept_to_the_end),
                                          SCENE(skipped_barrier_with_logger)};
    return PLAY(scenes, argc, argv);
}
