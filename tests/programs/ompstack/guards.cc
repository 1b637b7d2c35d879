// Two threads take two locks in either order, one through a guard and one through a wrapper.
#include <omp.h>
#include <unistd.h>

#include <cstdio>

struct Guard {
    explicit Guard(omp_lock_t *wanted) : lock(wanted)
    {
        omp_set_lock(lock);
    }
    ~Guard()
    {
        omp_unset_lock(lock);
    }
    omp_lock_t *lock;
};

static omp_lock_t locks[2];
static volatile int progress;

static inline void lock_cell(int cell)
{
    omp_set_lock(&locks[cell]); // wrapper
}

__attribute__((noinline)) static void with_guards()
{
    Guard first(&locks[0]); // guard takes
#pragma omp barrier
    Guard second(&locks[1]); // guard waits
    progress++;
}

__attribute__((noinline)) static void with_wrappers()
{
    lock_cell(1); // wrapper takes
#pragma omp barrier
    lock_cell(0); // wrapper waits
    progress++;
}

int main()
{
    alarm(300);
    omp_init_lock(&locks[0]);
    omp_init_lock(&locks[1]);
    printf("READY %d\n", getpid());
    fflush(stdout);
#pragma omp parallel num_threads(2)
    omp_get_thread_num() == 0 ? with_guards() : with_wrappers();
}
