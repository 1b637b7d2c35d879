/* large SHAPE N: a stuck program whose size in one direction is N.  Run it with
   OMP_WAIT_POLICY=passive, and for `recursion` and `nesting` with a large stack. */
#include <pthread.h>

#include "ompstack/ready.h"

static int size;
static volatile int sink;
static pthread_barrier_t all_hold; /* a task may not use the team's */

static omp_nest_lock_t *make_locks(void)
{
    omp_nest_lock_t *locks = calloc((size_t)size, sizeof *locks);
    for (int i = 0; i < size; i++)
        omp_init_nest_lock(&locks[i]);
    pthread_barrier_init(&all_hold, NULL, (unsigned)size);
    return locks;
}

/* Each thread holds a lock and waits for its successor's.  The last one sleeps, or closes the
   ring. */
static void wait_for_successor(omp_nest_lock_t *locks, int closes_ring)
{
    int number = omp_get_thread_num();
    omp_set_nest_lock(&locks[number]);
    pthread_barrier_wait(&all_hold);
    ready_when_all(size);
    if (number == size - 1 && !closes_ring)
        rest();
    omp_set_nest_lock(&locks[(number + 1) % size]);
}

static void ring(void)
{
    omp_nest_lock_t *locks = make_locks();
#pragma omp parallel num_threads(size)
    wait_for_successor(locks, 1);
}

static void convoy(void)
{
    omp_nest_lock_t *locks = make_locks();
#pragma omp parallel num_threads(size)
    wait_for_successor(locks, 0);
}

/* The locks belong to explicit tasks, which no team lists by thread. */
static void task_ring(void)
{
    omp_nest_lock_t *locks = make_locks();
#pragma omp parallel num_threads(size)
#pragma omp task if (0)
    wait_for_successor(locks, 1);
}

static void nest(int depth, int threads)
{
    if (!depth) {
        ready();
        rest();
    }
#pragma omp parallel num_threads(threads)
    if (omp_get_thread_num() == 0)
        nest(depth - 1, threads);
}

static void nesting(void)
{
    nest(size, 1);
}

/* Each level leaves a worker behind at its barrier. */
static void nested_teams(void)
{
    omp_set_max_active_levels(size);
    nest(size, 2);
}

static void recurse(int depth)
{
    if (!depth) {
        ready();
        rest();
    }
#pragma omp task
    recurse(depth - 1);
#pragma omp taskwait
}

static void recursion(void)
{
#pragma omp parallel num_threads(1)
    recurse(size);
}

/* Every thread runs a task of its own at its taskwait. */
static void tasks(void)
{
#pragma omp parallel num_threads(size)
    {
#pragma omp task
        {
            ready_when_all(size);
            rest();
        }
#pragma omp taskwait
    }
}

/* One thread waits at the end of a taskgroup, and each of the others runs one of its tasks. */
static void taskgroup(void)
{
    static int started;
#pragma omp parallel num_threads(size)
#pragma omp single
#pragma omp taskgroup
    {
        for (int i = 1; i < size; i++) {
#pragma omp task
            {
                __atomic_add_fetch(&started, 1, __ATOMIC_SEQ_CST);
                while (!sink)
                    pause();
            }
        }
        while (__atomic_load_n(&started, __ATOMIC_SEQ_CST) < size - 1)
            usleep(1000);
        ready();
    }
}

/* Every thread waits for a detached child. */
static void events(void)
{
#pragma omp parallel num_threads(size)
    {
        omp_event_handle_t event __attribute__((unused));
#pragma omp task detach(event)
        ready_when_all(size);
#pragma omp taskwait
    }
}

/* libgomp never sleeps in a doacross wait: all threads but one spin. */
static void doacross(void)
{
#pragma omp parallel for num_threads(size) ordered(1) schedule(static, 1)
    for (int i = 0; i < size; i++) {
        ready_when_all(size);
#pragma omp ordered depend(sink : i - 1)
        while (i == 0 && !sink)
            pause();
#pragma omp ordered depend(source)
    }
}

/* One writer that never ends, its readers, and a writer after them.  libgomp takes quadratic time
   to create the readers. */
static void readers(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        omp_event_handle_t event __attribute__((unused));
#pragma omp task detach(event) depend(out : size)
        sink++;
        for (int i = 0; i < size; i++) {
#pragma omp task depend(in : size)
            sink++;
        }
#pragma omp task depend(out : size)
        sink++;
        ready();
#pragma omp taskwait
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {{"ring", ring},
                  {"convoy", convoy},
                  {"task-ring", task_ring},
                  {"nesting", nesting},
                  {"nested-teams", nested_teams},
                  {"recursion", recursion},
                  {"tasks", tasks},
                  {"taskgroup", taskgroup},
                  {"events", events},
                  {"doacross", doacross},
                  {"readers", readers}};
    for (size_t i = 0; argc == 3 && i < sizeof shapes / sizeof *shapes; i++) {
        size = atoi(argv[2]);
        if (strcmp(argv[1], shapes[i].name) == 0)
            shapes[i].run();
    }
    fprintf(stderr, "usage: large SHAPE N\n");
    return 2;
}
