/* Waits on the C library's objects, which another process or a signal handler may or may not be
   able to end. */
#include "scene.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>

enum { ROBUST = 1, INHERITS = 2, SHARED = 4 };

static pthread_mutex_t table_mutex;
static sem_t go;
static volatile int holding;

static pthread_mutex_t *make_mutex(pthread_mutex_t *mutex, int kind)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if (kind & ROBUST)
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (kind & INHERITS)
        pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    if (kind & SHARED)
        pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(mutex, &attributes);
    return mutex;
}

static void *map_shared(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static NOINLINE void hold_across_barrier(pthread_mutex_t *mutex)
{
#pragma omp parallel
    {
        if (omp_get_thread_num() == 0) {
            pthread_mutex_lock(mutex);
            holding = 1;
        } else if (omp_get_thread_num() == 1) {
            await(&holding);
            pthread_mutex_lock(mutex);
        }
#pragma omp barrier
        progress++;
    }
}

static void robust_mutex_across_barrier(void)
{
    hold_across_barrier(make_mutex(&table_mutex, ROBUST));
}

static void robust_mutex_on_heap_across_barrier(void)
{
    hold_across_barrier(make_mutex(malloc(sizeof table_mutex), ROBUST));
}

static void inheriting_mutex_across_barrier(void)
{
    hold_across_barrier(make_mutex(&table_mutex, INHERITS));
}

static void shared_mutex_across_barrier(void)
{
    hold_across_barrier(make_mutex(map_shared(sizeof table_mutex), SHARED));
}

static NOINLINE void lock_in_thread_one(pthread_mutex_t *mutex, int times)
{
#pragma omp parallel
    for (int i = 0; omp_get_thread_num() == 1 && i < times; i++)
        pthread_mutex_lock(mutex);
}

static void robust_mutex_on_heap_locked_twice(void)
{
    lock_in_thread_one(make_mutex(malloc(sizeof table_mutex), ROBUST), 2);
}

static void mutex_held_by_other_process(void)
{
    pthread_mutex_t *mutex = make_mutex(map_shared(sizeof table_mutex), ROBUST | SHARED);
    volatile int *taken = map_shared(sizeof *taken);
    if (fork() == 0) {
        pthread_mutex_lock(mutex);
        *taken = 1;
        sleep(SCENE_SECONDS);
        _exit(0);
    }
    await(taken);
    lock_in_thread_one(mutex, 1);
}

static void post(int number)
{
    (void)number;
    sem_post(&go);
}

static NOINLINE void semaphore_without_handler(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        while (sem_wait(&go) != 0)
            continue;
}

static void semaphore_with_handler(void)
{
    signal(SIGUSR1, post);
    semaphore_without_handler();
}

static void start_timer(void (*handler)(int), int milliseconds)
{
    const struct timeval step = {.tv_usec = milliseconds * 1000L};
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){step, step}, NULL);
}

/* Healthy, and in the same waits whenever it is seen. */
static void pace(int milliseconds)
{
    start_timer(post, milliseconds);
#pragma omp parallel
    while (omp_get_thread_num() == 1)
        sem_wait(&go);
}

static void semaphore_paced_by_timer(void)
{
    pace(5);
}

static void semaphore_paced_slowly(void)
{
    pace(60);
}

static void count(int number)
{
    (void)number;
    progress++;
}

/* The signals wake the main thread, at the barrier. */
static void semaphore_beside_timer(void)
{
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
#pragma omp parallel
    if (omp_get_thread_num() > 0)
        pthread_sigmask(SIG_BLOCK, &alarm, NULL);
    start_timer(count, 5);
    semaphore_without_handler();
}

static void semaphore_interrupted_by_timer(void)
{
    start_timer(count, 5);
#pragma omp parallel
    while (omp_get_thread_num() == 0)
        sem_wait(&go);
}

static void *wait_for_condition(void *unused)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(make_mutex(&table_mutex, 0));
    while (!holding)
        pthread_cond_wait(&never, &table_mutex);
    return unused;
}

static void condition_with_handler(void)
{
    signal(SIGUSR1, post);
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        wait_for_condition(NULL);
}

static void *wait_for_semaphore(void *unused)
{
    while (sem_wait(&go) != 0)
        continue;
    return unused;
}

static NOINLINE void meet(void)
{
#pragma omp barrier
    progress++;
}

static void mismatch_beside_semaphore_with_handler(void)
{
    pthread_t thread;
    signal(SIGUSR1, post);
    pthread_create(&thread, NULL, wait_for_semaphore, NULL);
#pragma omp parallel
    if (omp_get_thread_num() != 1)
        meet();
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(robust_mutex_across_barrier),
        SCENE(robust_mutex_on_heap_across_barrier),
        SCENE(inheriting_mutex_across_barrier),
        SCENE(shared_mutex_across_barrier),
        SCENE(robust_mutex_on_heap_locked_twice),
        SCENE(mutex_held_by_other_process),
        SCENE(semaphore_without_handler),
        SCENE(semaphore_with_handler),
        SCENE(semaphore_paced_by_timer),
        SCENE(semaphore_paced_slowly),
        SCENE(semaphore_beside_timer),
        SCENE(semaphore_interrupted_by_timer),
        SCENE(condition_with_handler),
        SCENE(mismatch_beside_semaphore_with_handler),
    };
    sem_init(&go, 0, 0);
    return PLAY(scenes, argc, argv);
}
