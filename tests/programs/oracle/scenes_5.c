/* Scenes in OpenMP 5.0, for the libgomp of GCC 9 and later. */
#include <dlfcn.h>
#include <omp.h>
#include <stddef.h>

#include "record.h"

static int sum;

/* A task reduction in serial code makes libgomp build a team at level 0. */
static void reduction_task(void)
{
    omp_set_num_threads(5);
    int initial = oracle_initial();
#pragma omp taskgroup task_reduction(+ : sum)
#pragma omp task in_reduction(+ : sum)
    {
        sum++;
        omp_set_schedule(omp_sched_guided | omp_sched_monotonic, 6);
        oracle_park(oracle_explicit(initial));
    }
}

static void reduction_region(void)
{
    omp_set_dynamic(0);
#pragma omp taskgroup task_reduction(+ : sum)
    {
        omp_set_schedule(omp_sched_static, 9);
        int initial = oracle_initial();
#pragma omp parallel num_threads(2)
        oracle_park(oracle_implicit(initial));
    }
}

static void in_league(void)
{
    int initial = oracle_initial();
#pragma omp parallel num_threads(3)
    oracle_park(oracle_implicit(initial));
}

static void teams(void)
{
    omp_set_dynamic(0);
#pragma omp teams num_teams(2) thread_limit(7)
    in_league();
}

static void set_if_exported(const char *function, long value)
{
    void (*set)(long) = (void (*)(long))dlsym(dlopen(NULL, RTLD_LAZY), function);
    if (set)
        set(value);
}

static void setters(void)
{
    enum { CONST_MEM_ALLOC = 3 };
    omp_set_dynamic(0);
    omp_set_affinity_format("thread %n of %N");
    set_if_exported("omp_set_num_teams", 6);
    set_if_exported("omp_set_teams_thread_limit", 9);
    int initial = oracle_initial();
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 1)
            set_if_exported("omp_set_default_allocator", CONST_MEM_ALLOC);
        oracle_park(oracle_implicit(initial));
    }
}

int main(int argc, char **argv)
{
    static const struct oracle_scene scenes[] = {
        {"reduction-task", reduction_task, 1},
        {"reduction-region", reduction_region, 2},
        {"teams", teams, 3},
        {"setters", setters, 2},
        {NULL, NULL, 0},
    };
    return oracle_main(argc, argv, scenes);
}
