// Member 1 waits for a std::mutex that member 0 keeps.  Tests find lines by their @ marks.
#include <mutex>
#include <omp.h>

#include "settle.h"

std::mutex guard;

// Counts the times that a thread other than the caller has run.
struct Clock {
    volatile long ticks = 0;

    long operator[](int spins)
    {
        long before = ticks;
        for (volatile int i = 0; i < spins && ticks == before; i++)
            continue;
        return ticks - before;
    }
} others;

static void tick()
{
#pragma omp parallel num_threads(2)
    for (;;)
        others.ticks += 1 + others[0]; // @tick
}

static void hold(int me, long)
{
    arrive(me);
    park();
}

int main(int argc, char **)
{
    expect(2);
    if (argc > 1)
        tick();
    guard.lock();
#pragma omp parallel num_threads(2)
    {
        int me = omp_get_thread_num();
        if (me == 0)
            hold(me, argc);
        arrive(me);
        guard.lock(); // @take
        park();
    }
}
