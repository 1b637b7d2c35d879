/* Dies in many ways.  Tests find lines by their comments. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "findings/scene.h"

static int *volatile wild = (int *)0x40;
static volatile int has_begun;

NOINLINE static void fault(void)
{
    *wild = 1; /* faults */
}

/* Thread 1 acts once thread 2 sleeps; thread 0 waits at the barrier. */
static void in_a_team(void (*act)(void))
{
#pragma omp parallel num_threads(3)
    {
        if (omp_get_thread_num() == 1) {
            await(&has_begun);
            act();
            progress++;
        }
        if (omp_get_thread_num() == 2) {
            has_begun = 1;
            sleep(SCENE_SECONDS);
            puts("the sleep was cut short");
            fflush(stdout);
        }
    }
}

/* ---- Crashes ---- */

static void team_faults(void)
{
    in_a_team(fault);
}

static void *fault_in_background(void *unused)
{
    has_begun = 1;
    fault();
    return unused;
}

/* The main thread, which no ordinary signal can reach, would be done long before a report is. */
static void others_run_on(void)
{
    sigset_t all;
    pthread_t thread;
    pthread_create(&thread, NULL, fault_in_background, NULL);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    await(&has_begun);
    usleep(500000);
    puts("results written");
}

static void all_fault(void)
{
#pragma omp parallel num_threads(4)
    {
#pragma omp barrier
        fault();
    }
}

static void say_and_return(int number)
{
    dprintf(STDOUT_FILENO, "handled %d\n", number); /* NOLINT(bugprone-signal-handler) */
}

static void handler_resets_itself(void)
{
    sysv_signal(SIGSEGV, say_and_return);
    in_a_team(fault);
}

static void abort_in_handler(int number)
{
    (void)number;
    abort();
}

/* As Java does.  The main thread's spare stack lies below its own, and a worker's above. */
static void workers_handler_aborts(void)
{
    signal(SIGSEGV, abort_in_handler);
    in_a_team(fault);
}

static void main_threads_handler_aborts(void)
{
    signal(SIGSEGV, abort_in_handler);
    fault();
}

NOINLINE static int recurse(int depth)
{
    volatile char frame[200];
    frame[0] = (char)depth;
    return progress < 0 ? 0 : recurse(depth + 1) + frame[0];
}

static void overflow(void)
{
    progress = recurse(0);
}

static void worker_overflows(void)
{
    in_a_team(overflow);
}

/* There is no room for the handler, which so never runs. */
static void overflows_with_a_handler(void)
{
    signal(SIGSEGV, say_and_return);
    overflow();
}

static void aborts_beside_an_unusable_stack(void)
{
    sigaltstack(&(stack_t){.ss_sp = wild, .ss_size = 1 << 16}, NULL);
    abort();
}

static void faults_without_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3});
    in_a_team(fault);
}

static void faults_on_request(void)
{
    getchar();
    in_a_team(fault);
}

/* The child tells whether its own child was seen to stop, or to die. */
static void grandchild_faults_on_request(void)
{
    if (fork() == 0) {
        pid_t child = fork();
        if (child == 0) {
            printf("grandchild %d\n", getpid());
            fflush(stdout);
            faults_on_request();
        }
        int status = 0;
        waitpid(child, &status, WUNTRACED);
        printf("stopped %d, signal %d\n", WIFSTOPPED(status), WTERMSIG(status));
        exit(0);
    }
    wait(NULL);
}

/* ---- Exits ---- */

NOINLINE static void give_up(void)
{
    printf("buffered output\n");
    exit(7); /* exits */
}

static void exits_in_region(void)
{
    in_a_team(give_up);
}

NOINLINE static void give_up_at_once(void)
{
    _exit(7); /* exits at once */
}

static void exits_at_once_in_region(void)
{
    in_a_team(give_up_at_once);
}

/* As in Java, whose threads block the SIGQUIT that it handles. */
static void exits_with_a_signal_blocked(void)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGQUIT);
    signal(SIGQUIT, say_and_return);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    in_a_team(give_up);
}

