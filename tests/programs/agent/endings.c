/* Ends, or fails to, in the way that its argument names.  Tests find lines by their comments. */
#define _GNU_SOURCE
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

static int *volatile wild = (int *)0x40;

static void ready(void)
{
    printf("READY %d\n", getpid());
    fflush(stdout);
}

static void fault(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        *wild = 1; /* faults */
}

static void aborts(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        abort();
}

static void note(int number)
{
    dprintf(STDOUT_FILENO, "signal %d\n", number); /* NOLINT(bugprone-signal-handler) */
}

static void raise_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void leave(int number)
{
    _exit(number);
}

static void reraised(void)
{
    signal(SIGSEGV, raise_again);
    fault();
}

static void handled(void)
{
    signal(SIGSEGV, leave);
    fault();
}

static void child_faults(void)
{
    if (fork() == 0)
        fault();
    int status = 0;
    wait(&status);
    printf("child ended by %d\n", WTERMSIG(status));
}

static void sleeps(void)
{
    signal(SIGUSR1, note);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        ready();
        for (;;)
            pause(); /* sleeps */
    }
}

/* Looks stuck for longer than a deadlock takes to be found.  A stop would interrupt epoll_wait. */
static void slow(void)
{
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 1) {
        struct epoll_event event;
        printf("epoll gave %d\n", epoll_wait(epoll_create1(0), &event, 1, 2000));
    }
}

static void dispositions(void)
{
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("mask is %s\n", sigisemptyset(&mask) ? "empty" : "not empty");
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("%d %d %#x\n", number, action.sa_handler == SIG_DFL, action.sa_flags);
    }
    printf("%d\n", signal(SIGSEGV, leave) == SIG_DFL);
    struct sigaction action;
    sigaction(SIGSEGV, NULL, &action);
    printf("%d %#x\n", action.sa_handler == leave, action.sa_flags);
}

int main(int argc, char **argv)
{
    // clang-format off
#define ITEM(name) {#name, name}
    static const struct {
        const char *name;
        void (*run)(void);
    } endings[] = {ITEM(fault), ITEM(aborts), ITEM(reraised), ITEM(handled), ITEM(child_faults),
                   ITEM(sleeps), ITEM(slow), ITEM(dispositions)};
    // clang-format on
    for (size_t i = 0; argc > 1 && i < sizeof endings / sizeof *endings; i++)
        if (strcmp(argv[1], endings[i].name) == 0)
            endings[i].run();
    return 0;
}
