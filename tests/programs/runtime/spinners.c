/* spinners WAIT: the primary thread holds up the other member of its team in a wait of that kind.
   With OMP_WAIT_POLICY=active and two CPUs, that one spins. */
#include "ompstack/ready.h"

static const char *wait;
static int is_held;

static void hold_up(void)
{
    __atomic_store_n(&is_held, 1, __ATOMIC_SEQ_CST);
    ready_when_all(2);
    while (is_held)
        pause();
}

static void until_held(void)
{
    while (!__atomic_load_n(&is_held, __ATOMIC_SEQ_CST))
        usleep(1000);
    ready_when_all(2);
}

static void member(omp_lock_t *lock)
{
    int is_primary = omp_get_thread_num() == 0;
    if (!is_primary)
        until_held();
    if (strcmp(wait, "lock") == 0) {
        omp_set_lock(lock);
        hold_up();
    } else if (strcmp(wait, "ordered") == 0) {
#pragma omp for ordered schedule(static, 1)
        for (int i = 0; i < 2; i++) {
#pragma omp ordered
            hold_up();
        }
    } else if (strcmp(wait, "doacross") == 0) {
#pragma omp for ordered(1) schedule(static, 1)
        for (int i = 0; i < 2; i++) {
#pragma omp ordered depend(sink : i - 1)
            hold_up();
#pragma omp ordered depend(source)
        }
    } else if (is_primary) {
        hold_up();
    }
}

int main(int argc, char **argv)
{
    omp_lock_t lock;
    omp_init_lock(&lock);
    wait = argv[argc - 1];
#pragma omp parallel num_threads(2)
    member(&lock);
}
