/* Teams that can never meet at their barrier. */
#include "scene.h"

#include <pthread.h>
#include <sys/wait.h>

static NOINLINE void fill(int count)
{
#pragma omp for schedule(static)
    for (int i = 0; i < count; i++)
        progress = i;
    progress++;
}

static NOINLINE void fill_dynamically(int count)
{
#pragma omp for schedule(dynamic)
    for (int i = 0; i < count; i++)
        progress = i;
    progress++;
}

static NOINLINE void meet(void)
{
#pragma omp barrier
    progress++;
}

static void skipped_barrier(void)
{
#pragma omp parallel
    if (omp_get_thread_num() != 1)
        meet();
}

static void orphaned_static_loop(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 0)
        fill(progress + 100);
}

static void orphaned_dynamic_loop(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        fill_dynamically(100);
}

#define SYNCHRONISE() _Pragma("omp barrier")

static void barrier_in_macro(void)
{
#pragma omp parallel
    if (omp_get_thread_num() != 1) {
        SYNCHRONISE();
        progress++;
    }
}

/* GCC gives the barrier that ends this single the line of the directive before it. */
static NOINLINE void meet_then_pick(void)
{
#pragma omp barrier
#pragma omp single
    progress++;
    progress++;
}

static void single_after_barrier(void)
{
#pragma omp parallel
    if (omp_get_thread_num() != 1)
        meet_then_pick();
    else
        meet();
}

static void mismatch_in_nested_team(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        skipped_barrier();
    else
        pause();
}

static volatile int cancelled;

static void announce(const int *value)
{
    cancelled = *value;
}

/* A barrier outside the region's own text is no cancellation point. */
static void cancelled_past_barrier(void)
{
#pragma omp parallel
    {
        if (omp_get_thread_num() == 1) {
            __attribute__((cleanup(announce), unused)) int on_leaving = 1;
#pragma omp cancel parallel
        }
        await(&cancelled);
        meet();
    }
}

static void member_exits(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        pthread_exit(NULL);
}

static void primary_exits(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 0)
        pthread_exit(NULL);
}

static void *sleep_on(void *unused)
{
    pause();
    return unused;
}

static void start_bystander(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, sleep_on, NULL);
}

static void mismatch_beside_bystander(void)
{
    start_bystander();
    skipped_barrier();
}

static void *run_skipped_barrier(void *unused)
{
    skipped_barrier();
    return unused;
}

static void mismatch_beside_other_team(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run_skipped_barrier, NULL);
#pragma omp parallel
    sleep_on(NULL);
}

static NOINLINE void count(int threads)
{
#pragma omp parallel num_threads(threads)
    progress++;
    progress++;
}

/* The test gives the word once the workers are idle.  Only the child returns. */
static void fork_on_request(void)
{
    count(omp_get_max_threads());
    puts("POOL");
    fflush(stdout);
    getchar();
    pid_t child = fork();
    if (child != 0)
        _exit(waitpid(child, NULL, 0) < 0);
    alarm(SCENE_SECONDS);
    printf("CHILD %d\n", (int)getpid());
    fflush(stdout);
}

static void fork_then_same_team(void)
{
    fork_on_request();
    count(omp_get_max_threads());
}

static void fork_then_smaller_team(void)
{
    fork_on_request();
    start_bystander();
    count(2);
}

static void fork_then_larger_team(void)
{
    fork_on_request();
    count(omp_get_max_threads() + 2);
}

static void *count_and_fork(void *unused)
{
    fork_on_request();
    return unused;
}

/* A thread that ends waits for its pool's workers to end too. */
static void fork_then_end_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, count_and_fork, NULL);
    pthread_join(thread, NULL);
}

static void fork_in_worker(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        fork_on_request();
}

static void fork_then_nothing(void)
{
    fork_on_request();
    pause();
}

static void fork_inside_region(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 0)
        fork_on_request();
    else
        pause();
}

static void ordered_turn_at_barrier(void)
{
#pragma omp parallel
    {
        if (omp_get_thread_num() == 0)
            meet();
#pragma omp for ordered schedule(static, 1)
        for (int i = 0; i < 8; i++) {
#pragma omp ordered
            progress = i;
        }
    }
}

static void doacross_without_source(void)
{
#pragma omp parallel for ordered(1) schedule(static, 1) num_threads(2)
    for (int i = 0; i < 2; i++) {
#pragma omp ordered depend(sink : i - 1)
        progress = i;
        if (i != 0) {
#pragma omp ordered depend(source)
        }
    }
}

static void condition_never_signalled(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
#pragma omp parallel
    if (omp_get_thread_num() == 1) {
        pthread_mutex_lock(&mutex);
        while (!progress)
            pthread_cond_wait(&condition, &mutex);
    }
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(skipped_barrier),
        SCENE(orphaned_static_loop),
        SCENE(orphaned_dynamic_loop),
        SCENE(mismatch_in_nested_team),
        SCENE(cancelled_past_barrier),
        SCENE(mismatch_beside_bystander),
        SCENE(barrier_in_macro),
        SCENE(single_after_barrier),
        SCENE(mismatch_beside_other_team),
        SCENE(member_exits),
        SCENE(primary_exits),
        SCENE(fork_then_end_thread),
        SCENE(fork_in_worker),
        SCENE(fork_then_same_team),
        SCENE(fork_then_smaller_team),
        SCENE(fork_then_larger_team),
        SCENE(fork_then_nothing),
        SCENE(fork_inside_region),
        SCENE(ordered_turn_at_barrier),
        SCENE(doacross_without_source),
        SCENE(condition_never_signalled),
    };
    return PLAY(scenes, argc, argv);
}
