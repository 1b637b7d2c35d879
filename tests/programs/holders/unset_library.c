/* For unsets.c: a library that unsets a lock which it has not set. */
#include <omp.h>

void unset(omp_lock_t *which)
{
    omp_unset_lock(which);
}
