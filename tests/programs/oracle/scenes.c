/* Scenes in OpenMP 4.5, which every supported libgomp runs.

   No thread reaches a barrier, so a deferred task runs on the thread that waits for it. */
#include <omp.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#include "record.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void allow_levels(int levels)
{
    omp_set_dynamic(0);
    omp_set_nested(1);
    omp_set_max_active_levels(levels);
}

/* Gives the calling task values that its neighbours do not have. */
static void personalize(int seed)
{
    omp_set_num_threads(seed + 3);
    omp_set_schedule((omp_sched_t)(seed % 4 + 1), seed + 2);
    omp_set_default_device(seed);
}

static void park_in_deferred_task(int parent, int seed)
{
#pragma omp task
    {
        personalize(seed);
        omp_set_dynamic(1);
        oracle_park(oracle_explicit(parent));
    }
#pragma omp taskwait
}

static void park_in_team(int parent, int size)
{
#pragma omp parallel num_threads(size)
    oracle_park(oracle_implicit(parent));
}

static void start_pthread(void *(*body)(void *), intptr_t argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, (void *)argument) != 0)
        abort();
}

static void innermost(int parent)
{
#pragma omp parallel num_threads(2)
    {
        personalize(7 + omp_get_thread_num());
        int self = oracle_implicit(parent);
        if (omp_get_thread_num() == 1)
            park_in_deferred_task(self, 11);
        oracle_park(self);
    }
}

/* Three levels, started from primaries, from workers and from explicit tasks. */
static void nested(void)
{
    allow_levels(3);
    int initial = oracle_initial();
#pragma omp parallel num_threads(2)
    {
        personalize(omp_get_thread_num());
        int outer = oracle_implicit(initial);
#pragma omp parallel num_threads(3)
        {
            personalize(3 + omp_get_thread_num());
            int middle = oracle_implicit(outer);
            if (omp_get_thread_num() == 0)
                innermost(middle);
            if (omp_get_thread_num() == 1)
                oracle_park(middle);
#pragma omp task
            innermost(oracle_explicit(middle));
#pragma omp taskwait
        }
    }
}

/* Regions of one thread, by a clause and by the limit on levels, inside and around a real one. */
static void serialized(void)
{
    allow_levels(1);
    int initial = oracle_initial();
#pragma omp parallel if (0)
    {
        int alone = oracle_implicit(initial);
#pragma omp parallel num_threads(3)
        {
            int member = oracle_implicit(alone);
            if (omp_get_thread_num() == 2)
                oracle_park(member);
#pragma omp parallel num_threads(4)
            park_in_team(oracle_implicit(member), 2);
        }
    }
}

/* libgomp has no record of this thread. */
static void untouched(void)
{
    oracle_park(oracle_initial());
}

/* With no team, every task is undeferred. */
static void serial(void)
{
    personalize(1);
    int initial = oracle_initial();
#pragma omp task
    {
        personalize(2);
        park_in_deferred_task(oracle_explicit(initial), 3);
    }
}

/* The workers keep the team, level and task of a region that has ended. */
static void idle(void)
{
    omp_set_dynamic(0);
#pragma omp parallel num_threads(4)
    {
        personalize(omp_get_thread_num());
        if (omp_get_thread_num() != 0)
            oracle_idle();
    }
    oracle_park(oracle_initial());
}

/* The workers stay idle while their primary thread is in a region again. */
static void idle_beside_region(void)
{
    omp_set_dynamic(0);
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() != 0)
        oracle_idle();
    park_in_team(oracle_initial(), 1);
}

/* The idle workers point to a team that has been freed, and its memory used again. */
static void idle_after_free(void)
{
    omp_set_dynamic(0);
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() != 0)
        oracle_idle();
    for (int i = 0; i < 2; i++) {
#pragma omp parallel num_threads(1)
        personalize(i);
    }
    allow_levels(2);
    int initial = oracle_initial();
#pragma omp parallel num_threads(1)
    park_in_team(oracle_implicit(initial), 3);
}

/* A team whose memory and threads have served before. */
static void reused(void)
{
    omp_set_dynamic(0);
    for (int size = 2; size <= 3; size++) {
#pragma omp parallel num_threads(size)
        personalize(omp_get_thread_num());
    }
    park_in_team(oracle_initial(), 3);
}

static void *own_team(void *size)
{
    personalize((int)(intptr_t)size);
    omp_set_dynamic(0);
    park_in_team(oracle_initial(), (int)(intptr_t)size);
    return NULL;
}

static void *own_icvs(void *seed)
{
    personalize((int)(intptr_t)seed);
    oracle_park(oracle_initial());
    return NULL;
}

static void *bystander(void *unused)
{
    oracle_park(0);
    return unused;
}

static void pthreads(void)
{
    start_pthread(own_team, 2);
    start_pthread(own_team, 3);
    start_pthread(own_icvs, 5);
    start_pthread(bystander, 0);
    own_team((void *)2);
}

static void tasks(void)
{
    omp_set_dynamic(0);
    int initial = oracle_initial();
#pragma omp parallel num_threads(4)
    {
        int self = oracle_implicit(initial);
        int number = omp_get_thread_num();
#pragma omp taskgroup
#pragma omp task if (number != 1) final(number == 2)
        {
            personalize(number);
            int task = oracle_explicit(self);
            if (number == 3)
                oracle_park(task);
            park_in_deferred_task(task, number + 4);
        }
    }
}

static void undeferred(void)
{
    omp_set_dynamic(0);
    int initial = oracle_initial();
#pragma omp parallel num_threads(4)
    {
        int self = oracle_implicit(initial);
#pragma omp task if (0)
        oracle_park(oracle_explicit(self));
    }
}

/* A target region on the host starts afresh, with an initial task and a pool of its own. */
static void target(void)
{
    void (*body)(void) = reused;
    personalize(0);
#pragma omp target firstprivate(body)
    body();
}

/* Sets nothing but what it must, so that the environment shows. */
static void inherited(void)
{
    int initial = oracle_initial();
#pragma omp parallel num_threads(1)
    {
        int outer = oracle_implicit(initial);
#pragma omp parallel num_threads(omp_get_dynamic() ? 1 : 2)
        {
            int self = oracle_implicit(outer);
            if (omp_get_num_threads() == 1)
                start_pthread(bystander, 0);
            if (omp_get_thread_num() == 0)
                oracle_park(self);
            park_in_team(self, 1);
        }
    }
}

/* None of this reaches a libgomp that has started. */
static void changed_environment(void)
{
    setenv("OMP_STACKSIZE", "77M", 1);
    setenv("OMP_NUM_THREADS", "9,8,7", 1);
    setenv("OMP_DISPLAY_AFFINITY", "true", 1);
    unsetenv("OMP_WAIT_POLICY");
    unsetenv("OMP_PROC_BIND");
    untouched();
}

int main(int argc, char **argv)
{
    static const struct oracle_scene scenes[] = {
        {"nested", nested, 10},
        {"serialized", serialized, 3},
        {"untouched", untouched, 1},
        {"serial", serial, 1},
        {"idle", idle, 1},
        {"idle-beside-region", idle_beside_region, 1},
        {"idle-after-free", idle_after_free, 3},
        {"reused", reused, 3},
        {"pthreads", pthreads, 9},
        {"tasks", tasks, 4},
        {"undeferred", undeferred, 4},
        {"target", target, 3},
        {"inherited", inherited, 2},
        {"changed-environment", changed_environment, 1},
        {NULL, NULL, 0},
    };
    return oracle_main(argc, argv, scenes);
}
