/* A team of argv[1] threads: one works, and the rest wait at a barrier or for a lock.  With
   argv[2], that many tasks wait behind one that a member runs. */
#include <omp.h>
#include <stdlib.h>

#include "settle.h"

static omp_lock_t lock;
static _Atomic int started;
int gate;

static void make_tasks(long count)
{
#pragma omp task depend(out : gate)
    {
        started = 1;
        park();
    }
    while (!started)
        continue;
    for (long i = 0; i < count; i++) {
#pragma omp task depend(in : gate)
        started++;
    }
}

int main(int argc, char **argv)
{
    int size = (int)strtol(argv[1], NULL, 10);
    omp_init_lock(&lock);
    omp_set_lock(&lock);
    expect(size);
#pragma omp parallel num_threads(size)
    {
        int me = omp_get_thread_num();
        if (me == 0 && argc > 2)
            make_tasks(strtol(argv[2], NULL, 10));
        arrive(me);
        if (me == 0)
            park();
        if (me % 2 == 0)
            omp_set_lock(&lock);
#pragma omp barrier
        started++;
    }
}
