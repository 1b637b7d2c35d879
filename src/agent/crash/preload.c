/* libgompd-crash.so, which `ompstack run` preloads to learn of fatal signals.  Tracing the program
   would do too, but would stop it at every signal and new thread, and lock out debuggers.

   A handler stands in wherever the program leaves a fatal signal to its default action, and the
   program is shown that default.
   SPDX-License-Identifier: MIT */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "notice.h"

#define EXPORT __attribute__((visibility("default")))

/* The functions that this library overrides, as the C library has them. */
static struct {
    __typeof__(&sigaction) sigaction;
    __typeof__(&signal) signal;
    __typeof__(&__sysv_signal) sysv_signal;
    __typeof__(&pthread_create) pthread_create;
} next;

static struct sockaddr_un watcher;
static socklen_t watcher_length; /* 0 until this library has started, or without ompstack */
static bool added_onstack;       /* to the program's own handler of SIGSEGV */

/* All at once, since dlsym is not safe in a handler.  An earlier constructor may be the first to
   need them. */
static void find_next(void)
{
    if (next.pthread_create)
        return;
    next.sigaction = dlsym(RTLD_NEXT, "sigaction");
    next.signal = dlsym(RTLD_NEXT, "signal");
    next.sysv_signal = dlsym(RTLD_NEXT, "__sysv_signal");
    next.pthread_create = dlsym(RTLD_NEXT, "pthread_create");
}

#define NEXT(name) (find_next(), next.name)

static int set_action(int number, const struct sigaction *action, struct sigaction *old)
{
    return NEXT(sigaction)(number, action, old);
}

/* ---- The handler ---- */

static bool find_fault_address(const siginfo_t *info, const ucontext_t *context, uint64_t *address)
{
    if (info->si_signo != SIGSEGV && info->si_signo != SIGBUS)
        return false;
    *address = (uintptr_t)info->si_addr;
    if (info->si_code > 0)
        return info->si_code != SI_KERNEL;
#if defined __x86_64__
    /* A handler that prints a backtrace, as Fortran's does, then raises the signal again.  The
       kernel still shows the fault. */
    enum { PAGE_FAULT = 14 };
    *address = context->uc_mcontext.gregs[REG_CR2];
    return info->si_code == SI_TKILL && context->uc_mcontext.gregs[REG_TRAPNO] == PAGE_FAULT;
#else
    (void)context;
    return false;
#endif
}

/* Whether ompstack has taken over.  Plain system calls are not cancellation points. */
static bool tell_watcher(const struct notice *notice)
{
    int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (channel < 0)
        return false;
    struct ucred peer;
    socklen_t size = sizeof peer;
    char reply;
    bool taken_over =
        syscall(SYS_connect, channel, &watcher, watcher_length) == 0
        && getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0
        && (peer.uid == getuid() || peer.uid == 0)
        && syscall(SYS_sendto, channel, notice, sizeof *notice, MSG_NOSIGNAL, NULL, 0) > 0
        && TEMP_FAILURE_RETRY(syscall(SYS_read, channel, &reply, 1)) == 1;
    syscall(SYS_close, channel);
    return taken_over;
}

