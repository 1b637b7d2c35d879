/* Forks while the worker has yet to dock, and starts a larger team in the child, whose new workers
   take over the lost one's stack.  A signal handler holds the worker in the last barrier. */
#define _GNU_SOURCE
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static _Atomic int is_held;
static pthread_t worker;

static void hold(int number)
{
    (void)number;
    is_held = 1;
    pause();
}

/* Whether the worker sleeps, which it first does at the barrier that ends the region. */
static int sleeps(pid_t lwp)
{
    char path[64];
    char state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", (int)lwp);
    FILE *file = fopen(path, "r");
    int found = file && fscanf(file, "%*d %*s %c", &state) == 1;
    if (file)
        fclose(file);
    return found && state == 'S';
}

int main(void)
{
    static _Atomic pid_t lwp;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = hold}, NULL);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        worker = pthread_self();
        lwp = gettid();
    } else {
        while (!lwp || !sleeps(lwp))
            usleep(1000);
        pthread_kill(worker, SIGUSR1);
        while (!is_held)
            usleep(1000);
    }
    if (fork())
        return wait(NULL) < 0;
    printf("READY %d\n", (int)getpid());
    fflush(stdout);
#pragma omp parallel num_threads(4)
    usleep(1);
    return 0;
}
