// Crashes, some of which OpenMP has a hand in.
#include "scene.h"

#include <cstdlib>
#include <stdexcept>

namespace mesh
{

NOINLINE void refine(int cell)
{
    if (cell == 1)
        throw std::runtime_error("bad cell");
    progress = cell;
}

NOINLINE int descend(int depth)
{
    volatile char scratch[512];
    scratch[0] = 1;
    return depth < 0 ? 0 : descend(depth + 1) + scratch[0];
}

} // namespace mesh

static void throw_in_region()
{
    try {
#pragma omp parallel
        mesh::refine(omp_get_thread_num());
    } catch (const std::exception &) {
        progress = -1;
    }
}

static void throw_in_task()
{
#pragma omp parallel
#pragma omp single
#pragma omp task
    mesh::refine(1);
}

static void throw_in_serial_code()
{
#pragma omp parallel
    mesh::refine(0);
    mesh::refine(1);
}

static void recurse_in(int thread)
{
#pragma omp parallel
    if (omp_get_thread_num() == thread)
        progress = mesh::descend(0);
}

static void recurse_in_worker()
{
    recurse_in(1);
}

static void recurse_in_main_thread()
{
    recurse_in(0);
}

static void abort_in_region()
{
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        std::abort();
}

static void wild_write_in_region()
{
    static int *volatile nowhere;
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        *nowhere = 1;
}

static void wild_call_in_region()
{
    static void (*volatile nowhere)();
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        nowhere();
}

// NOLINTNEXTLINE(bugprone-exception-escape): one scene is about that.
int main(int argc, char **argv)
{
    static const scene scenes[] = {
        SCENE(throw_in_region),      SCENE(throw_in_task),          SCENE(throw_in_serial_code),
        SCENE(recurse_in_worker),    SCENE(recurse_in_main_thread), SCENE(abort_in_region),
        SCENE(wild_write_in_region), SCENE(wild_call_in_region),
    };
    return PLAY(scenes, argc, argv);
}
