/* Three levels of two threads.  In each innermost team, thread 0 rests in an undeferred task after
   queueing three more, and thread 1 waits for the lock that the initial thread holds. */
#include "ready.h"

static omp_lock_t gate;

static inline __attribute__((always_inline)) void pass_gate(void)
{
    omp_set_lock(&gate); /* line: wait */
    puts("passed");
}

static __attribute__((noinline)) void innermost(void)
{
    if (omp_get_thread_num() == 1) {
        ready_when_all(8);
        pass_gate(); /* line: call */
    }
    for (int i = 0; i < 3; i++) {
#pragma omp task /* line: task */
        puts("queued");
    }
#pragma omp task if (0)
    {
        ready_when_all(8);
        rest();
    }
    puts("done");
}

int main(void)
{
    omp_init_lock(&gate);
    omp_set_lock(&gate);
    omp_set_max_active_levels(3);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
    innermost();
    puts("done");
    return 0;
}
