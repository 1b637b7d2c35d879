/* Each thread is sent a signal and waits in its handler.  SIGSTOP would be simpler, but the parent
   would see it, and nothing would undo it if ompstack were killed.  ptrace would come milliseconds
   too late.

   The signal is the one by which glibc makes every thread change its user id.  A program can
   neither block nor handle it, and a dying process has no more use for it.
   SPDX-License-Identifier: MIT */
#include "freeze.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "parked.h"
#include "preload.h"

enum { PARK_SIGNAL = 33, LINGER_SECONDS = 1, LISTING_SIZE = 512 };

enum { RUNNING, FROZEN, RELEASED };
static int state = RUNNING;
static pid_t freezer;

/* The kernel's struct sigaction, of which only the start is the same on all architectures. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    unsigned long rest[4];
};

static struct kernel_action glibc_action;

static void swap_action(const struct kernel_action *action, struct kernel_action *old)
{
    syscall(SYS_rt_sigaction, PARK_SIGNAL, action, old, KERNEL_MASK_SIZE);
}

/* To a thread, or to any if `lwp` is 0.  glibc's handler ignores a signal that was queued, so one
   that is left over does no harm. */
static void send_park_signal(pid_t lwp)
{
    siginfo_t info = {.si_signo = PARK_SIGNAL, .si_code = SI_QUEUE};
    if (lwp)
        syscall(SYS_rt_tgsigqueueinfo, getpid(), lwp, PARK_SIGNAL, &info);
    else
        syscall(SYS_rt_sigqueueinfo, getpid(), PARK_SIGNAL, &info);
}

static void park(const ucontext_t *context)
{
    if (__atomic_load_n(&state, __ATOMIC_ACQUIRE) != FROZEN)
        return;
    while (__atomic_load_n(&state, __ATOMIC_ACQUIRE) == FROZEN)
        syscall(SYS_futex, &state, FUTEX_WAIT_PRIVATE, FROZEN, NULL, context, (long)PARKED_MARK);
    syscall(SYS_nanosleep, &(struct timespec){.tv_sec = LINGER_SECONDS}, NULL, 0, 0, 0, 0L);
}

static void on_park_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    block_signals();
    /* One signal is always left pending, for a thread that the listing has missed. */
    if (info->si_code == SI_QUEUE && __atomic_load_n(&state, __ATOMIC_ACQUIRE) == FROZEN)
        send_park_signal(0);
    park(context);
}

static pid_t parse_id(const char *name)
{
    pid_t id = 0;
    for (; *name >= '0' && *name <= '9'; name++)
        id = id * 10 + (*name - '0');
    return id;
}

static void signal_listed_threads(void)
{
    int directory =
        (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return;
    _Alignas(struct dirent64) char listing[LISTING_SIZE];
    for (long size; (size = syscall(SYS_getdents64, directory, listing, sizeof listing)) > 0;)
        for (long at = 0; at < size; at += ((struct dirent64 *)(listing + at))->d_reclen) {
            pid_t lwp = parse_id(((struct dirent64 *)(listing + at))->d_name);
            if (lwp && lwp != freezer && lwp != getpid())
                send_park_signal(lwp);
        }
    syscall(SYS_close, directory);
}

bool freeze_process(const ucontext_t *context)
{
    int expected = RUNNING;
    if (!__atomic_compare_exchange_n(&state, &expected, FROZEN, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE)) {
        freeze_join(context);
        return false;
    }
    freezer = (pid_t)syscall(SYS_gettid);

    /* glibc has a handler by the time that it starts a thread.  The copy keeps its way back. */
    swap_action(NULL, &glibc_action);
    if ((void *)glibc_action.handler == (void *)SIG_DFL
        || (void *)glibc_action.handler == (void *)SIG_IGN)
        return true;
    struct kernel_action action = glibc_action;
    action.handler = on_park_signal;
    action.flags |= SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    swap_action(&action, NULL);

    /* The main thread first, since it is the one that is likely to end the process. */
    if (freezer != getpid())
        send_park_signal(getpid());
    signal_listed_threads();
    send_park_signal(0);
    return true;
}

bool freeze_has_begun(void)
{
    return __atomic_load_n(&state, __ATOMIC_ACQUIRE) != RUNNING;
}

void freeze_join(const ucontext_t *context)
{
    if (freezer != syscall(SYS_gettid))
        park(context);
}

void freeze_expect(const ucontext_t *context)
{
    syscall(SYS_futex, &state, FUTEX_WAIT_PRIVATE, RUNNING,
            &(struct timespec){.tv_sec = LINGER_SECONDS}, context, (long)PARKED_MARK);
    syscall(SYS_nanosleep, &(struct timespec){.tv_sec = state == RELEASED ? LINGER_SECONDS : 0},
            NULL, 0, 0, 0, 0L);
    freeze_join(context);
}

void freeze_release(void)
{
    __atomic_store_n(&state, RELEASED, __ATOMIC_RELEASE);
    swap_action(&glibc_action, NULL);
    syscall(SYS_futex, &state, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void freeze_after_fork(void)
{
    state = RUNNING;
    freezer = 0;
}
