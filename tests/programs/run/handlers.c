/* Says what a program can learn of its signals, handlers and their stacks.  All of it must be the
   same under `ompstack run`. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unwind.h>

#include "findings/scene.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* sigset and its kin are the point */

enum { PAGE = 4096, OWN_STACK_SIZE = 16 << 10 };

static char own_stack[OWN_STACK_SIZE];
static char *volatile page;
static volatile size_t handler_need = 1 << 20;
static sigjmp_buf recovery;

static void in_both_threads(void (*act)(void))
{
#pragma omp parallel for ordered num_threads(2)
    for (int i = 0; i < 2; i++) {
#pragma omp ordered
        act();
    }
}

static void nothing(int number)
{
    (void)number;
}

static const char *name_of(sighandler_t handler)
{
    if (handler == SIG_DFL || handler == SIG_IGN)
        return handler == SIG_DFL ? "default" : "ignore";
    return handler == nothing ? "ours" : handler == SIG_HOLD ? "hold" : "another";
}

static uint64_t bits_of(const sigset_t *set)
{
    uint64_t bits = 0;
    for (int number = 1; number < NSIG; number++)
        bits |= (uint64_t)(sigismember(set, number) == 1) << (number - 1);
    return bits;
}

static void show_action(int number)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) != 0)
        printf("%d: %s\n", number, strerror(errno));
    else
        printf("%d: %s, flags %#x, mask %#llx\n", number, name_of(action.sa_handler),
               action.sa_flags, (unsigned long long)bits_of(&action.sa_mask));
}

static void show_alternate_stack(void)
{
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("alternate stack: own %d, none %d, size %zu, flags %d\n", stack.ss_sp == own_stack,
           !stack.ss_sp, stack.ss_size, stack.ss_flags);
}

static void show_surroundings(const char *what)
{
    pthread_attr_t attributes;
    char *start;
    size_t size;
    sigset_t mask;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, (void **)&start, &size);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    uintptr_t here = (uintptr_t)&mask;
    printf("%s: on its thread's stack %d, on the alternate one %d, mask %#llx\n", what,
           here - (uintptr_t)start < size, here - (uintptr_t)own_stack < sizeof own_stack,
           (unsigned long long)bits_of(&mask));
    show_alternate_stack();
}

static void set_own_stack(void)
{
    sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL);
}

static void install(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    sigaddset(&action.sa_mask, SIGURG);
    sigaction(number, &action, NULL);
}

/* ---- What is reported ---- */

static void show_all_actions(void)
{
    for (int number = 0; number <= NSIG; number++)
        show_action(number);
}

static void inherited(void)
{
    show_all_actions();
    fflush(stdout);
    if (fork() == 0)
        show_all_actions();
    wait(NULL);
}

static void interfaces(void)
{
    static const int numbers[] = {SIGSEGV, SIGABRT, SIGTERM, SIGUSR1};
    static const int flags[] = {0, SA_ONSTACK, (int)SA_RESETHAND, SA_NODEFER | SA_RESTART};
    for (const int *number = numbers; number < numbers + 4; number++) {
        sighandler_t (*const setters[])(int, sighandler_t) = {signal, sigset, sysv_signal, ssignal};
        const sighandler_t handlers[] = {nothing, SIG_DFL, SIG_IGN, SIG_DFL};
        for (int i = 0; i < 16; i++) {
            puts(name_of(setters[i / 4](*number, handlers[i % 4])));
            show_action(*number);
            struct sigaction action = {.sa_handler = handlers[i % 4], .sa_flags = flags[i / 4]};
            sigaddset(&action.sa_mask, SIGURG);
            struct sigaction old;
            sigaction(*number, &action, &old);
            printf("%s %#x\n", name_of(old.sa_handler), old.sa_flags);
            show_action(*number);
        }
        puts(name_of(sigset(*number, SIG_HOLD)));
        puts(name_of(sigset(*number, SIG_DFL)));
        sigignore(*number);
        show_action(*number);
    }
}

