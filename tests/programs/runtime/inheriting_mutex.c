/* The main thread holds a priority-inheriting mutex.  A member of its team and a plain thread wait
   for it without end, and another member waits with a deadline. */
#define _GNU_SOURCE
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutex;
static pthread_barrier_t named;

static void announce(const char *role)
{
    printf("%s %d\n", role, (int)gettid());
    pthread_barrier_wait(&named);
}

static void *wait_as(void *role)
{
    announce(role);
    pthread_mutex_lock(&mutex);
    return NULL;
}

static void wait_with_deadline(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 3600;
    announce("timed");
    pthread_mutex_timedlock(&mutex, &deadline);
}

int main(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&mutex, &attributes);
    pthread_mutex_lock(&mutex);
    pthread_barrier_init(&named, NULL, 4);
    pthread_t plain;
    pthread_create(&plain, NULL, wait_as, "plain");
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 1) {
        wait_as("member");
    } else if (omp_get_thread_num() == 2) {
        wait_with_deadline();
    } else {
        announce("holder");
        printf("mutex %lu\nREADY %d\n", (unsigned long)&mutex, (int)getpid());
        fflush(stdout);
        pause();
    }
}
