/* Threads that end, with stacks too large for the C library to keep.  Each line on standard input
   moves it one step on. */
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { THREADS = 5, LEAVER = 2 };

static sem_t started;
static sem_t may_end[THREADS + 1];

static void step(const char *name)
{
    printf("%s\n", name);
    fflush(stdout);
    getchar();
}

static void *use_openmp(void *semaphore)
{
#pragma omp parallel num_threads(1)
    {
        sem_post(&started);
        sem_wait(semaphore);
    }
    return NULL;
}

static pthread_t start(int index, size_t stack)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack);
    pthread_t thread;
    pthread_create(&thread, &attributes, use_openmp, &may_end[index]);
    sem_wait(&started);
    return thread;
}

/* If another takes the place of the one that ends, their number stays the same. */
static void pthreads(bool is_replaced)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start(i, 64 << 20);
    step("before");
    if (is_replaced)
        start(THREADS, 1 << 20);
    sem_post(&may_end[LEAVER]);
    pthread_join(threads[LEAVER], NULL);
    step("after");
}

static void workers(void)
{
#pragma omp parallel num_threads(THREADS + 1)
    {
#pragma omp barrier
#pragma omp master
        step("before");
    }
#pragma omp parallel num_threads(2)
#pragma omp master
    {
        /* The directory has two links, and one for each thread. */
        struct stat tasks;
        while (stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 4)
            usleep(1000);
        /* A detached thread's stack is unmapped when the next one ends.  This one is too large
           to reuse any of them. */
        pthread_t last = start(0, 128 << 20);
        sem_post(&may_end[0]);
        pthread_join(last, NULL);
        step("after");
    }
}

int main(int argc, char **argv)
{
    sem_init(&started, 0, 0);
    for (int i = 0; i <= THREADS; i++)
        sem_init(&may_end[i], 0, 0);
    printf("READY %d\n", getpid());
    const char *scene = argc > 1 ? argv[1] : "";
    if (strcmp(scene, "workers") == 0)
        workers();
    else
        pthreads(strcmp(scene, "unreplaced") != 0);
    return 0;
}
