/* A healthy program that runs every construct, in a seeded random order, until it is killed.
   Usage: busy SEED DRIVERS, where that many threads each start regions. */
#include "scene.h"

#include <pthread.h>
#include <stdlib.h>

enum { MAX_TEAM = 4, ITEMS = 24 };

static omp_lock_t locks[2];
static omp_nest_lock_t nest;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long double total; /* too wide for the hardware's atomics */

/* Each process mostly runs one kind of step.  Otherwise the slowest kind takes all the time. */
static unsigned favourite;

static NOINLINE void work(int amount)
{
    /* Sleeping inside a lock or a task makes the others' waits last long enough to be seen. */
    if (amount % 16 == 1)
        usleep(20);
    for (volatile int i = 0; i < amount * 40; i++)
        continue;
}

static void barriers(int amount)
{
    for (int i = 0; i < 4; i++) {
        work(amount * omp_get_thread_num());
#pragma omp barrier
    }
}

static void loops(int amount)
{
#pragma omp for schedule(static)
    for (int i = 0; i < ITEMS; i++)
        work(amount);
#pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < ITEMS; i++)
        work(amount);
#pragma omp for schedule(guided)
    for (unsigned long long i = 0; i < ITEMS; i++)
        work(amount);
}

static void blocks(int amount)
{
    int shared = 0;
#pragma omp sections
    {
#pragma omp section
        work(amount);
#pragma omp section
        work(2 * amount);
    }
#pragma omp single copyprivate(shared)
    shared = amount;
#pragma omp single nowait
    work(shared);
}

/* No nowait: two ordered loops at once can hang libgomp, which has one semaphore a thread. */
static void ordered(int amount)
{
#pragma omp for ordered schedule(dynamic)
    for (int i = 0; i < ITEMS; i++) {
#pragma omp ordered
        work(amount);
    }
#pragma omp for ordered schedule(static, 1)
    for (int i = 0; i < ITEMS; i++)
        if (i % 3) {
#pragma omp ordered
            work(amount);
        }
}

/* Waiters spin without yielding, so each iteration can cost a time slice. */
static void doacross(int amount)
{
#pragma omp for ordered(1) schedule(static, 1)
    for (int i = 0; i < 3; i++) {
#pragma omp ordered depend(sink : i - 1)
        work(amount);
#pragma omp ordered depend(source)
    }
}

static void exclusion(int amount)
{
    for (int i = 0; i < 4; i++) {
#pragma omp critical
        work(amount);
#pragma omp critical(named)
        work(amount);
#pragma omp atomic
        total += 1;
        omp_set_lock(&locks[0]);
        omp_set_lock(&locks[1]);
        work(amount);
        omp_unset_lock(&locks[0]);
        omp_unset_lock(&locks[1]);
        omp_set_nest_lock(&nest);
        omp_set_nest_lock(&nest);
        work(amount);
        omp_unset_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
        pthread_mutex_lock(&mutex);
        work(amount);
        pthread_mutex_unlock(&mutex);
    }
}

/* No priorities: with nested taskwaits they crash libgomp 12. */
static void spawn(int depth, int amount)
{
    for (int i = 0; depth && i < 2; i++) {
#pragma omp task final(depth == 1)
        spawn(depth - 1, amount);
    }
    work(amount);
#pragma omp taskwait
}

static void tasks(int amount)
{
    int cells[2] = {0};
#pragma omp single
    {
        spawn(3, amount);
#pragma omp taskgroup
        for (int i = 0; i < ITEMS; i++) {
#pragma omp task depend(inout : cells[i % 2]) if (i % 8) shared(cells)
            work(amount + cells[i % 2]);
        }
#pragma omp taskloop grainsize(2)
        for (int i = 0; i < ITEMS; i++)
            work(amount);
    }
#pragma omp task
    work(amount);
}

static void events(int amount)
{
#pragma omp single nowait
    {
        omp_event_handle_t event;
#pragma omp task detach(event)
        work(amount);
#pragma omp task
        {
            work(amount);
            omp_fulfill_event(event);
        }
#pragma omp taskwait
    }
}

static void cancelled_region(int threads, int amount)
{
#pragma omp parallel num_threads(threads)
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < ITEMS; i++) {
            work(amount);
#pragma omp cancel for if (i == ITEMS / 2)
        }
        work(amount * omp_get_thread_num());
#pragma omp cancel parallel if (omp_get_thread_num() == amount % threads)
#pragma omp barrier
        work(amount);
    }
}

static void run_region(unsigned seed, int depth)
{
    static void (*const steps[])(int) = {barriers,  loops, blocks, ordered, doacross,
                                         exclusion, tasks, events, work};
    int threads = 1 + rand_r(&seed) % (rand_r(&seed) % 2 ? 2 : MAX_TEAM);
    int amount = rand_r(&seed) % 50;
    int choice = rand_r(&seed) % 16;
    if (choice == 0) {
        cancelled_region(threads, amount);
        return;
    }
#pragma omp parallel num_threads(threads) firstprivate(seed)
    {
        for (int i = choice % 3; i >= 0; i--)
            steps[(rand_r(&seed) % 64 ? favourite : (unsigned)rand_r(&seed))
                  % (sizeof steps / sizeof *steps)](amount);
        if (choice < 4 && depth < 2)
            run_region(seed + (unsigned)omp_get_thread_num(), depth + 1);
    }
}

static void *run_one_region(void *seed)
{
    run_region((unsigned)rand_r(seed), 0);
    return NULL;
}

/* Now and then a region is started by a thread of its own, whose pool then comes and goes. */
static void *drive(void *first_seed)
{
    for (unsigned seed = *(unsigned *)first_seed;; progress++) {
        pthread_t guest;
        if (rand_r(&seed) % 8 || pthread_create(&guest, NULL, run_one_region, &seed) != 0)
            run_one_region(&seed);
        else
            pthread_join(guest, NULL);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    unsigned seeds[2] = {(unsigned)strtoul(argv[1], NULL, 10)};
    seeds[1] = ~seeds[0];
    unsigned choice = seeds[0];
    favourite = (unsigned)rand_r(&choice);
    alarm(SCENE_SECONDS);
    omp_init_lock(&locks[0]);
    omp_init_lock(&locks[1]);
    omp_init_nest_lock(&nest);
    ready();
    pthread_t second;
    if (strcmp(argv[2], "2") == 0)
        pthread_create(&second, NULL, drive, &seeds[1]);
    drive(&seeds[0]);
    return 0;
}
