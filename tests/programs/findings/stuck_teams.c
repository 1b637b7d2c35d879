/* Teams that are held up without a deadlock of their own: by a jump out of the region, by tasks
   that block, by a loop that does not end, by a stop or by a frame that is too large.  Each has a
   healthy look-alike.  A scene prints READY once thread 0 is in place. */
#define _GNU_SOURCE
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdlib.h>
#include <ucontext.h>

#include "scene.h"

static NOINLINE void rest(void)
{
    ready();
    pause();
    progress++;
}

/* ---- Jumps ---- */

static jmp_buf prompt;

static NOINLINE void raise_error(void)
{
    longjmp(prompt, 1);
}

static NOINLINE void sort_keys(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 0)
        raise_error();
    progress++;
}

static NOINLINE void sum_column(void)
{
#pragma omp parallel
    {
        rest();
        progress++;
    }
    progress++;
}

static void jump_then_idle(void)
{
    if (!setjmp(prompt))
        sort_keys();
    rest();
}

static void jump_then_region(void)
{
    if (!setjmp(prompt))
        sort_keys();
    sum_column();
}

static void jump_twice_then_region(void)
{
    if (!setjmp(prompt))
        sort_keys();
    jump_then_region();
}

static void jump_then_barrier(void)
{
    if (!setjmp(prompt))
        sort_keys();
    ready();
#pragma omp barrier
    progress++;
}

static NOINLINE void sort_in_task(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
#pragma omp task if (0)
        raise_error();
    }
    progress++;
}

/* An undeferred task's record lies on the stack.  This one is too deep for later calls to reach. */
static NOINLINE void sort_far_down(void)
{
    volatile char padding[1 << 16];
    padding[0] = 0;
    sort_in_task();
    progress += padding[0];
}

static void jump_from_task(void)
{
    if (!setjmp(prompt))
        sort_far_down();
    rest();
}

static NOINLINE void fill_stack(void)
{
    volatile char buffer[1 << 17];
    for (size_t i = 0; i < sizeof buffer; i++)
        buffer[i] = 0x55;
}

static void jump_and_overwrite_task(void)
{
    if (!setjmp(prompt))
        sort_far_down();
    fill_stack();
    rest();
}

static void jump_from_nested_region(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel
    if (omp_get_thread_num() == 0)
        jump_then_idle();
    progress++;
}

static void *jumps(void *unused)
{
    jump_then_region();
    return unused;
}

static void jump_on_other_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, jumps, NULL);
    pthread_join(thread, NULL);
}

/* In a larger team, whether a CPU is left for the nested region would depend on the machine. */
static void jump_within_region(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        if (!setjmp(prompt))
            raise_error();
        sum_column();
    }
    progress++;
}

static void coroutine_within_region(void)
{
    static ucontext_t body;
    static ucontext_t coroutine;
    static char stack[1 << 16];
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
        getcontext(&coroutine);
        coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        makecontext(&coroutine, rest, 0);
        swapcontext(&body, &coroutine);
    }
    progress++;
}

/* ---- Tasks ---- */

static sem_t produced;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static omp_lock_t gate;

static NOINLINE void wait_on_semaphore(void)
{
    sem_wait(&produced);
    progress++;
}

static NOINLINE void wait_on_condition(void)
{
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
}

static NOINLINE void wait_on_lock(void)
{
    omp_set_lock(&gate);
    omp_unset_lock(&gate);
}

/* libgomp starts tasks in the order of their creation. */
static NOINLINE void consume_then_produce(void (*consume)(void), int producers)
{
    sem_init(&produced, 0, 0);
    omp_init_lock(&gate);
    omp_set_lock(&gate);
#pragma omp parallel
#pragma omp master
    {
        for (int i = 0; i < omp_get_num_threads(); i++) {
#pragma omp task
            consume();
        }
        for (int i = 0; i < producers; i++) {
#pragma omp task /* the producer */
            {
                sem_post(&produced);
                pthread_cond_broadcast(&changed);
                omp_unset_lock(&gate);
            }
        }
        ready();
    }
    progress++;
}

static void tasks_block_on_semaphore(void)
{
    consume_then_produce(wait_on_semaphore, 2);
}

static void tasks_block_on_condition(void)
{
    consume_then_produce(wait_on_condition, 2);
}

static void tasks_block_on_lock(void)
{
    consume_then_produce(wait_on_lock, 2);
}

static void *sleeps(void *unused)
{
    pause();
    return unused;
}

static void tasks_block_beside_a_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, sleeps, NULL);
    tasks_block_on_condition();
}

static void tasks_block_with_none_queued(void)
{
    consume_then_produce(wait_on_condition, 0);
}

static NOINLINE void work_under_mutex(void)
{
    pthread_mutex_lock(&mutex);
    pause();
    pthread_mutex_unlock(&mutex);
}

