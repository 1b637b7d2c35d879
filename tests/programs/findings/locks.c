/* Waits for locks, critical sections and mutexes: most are for ever, and some only look so. */
#include "scene.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

static omp_lock_t locks[2];
static omp_nest_lock_t nests[2];
static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static volatile int holding[2];

static void *sleep_on(void *unused)
{
    pause();
    return unused;
}

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, argument);
    return thread;
}

static void meet_holding(int me)
{
    holding[me] = 1;
    await(&holding[1 - me]);
}

static NOINLINE void cross_locks(int me)
{
    omp_set_lock(&locks[me]);
    meet_holding(me);
    omp_set_lock(&locks[1 - me]);
    progress++;
}

static void crossed_locks(void)
{
#pragma omp parallel
    if (omp_get_thread_num() < 2)
        cross_locks(omp_get_thread_num());
}

static void crossed_locks_beside_bystander(void)
{
    start_thread(sleep_on, NULL);
    crossed_locks();
}

static void crossed_nest_locks(void)
{
#pragma omp parallel
    if (omp_get_thread_num() < 2) {
        int me = omp_get_thread_num();
        omp_set_nest_lock(&nests[me]);
        omp_set_nest_lock(&nests[me]);
        meet_holding(me);
        omp_set_nest_lock(&nests[1 - me]);
        progress++;
    }
}

static void nest_lock_in_child_task(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
        omp_set_nest_lock(&nests[0]);
#pragma omp task if (0)
        {
            omp_set_nest_lock(&nests[0]);
            progress++;
        }
    }
}

static NOINLINE void log_line(void)
{
#pragma omp critical(log)
    progress++;
}

static void critical_within_itself(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 1) {
#pragma omp critical(log)
        log_line();
    }
}

static NOINLINE void meet(void)
{
#pragma omp barrier
    progress++;
}

static void barrier_in_critical(void)
{
#pragma omp parallel
#pragma omp critical
    meet();
}

static void mutex_across_barrier(void)
{
    start_thread(sleep_on, NULL);
#pragma omp parallel
    {
        if (omp_get_thread_num() == 0) {
            pthread_mutex_lock(&mutexes[0]);
            holding[0] = 1;
        } else if (omp_get_thread_num() == 1) {
            await(&holding[0]);
            pthread_mutex_lock(&mutexes[0]);
        }
        meet();
    }
}

static void *cross_mutexes(void *first)
{
    int me = first == &mutexes[1];
    pthread_mutex_lock(&mutexes[me]);
    meet_holding(me);
    pthread_mutex_lock(&mutexes[1 - me]);
    return NULL;
}

static void warm_up(void)
{
#pragma omp parallel
    progress++;
}

static void crossed_mutexes_outside_openmp(void)
{
    warm_up();
    start_thread(cross_mutexes, &mutexes[1]);
    cross_mutexes(&mutexes[0]);
}

/* Another member must have taken the task before its parent waits. */
static NOINLINE void start_child_that_needs_lock(void)
{
    omp_set_lock(&locks[0]);
#pragma omp task
    {
        holding[1] = 1;
        omp_set_lock(&locks[0]);
        progress++;
    }
    await(&holding[1]);
}

static void lock_across_taskwait(void)
{
#pragma omp parallel
#pragma omp master
    {
        start_child_that_needs_lock();
#pragma omp taskwait
        progress++;
    }
}

static void lock_across_taskgroup(void)
{
#pragma omp parallel
#pragma omp master
    {
#pragma omp taskgroup
        start_child_that_needs_lock();
        progress++;
    }
}

static void uninitialised_lock(void)
{
    static struct {
        long balance;
        omp_lock_t guard;
    } account;
    memset(&account, 0x5a, sizeof account);
#pragma omp parallel
    {
        omp_set_lock(&account.guard);
        account.balance++;
    }
}

static void lock_left_by_idle_worker(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        omp_set_lock(&locks[0]);
    omp_set_lock(&locks[0]);
    progress++;
}

static void *run_uninitialised_lock(void *unused)
{
    uninitialised_lock();
    return unused;
}

static void main_joins_hung_thread(void)
{
    pthread_join(start_thread(run_uninitialised_lock, NULL), NULL);
    progress++;
}

/* The first lock is used as a semaphore, which OpenMP forbids and libgomp allows. */
static void wait_for_handover(void)
{
    omp_set_lock(&locks[0]);
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
        omp_set_lock(&locks[0]);
        progress++;
    }
}

static void *hand_over(void *unused)
{
    getchar();
    omp_unset_lock(&locks[0]);
    return unused;
}

static void lock_unset_by_outsider(void)
{
    start_thread(hand_over, NULL);
    wait_for_handover();
}

static void hand_over_on_signal(int number)
{
    (void)number;
    omp_unset_lock(&locks[0]);
}

static void lock_unset_by_handler(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = hand_over_on_signal}, NULL);
    wait_for_handover();
}

static void lock_held_by_slow_member(void)
{
#pragma omp parallel
    {
        omp_set_lock(&locks[0]);
        pause();
    }
}

static void member_waits_for_other_process(void)
{
    sem_t *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(shared, 1, 0);
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        while (sem_wait(shared) != 0)
            continue;
}

static void member_waits_with_time_limit(void)
{
    struct timespec limit = {.tv_sec = time(NULL) + SCENE_SECONDS};
    pthread_mutex_lock(&mutexes[0]);
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        pthread_mutex_timedlock(&mutexes[0], &limit);
}

static void serial_code_waits_for_semaphore(void)
{
    sem_t never;
    sem_init(&never, 0, 0);
    warm_up();
    while (sem_wait(&never) != 0)
        continue;
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(crossed_locks),
        SCENE(crossed_locks_beside_bystander),
        SCENE(crossed_nest_locks),
        SCENE(nest_lock_in_child_task),
        SCENE(critical_within_itself),
        SCENE(barrier_in_critical),
        SCENE(mutex_across_barrier),
        SCENE(crossed_mutexes_outside_openmp),
        SCENE(lock_across_taskwait),
        SCENE(lock_across_taskgroup),
        SCENE(uninitialised_lock),
        SCENE(lock_left_by_idle_worker),
        SCENE(main_joins_hung_thread),
        SCENE(lock_unset_by_outsider),
        SCENE(lock_unset_by_handler),
        SCENE(lock_held_by_slow_member),
        SCENE(member_waits_for_other_process),
        SCENE(member_waits_with_time_limit),
        SCENE(serial_code_waits_for_semaphore),
    };
    for (int i = 0; i < 2; i++) {
        omp_init_lock(&locks[i]);
        omp_init_nest_lock(&nests[i]);
    }
    return PLAY(scenes, argc, argv);
}
