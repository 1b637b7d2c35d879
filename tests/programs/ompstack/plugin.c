/* A library whose one function, named by -DNAME, deadlocks. */
#include <omp.h>

void NAME(void)
{
    static omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    omp_set_lock(&lock);
}
