/* Workers that a fork leaves behind, and workers that really end.  In most scenes another thread
   then gets the worker's stack, and with it the place of libgomp's record of the worker.

   Usage: forks SCENE [child].  With `child`, the whole scene plays in a forked process.  The
   process that hangs prints READY once its workers are gone. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "scene.h"

enum { MAX_TEAM = 64 };

static pthread_t workers[MAX_TEAM];
static _Atomic int arrivals;

/* ---- Threads ---- */

static void *returns(void *unused)
{
    return unused;
}

static void *exits(void *unused)
{
    pthread_exit(unused);
}

static void *stays(void *unused)
{
    arrivals++;
    pause();
    return unused;
}

static void run_and_join(void *(*routine)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, routine, NULL);
    pthread_join(thread, NULL);
}

static void start_and_keep(void *(*routine)(void *))
{
    pthread_t thread;
    int before = arrivals;
    pthread_create(&thread, NULL, routine, NULL);
    while (arrivals == before)
        usleep(1000);
}

/* ---- Regions ---- */

static NOINLINE void count(int size)
{
#pragma omp parallel num_threads(size)
    {
        workers[omp_get_thread_num()] = pthread_self();
        progress++;
    }
    progress++;
}

/* Leaves a pool whose workers have had time to dock.  The scenes hang if they have not, too. */
static void make_pool(void)
{
    count(omp_get_max_threads());
    usleep(20000);
}

static void hang(int more)
{
    ready();
    count(omp_get_max_threads() + more);
}

/* Thread 0 acts after it has given the workers their orders. */
static NOINLINE void hang_after(void (*act)(void *(*routine)(void *)), void *(*routine)(void *))
{
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
        act(routine);
        ready();
    }
    progress++;
}

static void go_on_in_child(void)
{
    if (fork()) {
        wait(NULL);
        _exit(0);
    }
    alarm(SCENE_SECONDS);
}

static void fork_after_region(void)
{
    make_pool();
    go_on_in_child();
}

/* ---- Forks ---- */

static void fork_then_joined_thread(void)
{
    fork_after_region();
    run_and_join(returns);
    hang(0);
}

static void fork_then_exiting_thread(void)
{
    fork_after_region();
    run_and_join(exits);
    hang(0);
}

static void fork_then_many_threads(void)
{
    fork_after_region();
    for (int i = 0; i < omp_get_max_threads() + 1; i++)
        start_and_keep(stays);
    hang(0);
}

static void *runs_region_and_stays(void *unused)
{
    count(omp_get_max_threads());
    return stays(unused);
}

static void fork_then_other_pool(void)
{
    fork_after_region();
    start_and_keep(runs_region_and_stays);
    hang(0);
}

static void fork_then_larger_team(void)
{
    fork_after_region();
    start_and_keep(stays);
    hang(omp_get_max_threads());
}

static void fork_then_smaller_team(void)
{
    count(omp_get_max_threads() + 2);
    go_on_in_child();
    for (int i = 0; i < omp_get_max_threads() + 1; i++)
        start_and_keep(stays);
    hang(0);
}

static void fork_then_late_thread(void)
{
    fork_after_region();
    hang_after(start_and_keep, stays);
}

static void fork_then_late_joined_thread(void)
{
    fork_after_region();
    hang_after(run_and_join, returns);
}

static void *forks_and_hangs(void *unused)
{
    fork_then_joined_thread();
    return unused;
}

static void fork_from_other_thread(void)
{
    run_and_join(forks_and_hangs);
}

static void fork_twice_as_daemon(void)
{
    make_pool();
    for (int generation = 0; generation < 2; generation++) {
        if (fork())
            _exit(0);
        run_and_join(returns);
    }
    alarm(SCENE_SECONDS);
    start_and_keep(stays);
    hang(0);
}

static void hold(int signal)
{
    (void)signal;
    arrivals++;
    pause();
}

static int is_asleep(FILE *stat_file)
{
    char line[128] = "";
    return pread(fileno(stat_file), line, sizeof line - 1, 0) > 0 && strstr(line, ") S ");
}

/* A handler holds a worker at the barrier that ends the region, so the child hangs at the dock. */
static void fork_before_docking(void)
{
    static FILE *_Atomic stat_of_worker;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = hold}, NULL);
