/* Thread 0 sets a lock, and thread 1 waits for it.  Thread 0 holds it only in the plain build: in
   each other one it has been unset behind thread 0's back, and then left set by thread 2. */
#include "findings/scene.h"

#include <dlfcn.h>

static omp_lock_t lock;
static volatile int is_set, is_taken_over;

#if defined BY_POINTER
static void (*volatile unset)(omp_lock_t *) = omp_unset_lock;
#elif defined BY_LOCAL_POINTER
static NOINLINE void unset(omp_lock_t *which)
{
    void (*volatile function)(omp_lock_t *) = omp_unset_lock;
    function(which);
}
#elif defined BY_DLSYM
#define unset ((void (*)(omp_lock_t *))dlsym(RTLD_DEFAULT, "omp_unset_lock"))
#elif defined BY_LIBRARY
void unset(omp_lock_t *which);
#elif defined BY_CALL
#define unset omp_unset_lock
#elif defined BY_INITIALIZING
#define unset(which) /* thread 0 has done it */
#else
#define PLAIN
#endif

static NOINLINE void start_over(void)
{
#ifdef BY_INITIALIZING
    omp_init_lock(&lock);
#endif
}

static NOINLINE void hold(void)
{
    omp_set_lock(&lock); /* the set */
    start_over();
    is_set = 1;
    pause();
    omp_unset_lock(&lock);
}

static NOINLINE void take_over(void)
{
    await(&is_set);
#ifndef PLAIN
    unset(&lock);
    is_taken_over = omp_test_lock(&lock);
#else
    is_taken_over = 1;
#endif
}

int main(void)
{
    alarm(SCENE_SECONDS);
    omp_init_lock(&lock);
    progress = !dlsym(RTLD_DEFAULT, "getpid"); /* using dlsym is not enough to lose the holder */
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 0) {
        hold();
    } else if (omp_get_thread_num() == 1) {
        await(&is_taken_over);
        ready();
        hold();
    } else {
        take_over();
    }
    return progress;
}
