/* Teams that wait for a long time.  Most are released after WAIT_MS milliseconds. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mqueue.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <time.h>

#include "findings/scene.h"

static sem_t own_semaphore;
static sem_t *semaphore = &own_semaphore;
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

static int wait_ms(void)
{
    return getenv("WAIT_MS") ? atoi(getenv("WAIT_MS")) : SCENE_SECONDS * 1000;
}

static struct timespec wait_time(void)
{
    return (struct timespec){wait_ms() / 1000, wait_ms() % 1000 * 1000000L};
}

static void let_time_pass(void)
{
    struct timespec time = wait_time();
    if (nanosleep(&time, NULL) != 0)
        puts("the sleep was cut short");
}

static void start_helper(void *(*routine)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, routine, NULL);
}

static void in_thread_1(void (*wait)(void))
{
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 1)
        wait();
    puts("done");
}

static void take_semaphore(void)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void post(int number)
{
    (void)number;
    sem_post(semaphore);
}

/* ---- Ended by a handler or another process ---- */

static void timer_signal(void)
{
    int number = atoi(getenv("SIGNAL"));
    timer_t timer;
    signal(number, post);
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value = wait_time()}, NULL);
    in_thread_1(take_semaphore);
}

static bool is_late_child(void)
{
    if (fork() != 0)
        return false;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    let_time_pass();
    return true;
}

static void childs_signal(void)
{
    signal(SIGTERM, post);
    if (is_late_child())
        _exit(kill(getppid(), SIGTERM));
    in_thread_1(take_semaphore);
}

static void shared_semaphore(void)
{
    semaphore =
        mmap(NULL, sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(semaphore, 1, 0);
    if (is_late_child())
        _exit(sem_post(semaphore));
    in_thread_1(take_semaphore);
}

static void on_message(union sigval value)
{
    post(value.sival_int);
}

static void message_queue(void)
{
    char name[32];
    snprintf(name, sizeof name, "/gompd-test-%d", getpid());
    mqd_t queue =
        mq_open(name, O_CREAT | O_RDWR, 0600, &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
    mq_unlink(name);
    if (mq_notify(queue, &(struct sigevent){.sigev_notify = SIGEV_THREAD,
                                            .sigev_notify_function = on_message})
        != 0)
        abort();
    if (is_late_child())
        _exit(mq_send(queue, "", 1, 0));
    in_thread_1(take_semaphore);
}

/* ---- Ended by another thread ---- */

static void *only_sleep(void *unused)
{
    let_time_pass();
    return unused;
}

static void join_sleeper(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, only_sleep, NULL);
    pthread_join(thread, NULL);
}

static void joins(void)
{
    in_thread_1(join_sleeper);
}

/* A stop would make epoll_wait fail. */
static void *poll_then_post(void *unused)
{
    struct epoll_event event;
    printf("epoll gave %d\n", epoll_wait(epoll_create1(0), &event, 1, wait_ms()));
    post(0);
    return unused;
}

static void helper_polls(void)
{
    start_helper(poll_then_post);
    in_thread_1(take_semaphore);
}

static void *open_gate(void *unused)
{
    let_time_pass();
    pthread_mutex_unlock(&gate);
    return unused;
}

static void pass_gate(void)
{
    pthread_mutex_lock(&gate);
}

/* POSIX forbids unlocking another thread's mutex; glibc allows it. */
static void mutex_handed(void)
{
    pthread_mutex_lock(&gate);
    start_helper(open_gate);
    in_thread_1(pass_gate);
}

enum { STEP_MS = 100 };

static void *post_steadily(void *unused)
{
    for (;;) {
        usleep(STEP_MS * 1000);
        post(0);
    }
    return unused;
}

static void take_many(void)
{
    for (int i = 0; i < wait_ms() / STEP_MS; i++)
        take_semaphore();
}

/* Whenever it is probed, it is in the same waits. */
static void steady_progress(void)
{
    start_helper(post_steadily);
    in_thread_1(take_many);
}

/* ---- Never ended ---- */

static void *idle_as_a_blas_pool(void *unused)
{
    static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&gate);
    for (;;)
        pthread_cond_wait(&work, &gate);
    return unused;
}

static void extra_barrier(void)
{
#pragma omp barrier
}

/* No handler can end a wait at a barrier or on a condition variable. */
static void mismatch_with_handler(void)
{
    start_helper(idle_as_a_blas_pool);
    signal(SIGCHLD, post);
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() != 0)
        extra_barrier();
}

/* Nor can one that runs all the time. */
static void mismatch_with_timer(void)
{
    const struct timeval step = {.tv_usec = 3 * STEP_MS * 1000L};
    signal(SIGALRM, post);
    setitimer(ITIMER_REAL, &(struct itimerval){step, step}, NULL);
    mismatch_with_handler();
}

static void idle_child(void)
{
#pragma omp parallel num_threads(2)
    progress = 1;
    pause();
}

static void running_child(void)
{
    for (;;) {
#pragma omp parallel num_threads(2)
        usleep(STEP_MS * 1000);
    }
}

static void deadlocked_child(void)
{
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    omp_set_lock(&lock);
}

/* As under a test driver: CHILDREN programs, of which the last plays LAST_CHILD. */
static void many_children(void)
{
    const char *others = getenv("OTHER_CHILDREN") ? getenv("OTHER_CHILDREN") : "idle_child";
    for (int left = atoi(getenv("CHILDREN")); left > 0; left--)
        if (fork() == 0)
            execl("/proc/self/exe", "waits", left > 1 ? others : getenv("LAST_CHILD"), NULL);
    pause();
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(timer_signal),        SCENE(childs_signal),   SCENE(shared_semaphore),
        SCENE(message_queue),       SCENE(joins),           SCENE(helper_polls),
        SCENE(mutex_handed),        SCENE(steady_progress), SCENE(mismatch_with_handler),
        SCENE(mismatch_with_timer), SCENE(idle_child),      SCENE(deadlocked_child),
        SCENE(many_children),       SCENE(running_child),
    };
    sem_init(semaphore, 0, 0);
    return PLAY(scenes, argc, argv);
}
