/* One thread works for good with a std::mutex that the other waits for.
   SPDX-License-Identifier: MIT */
#include <cstdio>
#include <mutex>
#include <unistd.h>

namespace model
{
std::mutex guard;
volatile bool forever = true;

template <typename Number> struct Grid {
    __attribute__((noinline)) void toil()
    {
        std::printf("READY %d\n", static_cast<int>(getpid()));
        std::fflush(stdout);
        while (forever)
            continue;
    }

    __attribute__((noinline)) void solve()
    {
#pragma omp parallel
        {
            std::lock_guard<std::mutex> held(guard);
            toil();
        }
    }
};
} // namespace model

int main()
{
    model::Grid<double>().solve();
    return 2;
}
