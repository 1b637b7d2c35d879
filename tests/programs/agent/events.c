/* Meets each event a known number of times, on a team of three. */
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static volatile int work;
static long double wide;

static void everything(void)
{
#pragma omp parallel num_threads(3)
    {
#pragma omp barrier
#pragma omp for ordered schedule(dynamic)
        for (int i = 0; i < 4; i++) {
#pragma omp ordered
            work++;
        }
#pragma omp critical
        work++;
#pragma omp atomic
        wide += 1;
#pragma omp single nowait
        {
#pragma omp task
            work++;
#pragma omp task if (0)
            work++;
#pragma omp taskwait
        }
    }
}

static void *nested(void *unused)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
#pragma omp parallel num_threads(3)
        work++;
    }
    return unused;
}

/* Workers are detached, and end in their own time. */
static void await_other_threads(void)
{
    enum { LINKS_WITH_ONE_THREAD = 3 };
    struct stat tasks;
    while (stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > LINKS_WITH_ONE_THREAD)
        usleep(1000);
}

static void sizes(void)
{
    for (int i = 0; i < 2; i++) {
#pragma omp parallel num_threads(3)
#pragma omp master
        printf("team of %d\n", omp_get_num_threads());
    }
}

static void devices(void)
{
#pragma omp teams num_teams(2)
    work++;
#pragma omp target teams num_teams(2)
    work++;
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "everything";
    pthread_t thread;
    if (scene[0] == 'e')
        everything();
    if (scene[0] == 's')
        sizes();
    if (scene[0] == 'd')
        devices();
    if (scene[0] == 'n' && pthread_create(&thread, NULL, nested, NULL) == 0) {
        pthread_join(thread, NULL);
        await_other_threads();
    }
    return 0;
}
