/* A program that does, while it is looked at, what argv[1] names. */
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "ready.h"

enum { TEAM = 4, CROWD = 64, IN_FLIGHT_LIMIT = 64, NAP_US = 200 };

static char **arguments;
static volatile int ending;
static long received;

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)

static void *await_input(void *unused)
{
    getchar();
    ending = 1;
    return unused;
}

static void start(void *(*function)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, NULL) == 0)
        pthread_detach(thread);
}

static void count_signal(int number)
{
    (void)number;
    __atomic_add_fetch(&received, 1, __ATOMIC_SEQ_CST);
}

/* Real-time signals are queued, so each one sent must arrive.  A child sends them, since it is not
   stopped along with the team; each thread also signals itself, to be caught taking one. */
static void signals(void)
{
    int channel[2];
    signal(SIGRTMIN, count_signal);
    if (pipe(channel) != 0)
        abort();
    long sent = 0;
    if (fork() == 0) {
        start(await_input);
        for (; !ending; usleep(NAP_US))
            sent += sigqueue(getppid(), SIGRTMIN, (union sigval){0}) == 0;
        _exit(write(channel[1], &sent, sizeof sent) != sizeof sent);
    }
    long raised = 0;
#pragma omp parallel num_threads(TEAM) reduction(+ : raised)
    {
        ready_when_all(TEAM);
        if (omp_get_thread_num() == 0)
            ending = read(channel[0], &sent, sizeof sent) == sizeof sent;
        for (; !ending; usleep(NAP_US))
            for (int i = 0; i < IN_FLIGHT_LIMIT; i++)
                raised += pthread_kill(pthread_self(), SIGRTMIN) == 0;
    }
    wait(NULL);
    /* Another thread may have taken one of the child's last, and not yet counted it. */
    for (int i = 0; i < 10000 && LOAD(received) != sent + raised; i++)
        usleep(1000);
    printf("sent %ld received %ld\n", sent + raised, LOAD(received));
}

static void *start_next(void *unused)
{
    usleep(NAP_US);
    if (!ending)
        start(start_next);
    return unused;
}

/* Threads come and go: chains of pthreads that each start the next, and nested teams. */
static void churn(void)
{
    start(await_input);
    for (int i = 0; i < TEAM; i++)
        start(start_next);
    omp_set_max_active_levels(2);
    long wrong = 0;
    for (long round = 0; !ending; round++) {
        int count = 0;
#pragma omp parallel num_threads(2) reduction(+ : count)
#pragma omp parallel num_threads(3) reduction(+ : count)
        count++;
        wrong += count != 6;
        if (round == 0)
            ready();
        usleep(NAP_US);
    }
    printf("wrong %ld\n", wrong);
}

/* Returns once a tracer has seized the main thread, and so is in the middle of attaching. */
static void await_tracer(void)
{
    for (char line[256];;) {
        FILE *status = fopen("/proc/self/status", "r");
        long tracer = 0;
        while (fgets(line, sizeof line, status))
            if (strncmp(line, "TracerPid:", 10) == 0)
                tracer = strtol(line + 10, NULL, 10);
        fclose(status);
        if (tracer)
            return;
    }
}

static void leave(int by_exec)
{
#pragma omp parallel num_threads(CROWD)
    {
        ready_when_all(CROWD);
        if (omp_get_thread_num() != CROWD - 1)
            rest();
        await_tracer();
        if (by_exec)
            execl(arguments[0], arguments[0], "echo", (char *)NULL);
        _exit(7);
    }
}

static void *echo(void *unused)
{
#pragma omp parallel num_threads(TEAM)
    {
        ready_when_all(TEAM);
        for (char line[64]; omp_get_thread_num() == 0 && fgets(line, sizeof line, stdin);) {
            printf("echo %s", line);
            fflush(stdout);
        }
    }
    return unused;
}

/* Until its child ends, a thread in vfork sleeps where no debugger can stop it. */
static void unstoppable(void)
{
#pragma omp parallel num_threads(TEAM)
    {
#pragma omp barrier
        char byte;
        if (omp_get_thread_num() == 1 && vfork() == 0) { /* NOLINT: the child must linger */
            dprintf(STDOUT_FILENO, "READY %d\n", (int)getppid()); /* NOLINT */
            _exit(read(STDIN_FILENO, &byte, 1) != 1);
        }
    }
    puts("went on");
}

int main(int argc, char **argv)
{
    arguments = argv;
    const char *mode = argc > 1 ? argv[1] : "echo";
    if (strcmp(mode, "signals") == 0) {
        signals();
    } else if (strcmp(mode, "churn") == 0) {
        churn();
    } else if (strcmp(mode, "exit") == 0 || strcmp(mode, "exec") == 0) {
        leave(strcmp(mode, "exec") == 0);
    } else if (strcmp(mode, "dead-main") == 0) {
        start(echo);
        pthread_exit(NULL);
    } else if (strcmp(mode, "shielded") == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        echo(NULL);
    } else if (strcmp(mode, "unstoppable") == 0) {
        unstoppable();
    } else {
        echo(NULL);
    }
    return 0;
}
