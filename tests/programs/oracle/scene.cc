// Regions in a template and in a lambda, on a std::thread, with a task that copies an object.
#include <omp.h>
#include <string>
#include <thread>

#include "record.h"

template <typename Body> static void team(int parent, int size, Body body)
{
#pragma omp parallel num_threads(size)
    {
        omp_set_schedule(omp_sched_guided, 10 * size + omp_get_thread_num());
        body(oracle_implicit(parent));
    }
}

static void park_in_task(int parent)
{
    std::string copied(omp_get_thread_num() + 1, 'x');
#pragma omp task firstprivate(copied)
    {
        omp_set_num_threads(static_cast<int>(copied.size()));
        oracle_park(oracle_explicit(parent));
    }
#pragma omp taskwait
}

static void play()
{
    omp_set_dynamic(0);
    omp_set_nested(1);
    team(oracle_initial(), 2, [](int outer) { team(outer, 2, park_in_task); });
}

int main()
{
    oracle_begin(8);
    std::thread other(play);
    play();
    other.join();
}