static void alternate_stacks(void)
{
    in_both_threads(show_alternate_stack);
    set_own_stack();
    in_both_threads(show_alternate_stack);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    show_alternate_stack();
}

/* ---- Where handlers run ---- */

static void use_much_stack(void)
{
    volatile char buffer[handler_need];
    for (size_t left = sizeof buffer; left >= PAGE; left -= PAGE)
        buffer[left - 1] = 1;
}

static void on_inner(int number, siginfo_t *info, void *context)
{
    (void)context;
    printf("signal %d, code %d\n", number, info->si_code);
    show_surroundings("inner handler");
}

static void map_page(int number, siginfo_t *info, void *context)
{
    (void)context;
    use_much_stack();
    raise(SIGUSR1);
    printf("signal %d, at the page %d\n", number, info->si_addr == page);
    show_surroundings("fault handler");
    mprotect(page, PAGE, PROT_READ | PROT_WRITE);
}

static void touch_new_page(void)
{
    page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *(volatile char *)page = 1;
    show_surroundings("afterwards");
}

static void large_handler(void)
{
    install(SIGSEGV, map_page, 0);
    install(SIGUSR1, on_inner, SA_ONSTACK);
    in_both_threads(touch_new_page);
    in_both_threads(touch_new_page);
}

/* The alternate stack is for another signal, and too small for this handler. */
static void large_handler_beside_own_stack(void)
{
    install(SIGSEGV, map_page, 0);
    install(SIGUSR1, on_inner, SA_ONSTACK);
    set_own_stack();
    in_both_threads(touch_new_page);
}

static void on_large(int number, siginfo_t *info, void *context)
{
    use_much_stack();
    on_inner(number, info, context);
}

static void raise_and_suspend(void)
{
    sigset_t blocked;
    sigset_t during;
    raise(SIGUSR1);
    sigemptyset(&blocked);
    sigemptyset(&during);
    sigaddset(&blocked, SIGUSR1);
    sigaddset(&blocked, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    raise(SIGUSR1);
    sigsuspend(&during);
    pthread_sigmask(SIG_UNBLOCK, &blocked, NULL);
}

/* As Python has it: SA_ONSTACK, but no alternate stack. */
static void onstack_without_a_stack(void)
{
    install(SIGUSR1, on_large, SA_ONSTACK);
    in_both_threads(raise_and_suspend);
}

static void raise_three_at_once(void)
{
    sigset_t three;
    sigemptyset(&three);
    sigaddset(&three, SIGUSR1);
    sigaddset(&three, SIGUSR2);
    sigaddset(&three, SIGPROF);
    pthread_sigmask(SIG_BLOCK, &three, NULL);
    raise(SIGUSR1);
    raise(SIGUSR2);
    raise(SIGPROF);
    pthread_sigmask(SIG_UNBLOCK, &three, NULL);
}

/* The kernel stacks their records, each on the last, before any handler runs. */
static void signals_together(void)
{
    install(SIGUSR1, on_large, SA_ONSTACK);
    install(SIGUSR2, on_large, 0);
    install(SIGPROF, on_large, SA_ONSTACK);
    in_both_threads(raise_three_at_once);
    in_both_threads(raise_three_at_once);
}

static void on_timer(int number)
{
    (void)number;
    use_much_stack();
}

static void unprotect(int number, siginfo_t *info, void *context)
{
    (void)context;
    on_timer(number);
    mprotect(info->si_addr, PAGE, PROT_READ | PROT_WRITE);
}

/* As a garbage collector under a profiler: the timer meets the fault's handler at every step. */
static void faults_under_a_timer(void)
{
    const struct timeval step = {.tv_usec = 100};
    handler_need = 128 << 10;
    install(SIGSEGV, unprotect, 0);
    signal(SIGALRM, on_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){step, step}, NULL);
#pragma omp parallel num_threads(2)
    {
        char *own = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int i = 0; i < 10000; i++) {
            *(volatile char *)own = 1;
            mprotect(own, PAGE, PROT_NONE);
        }
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    puts("survived");
}

