/* Deadlocks of priority-inheriting mutexes, where the kernel sees the cycle and glibc parks the
   thread. */
#include "scene.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static pthread_mutex_t mutexes[2];

static void make_inheriting(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    for (int i = 0; i < 2; i++)
        pthread_mutex_init(&mutexes[i], &attributes);
}

static void inheriting_ring(void)
{
#pragma omp parallel num_threads(2)
    {
        pthread_mutex_lock(&mutexes[omp_get_thread_num()]);
#pragma omp barrier
        progress += pthread_mutex_lock(&mutexes[1 - omp_get_thread_num()]);
    }
}

static void refuse_inheriting_locks(void)
{
    enum { LOCK_PI2 = 13, COMMAND_BITS = 0x7f };
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_futex, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, COMMAND_BITS),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FUTEX_LOCK_PI, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, LOCK_PI2, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EDEADLK),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        abort();
}

/* The kernel refuses both threads if they close the ring at the same instant.  A wait that times
   out and a filter leave the same state every time. */
static void both_refused(void)
{
#pragma omp parallel num_threads(2)
    {
        pthread_mutex_t *wanted = &mutexes[1 - omp_get_thread_num()];
        pthread_mutex_lock(&mutexes[omp_get_thread_num()]);
#pragma omp barrier
#pragma omp critical
        pthread_mutex_timedlock(wanted, &(struct timespec){0});
#pragma omp barrier
        refuse_inheriting_locks();
        progress += pthread_mutex_lock(wanted);
    }
}

static void inheriting_twice(void)
{
#pragma omp parallel num_threads(2)
    for (int i = 0; omp_get_thread_num() == 1 && i < 2; i++)
        progress += pthread_mutex_lock(&mutexes[0]);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {SCENE(inheriting_ring), SCENE(both_refused),
                                          SCENE(inheriting_twice)};
    make_inheriting();
    return PLAY(scenes, argc, argv);
}
