/* A worker recurses in small frames until it meets its guard page.  From glibc 2.42 that page can
   lie inside the stack's own mapping. */
#include <omp.h>

static __attribute__((noinline)) int descend(int depth)
{
    volatile char scratch[200];
    scratch[0] = (char)depth;
    return depth < 0 ? 0 : descend(depth + 1) + scratch[0];
}

int main(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        descend(0);
}
