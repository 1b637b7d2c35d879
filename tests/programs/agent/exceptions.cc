// Exceptions within regions and tasks, and copy constructors that call OpenMP from inside libgomp.
// With an argument, an exception leaves a region, which ends the program.
#include <cstdio>
#include <omp.h>
#include <stdexcept>

static int copies;

struct Counted {
    int value = 3;
    Counted() = default;
    Counted(const Counted &other) : value(other.value)
    {
#pragma omp critical
        copies++;
    }
};

static int risky(int value)
{
    if (value % 2)
        throw std::runtime_error("odd");
    return value;
}

static int guarded(int value)
{
    try {
        return risky(value);
    } catch (const std::runtime_error &) {
        return 1000;
    }
}

int main(int argc, char **)
{
    int sum = 0;
    Counted counted;
#pragma omp parallel num_threads(3)
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 10; i++) {
#pragma omp task firstprivate(counted) if (i % 3)
        {
#pragma omp atomic
            sum += guarded(i) + counted.value;
        }
    }
    std::printf("sum %d, copies %d\n", sum, copies);
    std::fflush(stdout);
    try {
#pragma omp parallel num_threads(1)
        risky(argc - 1);
    } catch (...) {
        std::puts("caught outside the region");
    }
    return 0;
}
