/* In each scene every thread comes to do one thing for good, so that each sample is the same.
   SPDX-License-Identifier: MIT */
#include <malloc.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
/* After a call, so that the caller stays on the stack. */
#define STAY() __asm__ volatile("")

static struct {
    int value;
    omp_lock_t lock;
} cells[2];
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static atomic_int toilers;
static volatile int forever = 1;

static KEPT void toil(void)
{
    toilers++;
    while (forever)
        continue;
}

static void await_toil(void)
{
    while (!toilers)
        usleep(100);
}

static KEPT void serial(void)
{
#pragma omp parallel
    STAY();
    toil();
    STAY();
}

static KEPT void team_of_one(void)
{
#pragma omp parallel
    STAY();
#pragma omp parallel num_threads(1)
    toil();
    STAY();
}

static KEPT void late_worker(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == omp_get_num_threads() - 1)
        toil();
    STAY();
}

static KEPT void late_primary(void)
{
#pragma omp parallel
    {
#pragma omp master
        toil();
#pragma omp barrier
        STAY();
    }
    STAY();
}

static KEPT void smaller_team(void)
{
#pragma omp parallel num_threads(5)
    STAY();
    late_worker();
    STAY();
}

static KEPT void critical(void)
{
#pragma omp parallel
#pragma omp critical(tally)
    toil();
    STAY();
}

static KEPT void unnamed_critical(void)
{
#pragma omp parallel
#pragma omp critical
    toil();
    STAY();
}

static KEPT void lock(void)
{
    omp_init_lock(&cells[1].lock);
#pragma omp parallel
    {
        omp_set_lock(&cells[1].lock);
        toil();
        STAY();
    }
    STAY();
}

static KEPT void mutex(void)
{
#pragma omp parallel
    {
        pthread_mutex_lock(&guard);
        toil();
        STAY();
    }
    STAY();
}

static KEPT void stream(void)
{
#pragma omp parallel
    {
        flockfile(stderr);
        toil();
        STAY();
    }
    STAY();
}

static KEPT void ordered(void)
{
#pragma omp parallel for ordered schedule(static, 1)
    for (int i = 0; i < 2; i++) {
#pragma omp ordered
        toil();
    }
    STAY();
}

/* The other thread runs the task at the region's last barrier. */
static KEPT void taskwait(void)
{
#pragma omp parallel
#pragma omp master
    {
#pragma omp task
        toil();
        await_toil();
#pragma omp taskwait
        STAY();
    }
    STAY();
}

/* Only a register still shows this region's body: it is started and left by tail calls. */
static KEPT void last_task(void)
{
#pragma omp parallel
#pragma omp master
#pragma omp task
    toil();
}

static KEPT void nested(void)
{
    omp_set_nested(1); /* which libgomp needs before GCC 10 */
#pragma omp parallel
    {
        if (omp_get_thread_num() == 1)
            late_worker();
        STAY();
    }
    STAY();
}

static KEPT void *start_pool(void *scene)
{
    ((void (*)(void))scene)();
    STAY();
    return NULL;
}

static KEPT void pools(void)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, start_pool, (void *)late_worker);
    pthread_create(&threads[1], NULL, start_pool, (void *)serial);
    pthread_join(threads[0], NULL);
}

/* The frame's size is not fixed, so the registers that /proc shows do not unwind it. */
static KEPT void sleeper(void)
{
    volatile char room[forever + 100];
    room[0] = 0;
    toilers++;
    while (forever)
        sleep(1000);
    (void)room[0];
}

static KEPT void random_numbers(void)
{
#pragma omp parallel
    for (toilers++; forever;)
        rand(); /* NOLINT(cert-msc30-c,cert-msc50-cpp) */
}

static KEPT void allocations(void)
{
    mallopt(M_ARENA_MAX, 1);
#pragma omp parallel
    for (toilers++; forever;) {
        void *volatile block = malloc(5000); /* more than a thread's own cache takes */
        free(block);
    }
}

/* GCC does this for an atomic update that no instruction can make. */
void GOMP_atomic_start(void);

static KEPT void atomic(void)
{
#pragma omp parallel
    {
        GOMP_atomic_start();
        toil();
        STAY();
    }
    STAY();
}

/* Each turn ends half of the workers, and then starts as many. */
static KEPT void changing_team(void)
{
#pragma omp parallel num_threads(2)
    STAY();
    for (int turn = 0; forever; turn++) {
#pragma omp parallel num_threads(turn % 2 ? 2 : 4)
        toilers = 1;
    }
}

/* For Python. */
void make_pool(void);
void make_pool(void)
{
#pragma omp parallel
    STAY();
}

static void *rest(void *unused)
{
    while (forever)
        pause();
    return unused;
}

static void *announce(void *wanted)
{
    while (toilers < (long)wanted)
        usleep(100);
    printf("READY %d\n", (int)getpid());
    fflush(stdout);
    return rest(NULL);
}

int main(int argc, char **argv)
{
#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {
        SCENE(serial),         SCENE(team_of_one),      SCENE(late_worker), SCENE(critical),
        SCENE(late_primary),   SCENE(unnamed_critical), SCENE(lock),        SCENE(smaller_team),
        SCENE(mutex),          SCENE(stream),           SCENE(ordered),     SCENE(taskwait),
        SCENE(last_task),      SCENE(nested),           SCENE(pools),       SCENE(sleeper),
        SCENE(random_numbers), SCENE(allocations),      SCENE(atomic),      SCENE(changing_team)};
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) != 0)
            continue;
        pthread_t thread;
        for (int count = getenv("SLEEPERS") ? atoi(getenv("SLEEPERS")) : 0; count > 0; count--)
            pthread_create(&thread, NULL, rest, NULL);
        pthread_create(&thread, NULL, announce, (void *)(scenes[i].run == pools ? 2L : 1L));
        scenes[i].run();
    }
    return 2;
}