static void jump_out(int number, siginfo_t *info, void *context)
{
    on_inner(number, info, context);
    siglongjmp(recovery, 1);
}

static void recover_twice(void)
{
    for (volatile int i = 0; i < 2; i++)
        if (!sigsetjmp(recovery, 1))
            touch_new_page();
    show_surroundings("recovered");
}

static void jumps_out(void)
{
    install(SIGSEGV, jump_out, 0);
    in_both_threads(recover_twice);
    set_own_stack();
    recover_twice();
}

NOINLINE static int recurse(int depth)
{
    volatile char frame[200];
    frame[0] = (char)depth;
    return progress < 0 ? 0 : recurse(depth + 1) + frame[0];
}

static void jump_out_quietly(int number, siginfo_t *info, void *context)
{
    (void)info;
    (void)context;
    siglongjmp(recovery, number);
}

/* As R survives endless recursion. */
static void survives_overflow(void)
{
    set_own_stack();
    install(SIGSEGV, jump_out_quietly, SA_ONSTACK);
    if (!sigsetjmp(recovery, 1))
        progress = recurse(0);
    show_surroundings("survived");
}

static _Unwind_Reason_Code find_caller(struct _Unwind_Context *context, void *found)
{
    *(int *)found |= _Unwind_GetRegionStart(context) == (uintptr_t)touch_new_page;
    return _URC_NO_REASON;
}

static void unwind_and_map(int number, siginfo_t *info, void *context)
{
    int found = 0;
    _Unwind_Backtrace(find_caller, &found);
    printf("the backtrace reaches the fault: %d\n", found);
    map_page(number, info, context);
}

static void backtrace_from_handler(void)
{
    install(SIGSEGV, unwind_and_map, 0);
    signal(SIGUSR1, SIG_IGN);
    in_both_threads(touch_new_page);
}

static void resets_itself(void)
{
    install(SIGUSR1, on_inner, SA_ONSTACK | (int)SA_RESETHAND);
    install(SIGBUS, on_inner, (int)SA_RESETHAND);
    raise(SIGUSR1);
    raise(SIGBUS);
    show_action(SIGUSR1);
    show_action(SIGBUS);
    fflush(stdout);
    raise(SIGUSR1);
}

/* As Python's subprocess does before exec. */
static void vfork_resets_handlers(void)
{
    install(SIGUSR1, on_inner, SA_ONSTACK);
    if (vfork() == 0) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        install(SIGUSR1, map_page, SA_ONSTACK); /* NOLINT(clang-analyzer-unix.Vfork) */
        _exit(1);
    }
    raise(SIGUSR1);
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

static void threads_under_address_limit(void)
{
    enum { THREADS = 2000, STACK_SIZE = 64 << 10, LIMIT = 200000000 };
    pthread_attr_t attributes;
    pthread_t thread;
    int count = 0;
    setrlimit(RLIMIT_AS, &(struct rlimit){LIMIT, LIMIT});
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    while (count < THREADS && pthread_create(&thread, &attributes, rest, NULL) == 0)
        count++;
    printf("%d threads\n", count);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(inherited),
        SCENE(interfaces),
        SCENE(alternate_stacks),
        SCENE(large_handler),
        SCENE(large_handler_beside_own_stack),
        SCENE(onstack_without_a_stack),
        SCENE(signals_together),
        SCENE(faults_under_a_timer),
        SCENE(jumps_out),
        SCENE(survives_overflow),
        SCENE(backtrace_from_handler),
        SCENE(resets_itself),
        SCENE(vfork_resets_handlers),
        SCENE(threads_under_address_limit),
    };
    return PLAY(scenes, argc, argv);
}