static void handler_exits(void)
{
    sysv_signal(SIGSEGV, _exit);
    in_a_team(fault);
}

static void all_exit(void)
{
#pragma omp parallel num_threads(4)
    {
#pragma omp barrier
        exit(7);
    }
}

static pthread_t helper;
static volatile int must_end;

static void *help(void *unused)
{
    await(&must_end);
    puts("the helper has ended");
    return unused;
}

static void join_helper(void)
{
    must_end = 1;
    pthread_join(helper, NULL);
}

static void exit_handler_needs_a_thread(void)
{
    pthread_create(&helper, NULL, help, NULL);
    atexit(join_helper);
    in_a_team(give_up);
}

static void succeed(void)
{
    exit(0);
}

static void succeeds_in_region(void)
{
    in_a_team(succeed);
}

static void fails_after_region(void)
{
#pragma omp parallel num_threads(2)
    has_begun = 1;
    give_up();
}

static void fail_in_child(void)
{
    if (fork() == 0)
        _exit(127);
    wait(NULL);
    exit(0);
}

static void child_of_region_fails(void)
{
    in_a_team(fail_in_child);
}

/* ---- SIGTERM ---- */

/* A parent ends its children, as Python's Pool.terminate does, and only then lets them go on. */
static void terminates_children(void)
{
    int count = getenv("CHILDREN") ? atoi(getenv("CHILDREN")) : 20;
    pid_t children[count];
    int started[2];
    int go[2];
    char byte = 0;
    if (pipe(started) != 0 || pipe(go) != 0)
        abort();
    for (int i = 0; i < count; i++) {
        if ((children[i] = fork()) != 0)
            continue;
        close(go[1]);
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 1 && write(started[1], &byte, 1) == 1)
            _exit((int)read(go[0], &byte, 1));
    }
    for (int i = 0; i < count; i++)
        progress += (int)read(started[0], &byte, 1);
    double start = omp_get_wtime();
    for (int i = 0; i < count; i++)
        kill(children[i], SIGTERM);
    close(go[1]);
    int survivors = 0;
    for (int status; wait(&status) > 0;)
        survivors += !WIFSIGNALED(status);
    printf("%d ran on\n", survivors);
    if (getenv("CHILDREN"))
        printf("%f s\n", omp_get_wtime() - start);
}

static void count_signal(int number)
{
    say_and_return(number);
    must_end = number == SIGTERM;
}

/* After SIGTERM it takes until the next line of input to save its state. */
static void checkpoints(void)
{
    signal(SIGTERM, count_signal);
    signal(SIGUSR1, count_signal);
    signal(SIGUSR2, count_signal);
    puts("handlers installed");
    fflush(stdout);
    while (!must_end) {
#pragma omp parallel num_threads(2)
        usleep(10000);
    }
    getchar();
    puts("checkpoint written");
    exit(5);
}

static void sleep_in_region(void)
{
    puts("asleep");
    fflush(stdout);
    sleep(SCENE_SECONDS); /* sleeps */
    progress++;
}

static void sleeps(void)
{
    in_a_team(sleep_in_region);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(team_faults),
        SCENE(others_run_on),
        SCENE(all_fault),
        SCENE(handler_resets_itself),
        SCENE(workers_handler_aborts),
        SCENE(main_threads_handler_aborts),
        SCENE(worker_overflows),
        SCENE(overflows_with_a_handler),
        SCENE(aborts_beside_an_unusable_stack),
        SCENE(faults_without_descriptors),
        SCENE(faults_on_request),
        SCENE(grandchild_faults_on_request),
        SCENE(exits_in_region),
        SCENE(exits_at_once_in_region),
        SCENE(exits_with_a_signal_blocked),
        SCENE(handler_exits),
        SCENE(all_exit),
        SCENE(exit_handler_needs_a_thread),
        SCENE(succeeds_in_region),
        SCENE(fails_after_region),
        SCENE(child_of_region_fails),
        SCENE(terminates_children),
        SCENE(checkpoints),
        SCENE(sleeps),
    };
    return PLAY(scenes, argc, argv);
}