#pragma omp parallel
    if (omp_get_thread_num() == 1) {
        workers[1] = pthread_self();
        stat_of_worker = fopen("/proc/thread-self/stat", "r");
    } else if (omp_get_thread_num() == 0) {
        while (!stat_of_worker || !is_asleep(stat_of_worker))
            usleep(1000);
        pthread_kill(workers[1], SIGUSR1);
        while (!arrivals)
            usleep(1000);
    }
    go_on_in_child();
    for (int i = 1; i < omp_get_max_threads(); i++)
        start_and_keep(stays);
    hang(0);
}

/* These two need an OMP_STACKSIZE above the limit of glibc's cache, which a thread's end trims. */
static void fork_then_stacks_unmapped(void)
{
    fork_after_region();
    run_and_join(returns);
    hang(0);
}

static void fork_then_stacks_unmapped_late(void)
{
    fork_after_region();
    hang_after(run_and_join, returns);
}

/* ---- Workers that end ---- */

static int count_threads(void)
{
    struct stat tasks;
    return stat("/proc/self/task", &tasks) == 0 ? (int)tasks.st_nlink - 2 : 0;
}

static NOINLINE void end_last_worker(int joins, void (*act)(void *(*routine)(void *)),
                                     void *(*routine)(void *))
{
    int last = omp_get_max_threads() - 1;
    make_pool();
#pragma omp parallel
    if (omp_get_thread_num() == last) {
        pthread_exit(NULL);
    } else if (omp_get_thread_num() == 0) {
        while (count_threads() > last)
            usleep(1000);
        if (joins)
            pthread_join(workers[last], NULL);
        act(routine);
        ready();
    }
    progress++;
}

static void worker_exits_then_thread(void)
{
    end_last_worker(0, run_and_join, returns);
}

static void worker_is_joined_then_joined_thread(void)
{
    end_last_worker(1, run_and_join, returns);
}

static void worker_is_joined_then_thread(void)
{
    end_last_worker(1, start_and_keep, stays);
}

static void idle_worker_is_cancelled(void)
{
#pragma omp parallel
    if (omp_get_thread_num())
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    make_pool();
    pthread_t last = workers[omp_get_max_threads() - 1];
    pthread_cancel(last);
    pthread_join(last, NULL);
    start_and_keep(stays);
    hang(0);
}

/* In a child, this leaves what fork_then_exiting_thread does. */
static void all_workers_are_joined(void)
{
#pragma omp parallel
    if (omp_get_thread_num())
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    make_pool();
    for (int i = 1; i < omp_get_max_threads(); i++) {
        pthread_cancel(workers[i]);
        pthread_join(workers[i], NULL);
    }
    run_and_join(returns);
    hang(0);
}

/* ---- No hang ---- */

static void fork_before_region(void)
{
    start_and_keep(stays);
    go_on_in_child();
    run_and_join(exits);
    make_pool();
    start_and_keep(stays);
    make_pool();
    ready();
    pause();
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {SCENE(fork_then_joined_thread),
                                          SCENE(fork_then_exiting_thread),
                                          SCENE(fork_then_many_threads),
                                          SCENE(fork_then_other_pool),
                                          SCENE(fork_then_larger_team),
                                          SCENE(fork_then_smaller_team),
                                          SCENE(fork_then_late_thread),
                                          SCENE(fork_then_late_joined_thread),
                                          SCENE(fork_from_other_thread),
                                          SCENE(fork_twice_as_daemon),
                                          SCENE(fork_before_docking),
                                          SCENE(fork_then_stacks_unmapped),
                                          SCENE(fork_then_stacks_unmapped_late),
                                          SCENE(worker_exits_then_thread),
                                          SCENE(worker_is_joined_then_joined_thread),
                                          SCENE(worker_is_joined_then_thread),
                                          SCENE(idle_worker_is_cancelled),
                                          SCENE(all_workers_are_joined),
                                          SCENE(fork_before_region)};
    if (argc == 3 && strcmp(argv[--argc], "child") == 0)
        go_on_in_child();
    return PLAY_UNANNOUNCED(scenes, argc, argv);
}
