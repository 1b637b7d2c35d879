/* A still scene with something for every command.  Tests find lines by their @ marks.

   Actors 0 to 3 are the outer team.  0 holds a lock and a critical section, for which 1 and 2
   wait.  0 and 4 form an inner team, and so do 3 and 5. */
#include <omp.h>

#include "settle.h"

static struct cell {
    int weight;
    omp_lock_t lock;
} cells[2];
static _Atomic int held;
int slots[4];
int counter;
#pragma omp threadprivate(counter)

static __attribute__((noinline)) void take(struct cell *cell)
{
    omp_set_lock(&cell->lock); /* @take */
    cell->weight++;
}

static __attribute__((noinline)) void make_tasks(void)
{
#pragma omp task depend(out : slots[2]) /* @producer */
    slots[2] = 1;
#pragma omp task depend(in : slots[2]) /* @consumer */
    slots[3] = slots[2];
    for (int i = 0; i < 6; i++) {
#pragma omp task /* @filler */
        slots[0]++;
    }
}

static __attribute__((noinline)) void pair_with_task(void)
{
#pragma omp parallel num_threads(2) /* @pair */
    {
        int inner = omp_get_thread_num();
        counter = 500 + inner;
        if (inner == 1) {
#pragma omp task if (0) /* @undeferred */
            {
                arrive(4);
                park(); /* @in-task */
                slots[1]++;
            }
            slots[1] += inner;
        } else {
            arrive(0);
        }
    }
    slots[1]++;
}

static __attribute__((noinline)) void pair_in_loop(int end)
{
#pragma omp parallel num_threads(2) /* @loop-region */
    {
        omp_set_num_threads(7);
#pragma omp for schedule(dynamic, 2)
        for (int i = 10; i < end; i += 3) {
            arrive(omp_get_thread_num() ? 5 : 3);
            park(); /* @in-loop */
            slots[1] += i;
        }
    }
    slots[1]++;
}

static __attribute__((noinline)) void solve(int steps)
{
#pragma omp parallel num_threads(4) /* @outer */
    {
        int me = omp_get_thread_num();
        int parity = me % 2;
        counter = 100 + me;
        while (me != 0 && !held)
            continue;
        if (me == 0) {
            take(&cells[1]);
#pragma omp critical(report) /* @holder */
            {
                held = 1;
                make_tasks();
                pair_with_task(); /* @call-pair */
            }
        } else if (me == 1) {
            arrive(1);
            take(&cells[1]); /* @call-take */
        } else if (me == 2) {
            arrive(2);
#pragma omp critical(report) /* @critical */
            slots[1]++;
        } else {
            pair_in_loop(steps); /* @call-loop */
        }
        slots[parity] += me;
    }
    slots[1]++;
}

int main(int argc, char **argv)
{
    (void)argv;
    omp_init_lock(&cells[1].lock);
    omp_set_max_active_levels(2);
    expect(6);
    solve(99 + argc); /* @call-solve */
    return slots[0];
}
