/* Hangs in the C library's own locks and in signal handlers, and healthy waits that look like them.
   It is plain C, so that it builds against old C libraries too. */
#include "scene.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t prepared = PTHREAD_ONCE_INIT;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t everybody;
static omp_lock_t lock;
static sem_t tokens;
static volatile int holding;
static void *volatile block;

static NOINLINE void meet(void)
{
#pragma omp barrier
    progress++;
}

static void *log_forever(void *unused)
{
    for (;;)
        usleep(100000);
    return unused;
}

static void start_logger(void)
{
    pthread_t logger;
    pthread_create(&logger, NULL, log_forever, NULL);
}

/* ---- One of each, in one process: thread 0 holds what can be held, and waits for the rest ---- */

static void prepare(void)
{
    holding = 1;
    meet();
    progress++;
}

static NOINLINE void wait_as(int number)
{
    if (number == 1)
        pthread_rwlock_wrlock(&table);
    else if (number == 2)
        pthread_rwlock_rdlock(&table);
    else if (number == 3)
        pthread_once(&prepared, prepare);
    else if (number == 4)
        puts("never written");
    else if (number == 5)
        sem_wait(&tokens);
    else if (number == 6)
        pthread_barrier_wait(&everybody);
    else if (pthread_mutex_lock(&mutexes[0]) == 0)
        pthread_cond_wait(&filled, &mutexes[0]);
    progress++;
}

static void one_of_each(void)
{
    pthread_barrier_init(&everybody, NULL, 2);
    pthread_rwlock_wrlock(&table);
    flockfile(stdout);
#pragma omp parallel num_threads(8)
    if (omp_get_thread_num() == 0) {
        pthread_once(&prepared, prepare);
        progress++;
    } else {
        await(&holding);
        wait_as(omp_get_thread_num());
    }
}

/* ---- Handlers ---- */

/* NOLINTBEGIN(bugprone-signal-handler): that is the fault to be found */
static void lock_mutex(int number)
{
    (void)number;
    pthread_mutex_lock(&mutexes[0]); /* a tail call, if optimized */
}

static void set_lock(int number)
{
    omp_set_lock(&lock);
    progress += number;
}

static NOINLINE void update(int number)
{
    pthread_mutex_lock(&mutexes[0]);
    raise(number);
    progress++;
}

static void mutex_in_handler(void)
{
    signal(SIGUSR1, lock_mutex);
    signal(SIGUSR2, lock_mutex);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        update(SIGUSR2);
}

static void update_in_handler(int number, siginfo_t *information, void *context)
{
    (void)number, (void)information, (void)context;
    update(SIGUSR2);
    progress++;
}

/* The outer handler blocks every signal but the inner one's. */
static void nested_handlers(void)
{
    struct sigaction action = {.sa_sigaction = update_in_handler, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    sigdelset(&action.sa_mask, SIGUSR2);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGUSR1, lock_mutex);
    signal(SIGUSR2, lock_mutex);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        progress += raise(SIGTERM);
}

static void lock_in_handler(void)
{
    signal(SIGUSR1, set_lock);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        omp_set_lock(&lock);
        progress += raise(SIGUSR1);
    }
}

enum { UNCACHED_SIZE = 5000 };

static void allocate(int number)
{
    void *volatile memory = malloc(UNCACHED_SIZE);
    free(memory);
    progress += number;
}

static NOINLINE void churn(void)
{
    for (;;) {
        block = malloc(UNCACHED_SIZE);
        free(block);
    }
}

/* NOLINTEND(bugprone-signal-handler) */

/* In serial code, and beside a thread that runs. */
static void malloc_in_handler(void)
{
    const struct itimerval often = {{0, 500}, {0, 500}};
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &timer, NULL);
    start_logger();
    pthread_sigmask(SIG_UNBLOCK, &timer, NULL);
    signal(SIGALRM, allocate);
    setitimer(ITIMER_REAL, &often, NULL);
    churn();
}

/* Healthy: the mutex is another member's, which releases it when told. */
static void handler_waits_for_member(void)
{
    signal(SIGUSR1, lock_mutex);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        pthread_mutex_lock(&mutexes[0]);
        holding = 1;
        progress += getchar();
        pthread_mutex_unlock(&mutexes[0]);
    } else {
        await(&holding);
        progress += raise(SIGUSR1);
    }
}

/* ---- Libraries, which $LIBRARY names ---- */

static void region_in_constructor(void)
{
    setenv("REGION_IN_CONSTRUCTOR", "1", 1);
    block = dlopen(getenv("LIBRARY"), RTLD_NOW);
}

static void start_helper(void (*callback)(void))
{
    void (*start)(void (*)(void));
    *(void **)&start = dlsym(dlopen(getenv("LIBRARY"), RTLD_NOW), "start_helper");
    start(callback);
}

static NOINLINE void hold_across_barrier(void)
{
#pragma omp parallel num_threads(2)
    {
        omp_set_lock(&lock);
        meet();
    }
}

static void lock_beside_helper(void)
{
    start_helper(NULL);
    hold_across_barrier();
}

static void read_in_critical(void)
{
#pragma omp critical
    {
        holding = 1;
        progress += getchar();
    }
}

/* Healthy: the library's thread is in the program's code, and leaves it when told. */
static void critical_in_callback(void)
{
    start_helper(read_in_critical);
    await(&holding);
#pragma omp parallel num_threads(2)
#pragma omp critical
    progress++;
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(one_of_each),           SCENE(mutex_in_handler),   SCENE(nested_handlers),
        SCENE(lock_in_handler),       SCENE(malloc_in_handler),  SCENE(handler_waits_for_member),
        SCENE(region_in_constructor), SCENE(lock_beside_helper), SCENE(critical_in_callback),
    };
    omp_init_lock(&lock);
    sem_init(&tokens, 0, 0);
    return PLAY(scenes, argc, argv);
}
