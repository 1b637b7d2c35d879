/* Leaves a construct without ending it, as an interpreter's errors do, and then overwrites the
   stack that it was on.

   escapes WAY PLACE        does so on many threads, so that some worker is sure to start late
   escapes WAY PLACE park   does so once, on the main thread, and then sleeps */
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

/* In escapes_throw.cc. */
void throw_error(void);
void catch_error(void (*run)(void));

enum { ROUNDS = 12, COROUTINE_STACK = 1 << 18 };

static const char *way;
static const char *place;
static int parks;
static sem_t round_done;
static int late_workers;
static omp_lock_t lock;

static __thread sigjmp_buf prompt;
static __thread void *builtin_prompt[5];
static __thread ucontext_t outside;
static __thread ucontext_t inside;

static int is(const char *setting, const char *value)
{
    return strcmp(setting, value) == 0;
}

/* NOLINTBEGIN(bugprone-signal-handler): programs do leave handlers in these ways */
NOINLINE static void escape(void)
{
    if (is(way, "longjmp"))
        siglongjmp(prompt, 1);
    if (is(way, "builtin"))
        __builtin_longjmp(builtin_prompt, 1);
    if (is(way, "exception"))
        throw_error();
    if (is(way, "swapcontext"))
        swapcontext(&inside, &outside);
    if (is(way, "cancel")) {
        pthread_cancel(pthread_self());
        pthread_testcancel();
    }
    pthread_exit(NULL);
}
/* NOLINTEND(bugprone-signal-handler) */

static void escape_from_handler(int number)
{
    (void)number;
    escape();
}

NOINLINE static void abandoned_loop(void)
{
#pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < 10; i++)
        escape();
}

/* The body shares no variable of the stack's, so the workers are safe without the agent. */
NOINLINE static void abandoned(void)
{
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() != 0) {
        __atomic_fetch_add(&late_workers, 1, __ATOMIC_RELEASE);
        while (is(place, "task")) /* or it might take the task */
            pause();
    } else if (is(place, "task")) {
#pragma omp task
        escape();
#pragma omp taskwait
    } else if (is(place, "critical")) {
#pragma omp critical
        escape();
    } else if (is(place, "loop")) {
        abandoned_loop();
    } else {
        escape();
    }
}

static void enter(void)
{
    if (!is(place, "wait"))
        return abandoned();
    signal(SIGUSR1, escape_from_handler);
    omp_init_lock(&lock);
    omp_set_lock(&lock);
    printf("READY %d\n", getpid());
    fflush(stdout);
    omp_set_lock(&lock);
}

NOINLINE static void overwrite_stack(void)
{
    char filler[1 << 15];
    memset(filler, 0x5a, sizeof filler);
    __asm__ volatile("" : : "r"(filler) : "memory");
}

NOINLINE static void go_on(void *unused)
{
    (void)unused;
    if (!is(place, "wait"))
        overwrite_stack();
    if (parks)
        printf("READY %d\nleft\n", getpid());
    fflush(stdout);
    while (parks)
        pause();

    static __thread int sum;
    int *total = &sum;
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 1; i <= 4; i++) {
#pragma omp task
#pragma omp atomic
        *total += i;
    }
    printf("sum %d at level %d\n", sum, omp_get_level());
    sem_post(&round_done);
    for (;;)
        pause();
}

static void enter_as_coroutine(void)
{
    char *stack = malloc(COROUTINE_STACK);
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = COROUTINE_STACK};
    makecontext(&inside, enter, 0);
    swapcontext(&outside, &inside);
    memset(stack, 0x5a, COROUTINE_STACK);
    __asm__ volatile("" : : "r"(stack) : "memory");
}

NOINLINE static void enter_with_builtin(void)
{
    if (!__builtin_setjmp(builtin_prompt))
        enter();
}

static void *play_round(void *unused)
{
    pthread_cleanup_push(go_on, NULL);
    if (is(way, "exception"))
        catch_error(enter);
    else if (is(way, "swapcontext"))
        enter_as_coroutine();
    else if (is(way, "builtin"))
        enter_with_builtin();
    else if (!sigsetjmp(prompt, 1))
        enter();
    pthread_cleanup_pop(1);
    return unused;
}

int main(int argc, char **argv)
{
    way = argv[1];
    place = argv[2];
    parks = argc > 3;
    sem_init(&round_done, 0, 0);
    if (parks)
        play_round(NULL);

    /* A critical section that was left stays taken. */
    int rounds = is(place, "critical") ? 1 : ROUNDS;
    for (int round = 0; round < rounds; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, play_round, NULL);
        sem_wait(&round_done);
    }
    while (__atomic_load_n(&late_workers, __ATOMIC_ACQUIRE) < 2 * rounds)
        usleep(1000);
    puts("all workers ran");
    return 0;
}
