/* Each worker waits for a lock that is kept in another kind of variable. */
#include <pthread.h>

#include "ready.h"

struct cell {
    double weight;
    omp_lock_t lock;
};

struct cell cells[4];
omp_lock_t grid[3][5];
static struct {
    int count;
    struct {
        char tag;
        omp_nest_lock_t guard;
    };
    pthread_mutex_t mutex;
} registry;

static omp_lock_t *function_static(void)
{
    static omp_lock_t once;
    return &once;
}

int main(void)
{
    struct cell local[2];
    omp_lock_t *locks[] = {&cells[1].lock, &grid[2][3], function_static(), &local[1].lock,
                           malloc(sizeof(omp_lock_t))};
    enum { PLAIN = sizeof locks / sizeof(void *), TEAM = PLAIN + 3 };
    for (int i = 0; i < PLAIN; i++) {
        omp_init_lock(locks[i]);
        omp_set_lock(locks[i]);
    }
    omp_init_nest_lock(&registry.guard);
    omp_set_nest_lock(&registry.guard);
    pthread_mutex_lock(&registry.mutex);
#pragma omp parallel num_threads(TEAM)
    {
        int index = omp_get_thread_num() - 1;
        ready_when_all(TEAM);
        if (index < 0)
            rest();
        else if (index < PLAIN)
            omp_set_lock(locks[index]);
        else if (index == PLAIN)
            omp_set_nest_lock(&registry.guard);
        else
            pthread_mutex_lock(&registry.mutex);
    }
    return 0;
}
