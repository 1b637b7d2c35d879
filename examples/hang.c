/* A program that hangs: tally() returns early with a lock held, so the next tasks wait for ever. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

static int counts[3] = {0, 20, 22};
static omp_lock_t total_lock;
static int total;

static void tally(int count)
{
    omp_set_lock(&total_lock);
    if (count == 0)
        return; /* the bug */
    total += count;
    omp_unset_lock(&total_lock);
}

static void solve(void)
{
#pragma omp parallel num_threads(3)
#pragma omp single
    {
        tally(counts[0]);
        for (int i = 1; i < 3; i++) {
#pragma omp task depend(out : counts[i])
            tally(counts[i]);
        }
#pragma omp task depend(in : counts[1], counts[2])
        printf("total %d\n", total);

        printf("READY %d\n", (int)getpid());
        fflush(stdout);
    }
}

int main(void)
{
    omp_init_lock(&total_lock);
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0)
        solve();
    omp_destroy_lock(&total_lock);
    return 0;
}
