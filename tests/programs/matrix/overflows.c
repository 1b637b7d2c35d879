/* Threads that meet a guard page.  From glibc 2.42 it can lie inside the stack's own mapping, which
   the neighbouring stacks then share.  Run with OMP_STACKSIZE=3M. */
#define _GNU_SOURCE
#include <pthread.h>

#include "findings/scene.h"

enum { STACK_SIZE = 3 << 20 };

static NOINLINE int descend(int depth)
{
    volatile char scratch[200];
    scratch[0] = (char)depth;
    return depth < 0 ? 0 : descend(depth + 1) + scratch[0];
}

/* Its frame starts far below the guard page. */
static NOINLINE int leap(void)
{
    volatile char scratch[400 * STACK_SIZE];
    scratch[0] = 1;
    return scratch[0];
}

/* Stacks are made downward, so this one has the others below it. */
static void recursion_in_first_worker(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        progress = descend(0);
}

static void recursion_in_last_worker(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == omp_get_num_threads() - 1)
        progress = descend(0);
}

static void *descend_in_pthread(void *unused)
{
    progress = descend(0);
    return unused;
}

static void recursion_in_pthread(void)
{
#pragma omp parallel
    progress = 0;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_create(&thread, &attributes, descend_in_pthread, NULL);
    pthread_join(thread, NULL);
}

static void large_frame(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        progress = leap();
}

/* With nearly all of its stack unused, a worker writes just below it. */
static void stray_write(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 1) {
        pthread_attr_t attributes;
        void *bottom;
        size_t size;
        pthread_getattr_np(pthread_self(), &attributes);
        pthread_attr_getstack(&attributes, &bottom, &size);
        ((volatile char *)bottom)[-1] = 1;
    }
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(recursion_in_first_worker), SCENE(recursion_in_last_worker),
        SCENE(recursion_in_pthread), SCENE(large_frame), SCENE(stray_write)};
    return PLAY(scenes, argc, argv);
}
