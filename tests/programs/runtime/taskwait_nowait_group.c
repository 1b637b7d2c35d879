/* A task in a taskgroup depends, through a `taskwait depend nowait` outside the group, on an event
   that is fulfilled while the team's one thread sleeps at the group's end.  libgomp wakes that
   thread only for the group's own tasks, so the directive must complete without being scheduled.

   The directive is written as the call that GCC 13 makes of it, so that older ones compile this. */
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

void GOMP_taskwait_depend_nowait(void **depend);

static int first, second;
static omp_event_handle_t pending;

static int main_thread_sleeps(void)
{
    long number = -1;
    FILE *file = fopen("/proc/self/syscall", "r");
    int sleeps = fscanf(file, "%ld", &number) == 1 && number == SYS_futex;
    fclose(file);
    return sleeps;
}

static void *fulfill(void *unused)
{
    while (!main_thread_sleeps())
        usleep(1000);
    omp_fulfill_event(pending);
    return unused;
}

int main(void)
{
    pthread_t thread;
#pragma omp parallel num_threads(1)
    {
        omp_event_handle_t event;
#pragma omp task depend(out : first) detach(event)
        first = 1;
        pending = event;
        /* depend(out: second) depend(in: first): the count, that of the writes, and the items. */
        void *items[] = {(void *)2, (void *)1, &second, &first};
        GOMP_taskwait_depend_nowait(items);
#pragma omp taskgroup
        {
#pragma omp task depend(in : second)
            second = first + 1;
            pthread_create(&thread, NULL, fulfill, NULL);
        }
    }
    pthread_join(thread, NULL);
    printf("%d\n", second);
}
