/* Passes through each construct once, and ends.  Tests find lines by their @ marks. */
#include <omp.h>
#include <stdio.h>

static volatile int sink;
static long double wide;

static __attribute__((noinline)) void note(int value)
{
    sink = value;
}

static __attribute__((noinline)) int team_size(void)
{
    int size = 0;
#pragma omp parallel num_threads(3) /* @sized */
    {
        note(omp_get_thread_num()); /* @sized-body */
#pragma omp master
        size = omp_get_num_threads();
    }
    return size;
}

static __attribute__((noinline)) void make_task(int number)
{
#pragma omp task firstprivate(number) /* @task */
    {
        note(number); /* @task-body */
        note(0);
    }
    note(0);
}

static __attribute__((noinline)) void synchronize(void)
{
#pragma omp barrier  /* @barrier */
#pragma omp critical /* @critical */
    note(1);
#pragma omp atomic /* @atomic */
    wide += 1;
#pragma omp for ordered schedule(dynamic) /* @loop */
    for (int i = 0; i < 2; i++) {
#pragma omp ordered /* @ordered */
        note(i);
    }
#pragma omp sections
    {
#pragma omp section
        note(2); /* @section */
#pragma omp section
        note(3);
#pragma omp section
        note(4);
    }
#pragma omp single nowait /* @single */
    {
        for (int number = 0; number < 8; number++)
            make_task(number);
#pragma omp taskwait /* @taskwait */
        note(5);
    }
}

static __attribute__((noinline)) void combined(void)
{
#pragma omp parallel for schedule(dynamic) num_threads(1) /* @combined */
    for (int i = 0; i < 10; i++)                          /* @combined-for */
        note(i);                                          /* @combined-body */
    note(6);
}

static __attribute__((noinline)) void league(void)
{
#pragma omp teams num_teams(1) /* @teams */
    note(7);                   /* @teams-body */
    note(8);
}

static __attribute__((noinline)) void offload(void)
{
#pragma omp target /* @target */
    wide = 0;      /* @target-body */
    note(9);
}

static __attribute__((noinline)) void finished(void)
{
    note(10);
}

int main(void)
{
    note(0); /* @plain */
    int first = team_size();
    int second = team_size();
    printf("sizes %d %d\n", first, second);
    (void)fflush(stdout);
#pragma omp parallel num_threads(2) /* @team */
    synchronize();
    combined();
    league();
    offload();
    finished();
    return 0;
}
