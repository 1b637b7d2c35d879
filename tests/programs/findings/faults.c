/* Ways to die in and around a parallel region.  Thread 1 does it, once the others are in place.
   Build it with -fstack-protector-strong. */
#include "scene.h"

#include <assert.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define MIB (1L << 20)

static int *volatile nowhere = (int *)0x40;
static int arrived;
static volatile int never;

/* Nobody returns. */
static NOINLINE void update(void (*die)(void))
{
    __atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST);
    while (omp_get_thread_num() == 1 && __atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < 3)
        usleep(1000);
    if (omp_get_thread_num() == 1 && die)
        die();
    else if (omp_get_thread_num() == 1)
        *nowhere = 2; /* faults in company */
    await(&never);
}

static NOINLINE void in_team(void (*die)(void))
{
#pragma omp parallel num_threads(3) /* team */
    {
        update(die);
        progress++;
    }
    progress++;
}

static NOINLINE void write_wildly(void)
{
    *nowhere = 1; /* faults */
}

static NOINLINE void copy_wildly(void)
{
    static volatile size_t size = 100;
    static char source[100];
    memcpy(nowhere, source, size); /* copies */
    progress++;
}

static NOINLINE void fail_assertion(void)
{
    assert(never == 7); /* asserts */
}

static NOINLINE void free_twice(void)
{
    static void *volatile block;
    block = malloc(8);
    free(block);
    free(block); /* frees again */ /* NOLINT(clang-analyzer-unix.Malloc) */
    progress++;
}

static NOINLINE void overflow_checked_buffer(void)
{
    static volatile size_t size = 64;
    static char source[64];
    char buffer[8];
    __builtin___memcpy_chk(buffer, source, size, sizeof buffer); /* overflows */
    progress = buffer[0] != 0;
}

static NOINLINE void smash_stack(void)
{
    static volatile size_t size = 12;
    char buffer[8];
    volatile char *volatile start = buffer;
    for (size_t i = 0; i < size; i++)
        start[i] = 1;
}

#define IN_TEAM(name, die)                                                                         \
    static void name(void)                                                                         \
    {                                                                                              \
        in_team(die);                                                                              \
    }

IN_TEAM(wild_write, write_wildly)
IN_TEAM(in_company, NULL)
IN_TEAM(wild_copy, copy_wildly)
IN_TEAM(assertion, fail_assertion)
IN_TEAM(double_free, free_twice)
IN_TEAM(fortify, overflow_checked_buffer)
IN_TEAM(protector, smash_stack)

static void serial_assertion(void)
{
#pragma omp parallel
    progress++;
    fail_assertion();
}

/* ---- Handlers that run first ---- */

static void raise_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
    progress++;
}

static void give_up(int number)
{
    (void)number;
    abort();
}

static void fault_under(void (*handler)(int), int flags)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    in_team(write_wildly);
}

/* As gfortran's and Open MPI's do. */
static void handler_returns(void)
{
    fault_under(raise_again, 0);
}

/* As Python's faulthandler does. */
static void handler_raises(void)
{
    fault_under(raise_again, SA_NODEFER);
}

static void handler_aborts(void)
{
    fault_under(give_up, 0);
}

/* ---- exit ---- */

static int *volatile table;

static void destroy_table(void)
{
    munmap(table, 1);
    await(&never);
}

static NOINLINE void reject_input(void)
{
    exit(2); /* exits */
}

static void exit_under_readers(void)
{
    table = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    atexit(destroy_table);
#pragma omp parallel num_threads(2)
    for (;; usleep(1000)) {
        if (omp_get_thread_num() == 1)
            reject_input();
        progress = *table; /* reads */
    }
}

/* ---- Limits ---- */

static void limit(int resource, long value)
{
    setrlimit(resource, &(struct rlimit){value, value});
}

static NOINLINE void many_threads(void)
{
    omp_set_num_threads(96);
#pragma omp parallel /* wants many */
    progress++;
}

static void data_limit(void)
{
    limit(RLIMIT_DATA, 160 * MIB);
    many_threads();
}

static void address_limit(void)
{
    limit(RLIMIT_DATA, 4096 * MIB);
    limit(RLIMIT_AS, 256 * MIB);
    many_threads();
}

/* Leaves a core, which exit does not. */
static void data_limit_with_core(void)
{
    /* A core shows the default size of a stack only by a worker that has begun to run. */
#pragma omp parallel num_threads(2)
    usleep(1);
    atexit(abort);
    data_limit();
}

static void huge_task(void)
{
    static char large[96 * MIB];
    large[progress] = 1;
    limit(RLIMIT_DATA, 160 * MIB);
#pragma omp parallel num_threads(2)
#pragma omp master
#pragma omp task firstprivate(large)
    progress = large[progress] != 0;
}

static void greedy(void)
{
    table = mmap(NULL, 256 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(table, 1, 256 * MIB);
}

static void ample_limits(void)
{
    limit(RLIMIT_DATA, 4096 * MIB);
    limit(RLIMIT_AS, 8192 * MIB);
    in_team(write_wildly);
}

static void filter(unsigned call, unsigned action)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
}

static void clone_refused(void)
{
    filter(SYS_clone3, SECCOMP_RET_ERRNO | EPERM);
    filter(SYS_clone, SECCOMP_RET_ERRNO | EPERM);
    many_threads();
}

static NOINLINE void call_forbidden(void)
{
    syscall(SYS_getpriority, PRIO_PROCESS, 0);
    progress++;
}

static void forbidden_call(void)
{
    filter(SYS_getpriority, SECCOMP_RET_TRAP);
    in_team(call_forbidden);
}

static void thread_killed(void)
{
    filter(SYS_getpriority, SECCOMP_RET_KILL_THREAD);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        call_forbidden();
}

static void sleeps(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        await(&never);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(wild_write),      SCENE(in_company),
        SCENE(wild_copy),       SCENE(assertion),
        SCENE(double_free),     SCENE(fortify),
        SCENE(protector),       SCENE(serial_assertion),
        SCENE(handler_returns), SCENE(handler_raises),
        SCENE(handler_aborts),  SCENE(exit_under_readers),
        SCENE(many_threads),    SCENE(data_limit),
        SCENE(address_limit),   SCENE(data_limit_with_core),
        SCENE(huge_task),       SCENE(greedy),
        SCENE(ample_limits),    SCENE(clone_refused),
        SCENE(forbidden_call),  SCENE(thread_killed),
        SCENE(sleeps),
    };
    return PLAY(scenes, argc, argv);
}