static void handle(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    struct notice notice = {
        .context = (uintptr_t)context, .signal = number, .lwp = syscall(SYS_gettid)};
    notice.has_fault_address = find_fault_address(info, context, &notice.fault_address);
    if (!tell_watcher(&notice)) {
        /* It arrives once this handler has returned, so a core file shows the original state. */
        set_action(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        if (syscall(SYS_rt_tgsigqueueinfo, getpid(), notice.lwp, number, info) != 0)
            raise(number);
    }
    errno = saved_errno;
}

/* ---- Standing in for the default action ---- */

/* Follows every change that the program makes.  Its own handler of SIGSEGV is moved to the
   alternate stack, or a stack overflow would end the program before any handler ran. */
static void adopt(int number)
{
    struct sigaction action;
    if (!watcher_length || !(notice_is_crash(number) || number == SIGTERM)
        || set_action(number, NULL, &action) != 0)
        return;
    if (number == SIGSEGV)
        added_onstack = !(action.sa_flags & SA_ONSTACK);
    if (action.sa_handler == SIG_DFL) {
        action = (struct sigaction){.sa_sigaction = handle,
                                    .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
        sigfillset(&action.sa_mask);
        set_action(number, &action, NULL);
    } else if (number == SIGSEGV && added_onstack) {
        action.sa_flags |= SA_ONSTACK;
        set_action(number, &action, NULL);
    }
}

EXPORT int sigaction(int sig, const struct sigaction *restrict act, struct sigaction *restrict oact)
{
    if (set_action(sig, act, oact) != 0)
        return -1;
    if (oact && oact->sa_sigaction == handle)
        *oact = (struct sigaction){.sa_handler = SIG_DFL};
    else if (oact && sig == SIGSEGV && added_onstack)
        oact->sa_flags &= ~SA_ONSTACK;
    if (act)
        adopt(sig);
    return 0;
}

static sighandler_t finish_signal(int sig, sighandler_t old)
{
    if (old != SIG_ERR)
        adopt(sig);
    return (void *)old == (void *)handle ? SIG_DFL : old;
}

EXPORT sighandler_t signal(int sig, sighandler_t handler)
{
    return finish_signal(sig, NEXT(signal)(sig, handler));
}

/* What `signal` is in a program compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int sig, sighandler_t handler)
{
    return finish_signal(sig, NEXT(sysv_signal)(sig, handler));
}

/* ---- An alternate stack for each thread, since its own may be what has run out ---- */

/* Address space only, until a signal comes.  The guard is the largest size of a page. */
enum { GUARD_SIZE = 64 << 10, STACK_SIZE = 256 << 10 };

static pthread_key_t stack_key;
static bool has_stack_key;

static void drop_stack(void *memory)
{
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_sp == (char *)memory + GUARD_SIZE
        && sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
        return; /* the thread is ending while on it */
    munmap(memory, GUARD_SIZE + STACK_SIZE);
}

static void add_stack(void)
{
    stack_t current;
    if (sigaltstack(NULL, &current) != 0 || !(current.ss_flags & SS_DISABLE))
        return;
    char *memory = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return;
    stack_t stack = {.ss_sp = memory + GUARD_SIZE, .ss_size = STACK_SIZE};
    if (mprotect(stack.ss_sp, stack.ss_size, PROT_READ | PROT_WRITE) != 0
        || sigaltstack(&stack, NULL) != 0 || pthread_setspecific(stack_key, memory) != 0)
        drop_stack(memory);
}

struct start {
    void *(*routine)(void *);
    void *argument;
};

/* It has a mapping to itself: free would give every thread an arena of malloc's. */
static void *start_thread(void *data)
{
    void *(*routine)(void *) = ((struct start *)data)->routine;
    void *argument = ((struct start *)data)->argument;
    munmap(data, sizeof(struct start));
    add_stack();
    return routine(argument);
}

EXPORT int pthread_create(pthread_t *restrict thread, const pthread_attr_t *restrict attr,
                          void *(*routine)(void *), void *restrict arg)
{
    __typeof__(&pthread_create) create = NEXT(pthread_create);
    struct start *start = MAP_FAILED;
    if (has_stack_key)
        start =
            mmap(NULL, sizeof *start, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return create(thread, attr, routine, arg);
    *start = (struct start){routine, arg};
    int error = create(thread, attr, start_thread, start);
    if (error)
        munmap(start, sizeof *start);
    return error;
}

__attribute__((constructor)) static void start_watching(void)
{
    const char *name = getenv(NOTICE_VARIABLE);
    find_next();
    if (!name)
        return;
    int saved_errno = errno;
    watcher_length = notice_address(name, &watcher);
    has_stack_key = pthread_key_create(&stack_key, drop_stack) == 0;
    if (has_stack_key)
        add_stack();
    for (int number = 1; number < NSIG; number++)
        adopt(number);
    errno = saved_errno;
}