static void tasks_wait_for_one_that_works(void)
{
    consume_then_produce(work_under_mutex, 2);
}

/* ---- Loops ---- */

static int flag;
static volatile long limit = 1L << 60;
static volatile double tolerance = 1e-9;

static NOINLINE void on_thread_0(void (*work)(void))
{
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
        ready();
        work();
        progress++;
    }
    progress++;
}

#define LOOP_SCENE(name)                                                                           \
    static NOINLINE void name(void);                                                               \
    static void loop_##name(void)                                                                  \
    {                                                                                              \
        on_thread_0(name);                                                                         \
    }                                                                                              \
    static NOINLINE void name(void)

LOOP_SCENE(polls)
{
    long spins = 0;
    for (int seen = 0; !seen; spins++) {
#pragma omp atomic read
        seen = flag;
    }
    limit = spins;
}

/* From -O1, the flag is read only once. */
LOOP_SCENE(polls_a_plain_flag)
{
    while (!flag)
        continue;
}

LOOP_SCENE(polls_and_sleeps)
{
    while (!__atomic_load_n(&flag, __ATOMIC_ACQUIRE))
        usleep(1000);
    progress++;
}

LOOP_SCENE(never_converges)
{
    /* Newton's method, for a root that x * x + 1 does not have. */
    double x = 0.5 + tolerance;
    while (!(fabs(x * x + 1) < tolerance))
        x -= (x * x + 1) / (2 * x);
    tolerance = x;
}

LOOP_SCENE(follows_a_ring)
{
    static struct link {
        struct link *volatile next;
    } ring[] = {{&ring[1]}, {&ring[2]}, {&ring[0]}};
    for (struct link *link = ring; link; link = link->next)
        continue;
}

LOOP_SCENE(counts)
{
    double sum = 0;
    for (long i = 0, end = limit; i < end; i++)
        sum += (double)i;
    tolerance = sum;
}

static NOINLINE double halve_until_small(double x)
{
    while (x > tolerance)
        x *= 0.99999;
    return x;
}

/* Nearly always in the same open-ended loop, for one item after another. */
LOOP_SCENE(converges_for_each_item)
{
    for (long item = 0; item < limit; item++)
        progress = halve_until_small(1 + (double)item) > 1;
}

LOOP_SCENE(watches_the_clock)
{
    for (double end = omp_get_wtime() + SCENE_SECONDS; omp_get_wtime() < end;)
        continue;
}

LOOP_SCENE(sleeps_once)
{
    while (!__atomic_load_n(&flag, __ATOMIC_ACQUIRE))
        sleep(SCENE_SECONDS);
}

/* ---- Stacks: these need an OMP_STACKSIZE of 1M, and three threads ---- */

static NOINLINE void use_stack(size_t size)
{
    volatile unsigned char buffer[size];
    buffer[0] = 1;
    rest();
    progress = buffer[0];
}

/* Each worker's stack lies below that of the one before. */
static NOINLINE void on_thread_1(size_t size)
{
#pragma omp parallel
    {
#pragma omp barrier
        if (omp_get_thread_num() == 1)
            use_stack(size);
    }
    progress++;
}

static void stack_overrun(void)
{
    on_thread_1(1500 << 10);
}

static void stack_nearly_full(void)
{
    on_thread_1(900 << 10);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {SCENE(jump_then_idle),
                                          SCENE(jump_then_region),
                                          SCENE(jump_twice_then_region),
                                          SCENE(jump_then_barrier),
                                          SCENE(jump_from_task),
                                          SCENE(jump_and_overwrite_task),
                                          SCENE(jump_from_nested_region),
                                          SCENE(jump_on_other_thread),
                                          SCENE(jump_within_region),
                                          SCENE(coroutine_within_region),
                                          SCENE(tasks_block_on_semaphore),
                                          SCENE(tasks_block_on_condition),
                                          SCENE(tasks_block_on_lock),
                                          SCENE(tasks_block_beside_a_thread),
                                          SCENE(tasks_block_with_none_queued),
                                          SCENE(tasks_wait_for_one_that_works),
                                          SCENE(loop_polls),
                                          SCENE(loop_polls_a_plain_flag),
                                          SCENE(loop_polls_and_sleeps),
                                          SCENE(loop_never_converges),
                                          SCENE(loop_follows_a_ring),
                                          SCENE(loop_counts),
                                          SCENE(loop_converges_for_each_item),
                                          SCENE(loop_watches_the_clock),
                                          SCENE(loop_sleeps_once),
                                          SCENE(stack_overrun),
                                          SCENE(stack_nearly_full)};
    /* The compiler must not know that the flag stays 0. */
    flag = argc > 2;
    return PLAY_UNANNOUNCED(scenes, argc, argv);
}
