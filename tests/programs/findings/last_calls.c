/* Hangs and crashes whose words are easy to get wrong.  At -O2, several of these bodies leave no
   frame, because their last act is a call of the C library. */
#include "scene.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static sem_t tokens;
static volatile int is_held;
static volatile int zero;

static void sleeps_last(void)
{
#pragma omp parallel num_threads(2) /* sleeps last */
    if (omp_get_thread_num() == 0)
        pause();
    progress++;
}

static void waits_last(void)
{
    sem_init(&tokens, 0, 0);
#pragma omp parallel num_threads(2) /* waits last */
    if (omp_get_thread_num() == 1)
        sem_wait(&tokens);
    progress++;
}

static void frees_last(void)
{
    static void *volatile block;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        block = malloc(64);
        free(block);
        free(block); /* NOLINT(clang-analyzer-unix.Malloc) */
    }
}

static void divides(void)
{
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 2) {
        progress = progress / zero;
        abort(); /* where a division by zero does not trap */
    }
}

static void writes_wildly(void)
{
    static int *volatile nowhere = (int *)0x40;
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 2)
        *nowhere = 1;
}

static void *take_table(void *stays)
{
    pthread_mutex_lock(&table);
    is_held = 1;
    if (stays)
        pause();
    return NULL;
}

static void want_table(void)
{
#pragma omp parallel num_threads(2)
    {
        pthread_mutex_lock(&table);
        pthread_mutex_unlock(&table);
    }
}

static void holder_sleeps(void)
{
    pthread_t holder;
    pthread_create(&holder, NULL, take_table, &table);
    await(&is_held);
    want_table();
}

static void holder_ends(void)
{
    pthread_t holder;
    pthread_create(&holder, NULL, take_table, NULL);
    pthread_join(holder, NULL);
    want_table();
}

static void joins_a_waiter(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        pthread_t waiter;
        pthread_mutex_lock(&table);
        pthread_create(&waiter, NULL, take_table, NULL);
        pthread_join(waiter, NULL);
    }
}

static void never_filled(void)
{
#pragma omp parallel num_threads(2)
    {
        pthread_mutex_lock(&table);
        while (!zero)
            pthread_cond_wait(&filled, &table);
    }
}

static void spins(void)
{
    static pthread_spinlock_t lock;
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
#pragma omp parallel num_threads(2)
    {
        pthread_spin_lock(&lock); /* spins */
        progress++;
    }
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(sleeps_last),   SCENE(waits_last),    SCENE(frees_last),  SCENE(divides),
        SCENE(writes_wildly), SCENE(holder_sleeps), SCENE(holder_ends), SCENE(joins_a_waiter),
        SCENE(never_filled),  SCENE(spins)};
    return PLAY(scenes, argc, argv);
}
