/* Programs that are slow, or only look stuck. */
#define _GNU_SOURCE
#include "scene.h"

#include <pthread.h>
#include <sched.h>

static NOINLINE void dawdle(void)
{
    pause();
    progress++;
}

static NOINLINE void compute(void)
{
    for (;;)
        progress = 1;
}

static void late_for_barrier(void)
{
#pragma omp parallel
    {
        if (omp_get_thread_num() == 1)
            dawdle();
#pragma omp barrier
        progress++;
    }
}

/* libgomp does not tell one barrier inside a region from another, so these release each other. */
static void different_barrier_calls(void)
{
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 0) {
#pragma omp barrier
        progress = 1;
    } else if (omp_get_thread_num() == 1) {
#pragma omp barrier
        progress = 2;
    } else {
        getchar();
#pragma omp barrier
        progress = 3;
    }
}

/* Thread 1 has gone to the end, but thread 2 may yet cancel the region and release thread 0. */
static void cancel_still_to_come(void)
{
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 0) {
#pragma omp barrier
        progress++;
    } else if (omp_get_thread_num() == 2) {
        getchar();
#pragma omp cancel parallel
    }
}

static void slow_ordered_turn(void)
{
#pragma omp parallel for ordered schedule(static, 1)
    for (int i = 0; i < 64; i++) {
#pragma omp ordered
        dawdle();
    }
}

static void slow_doacross_source(void)
{
#pragma omp parallel for ordered(1) schedule(static, 1) num_threads(2)
    for (int i = 0; i < 64; i++) {
#pragma omp ordered depend(sink : i - 1)
        dawdle();
#pragma omp ordered depend(source)
    }
}

static void nested_region(void)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp parallel
        {
            dawdle();
            progress++;
        }
    }
}

static void nested_region_of_one(void)
{
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(1)
    dawdle();
}

static void crowd_one_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
#pragma omp parallel
    compute();
}

static void *serve(void *unused)
{
#pragma omp parallel
    progress++;
    dawdle();
    return unused;
}

static void two_pools(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, serve, NULL);
    serve(NULL);
}

static void members_in_target_regions(void)
{
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() < 2) {
#pragma omp target
        pause();
    }
}

static void one_works_one_sleeps(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0)
        compute();
    else
        dawdle();
}

static void team_within_target_region(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
#pragma omp target
        {
#pragma omp parallel num_threads(2)
            pause();
            usleep(1);
        }
    } else {
        pause();
    }
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(late_for_barrier),
        SCENE(different_barrier_calls),
        SCENE(cancel_still_to_come),
        SCENE(slow_ordered_turn),
        SCENE(slow_doacross_source),
        SCENE(nested_region),
        SCENE(nested_region_of_one),
        SCENE(crowd_one_cpu),
        SCENE(two_pools),
        SCENE(members_in_target_regions),
        SCENE(team_within_target_region),
        SCENE(one_works_one_sleeps),
    };
    return PLAY(scenes, argc, argv);
}
