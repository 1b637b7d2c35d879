/* Programs that look stuck, or look busy, and are not.  The argument names the scene. */
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static sem_t rung;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void ready(void)
{
    printf("READY %d\n", (int)getpid());
    fflush(stdout);
}

static void ring(int number)
{
    (void)number;
    sem_post(&rung);
}

/* Every thread is blocked until the program's own timer fires. */
static void timer(void)
{
    sem_init(&rung, 0, 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ring}, NULL);
    alarm(3);
#pragma omp parallel num_threads(3)
#pragma omp single
    while (sem_wait(&rung))
        continue;
}

static void *unlock_when_told(void *unused)
{
    getchar();
    pthread_mutex_unlock(&mutex);
    return unused;
}

/* The main thread seems to wait for itself. */
static void mutex_as_semaphore(void)
{
    pthread_t other;
    pthread_mutex_lock(&mutex);
    pthread_create(&other, NULL, unlock_when_told, NULL);
#pragma omp parallel num_threads(2)
#pragma omp master
    {
        ready();
        pthread_mutex_lock(&mutex);
    }
}

/* One member never finishes its iteration, while the other moves the loop on. */
static void stuck_iteration(void)
{
#pragma omp parallel for schedule(dynamic) num_threads(2)
    for (int i = 0; i < 60000; i++) {
        if (i == 0) {
            ready();
            pause();
        }
        usleep(1000);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    if (strcmp(argv[1], "timer") == 0)
        timer();
    else if (strcmp(argv[1], "mutex") == 0)
        mutex_as_semaphore();
    else
        stuck_iteration();
    puts("finished");
    return 0;
}
