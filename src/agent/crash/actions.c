/* SPDX-License-Identifier: MIT */
#include "actions.h"

#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "handlers.h"
#include "openmp.h"
#include "preload.h"
#include "stacks.h"
#include "watcher.h"

/* Bit N - 1: the handler of signal N only stands in for the default.  ompstack reads this, since
   the kernel's list of handled signals would make it think that the program could be woken. */
EXPORT uint64_t gompd_run_stand_ins;

/* The flags that this library may add. */
enum { ADDED_FLAGS = SA_SIGINFO | SA_ONSTACK };

/* What the kernel's action no longer says.  An entry is valid while that action is one of ours. */
static struct {
    struct program_handler handler; /* for handle_for_program */
    int default_flags;              /* for handle_fatal */
    bool is_inherited;              /* nobody has set the default: it has no restorer either */
} program[NSIG];

static bool has_own_alternate_stack; /* in any thread, at any time */

static bool needs_stand_in(int number)
{
    /* The first process of a namespace is immune to signals that it does not handle. */
    return (notice_is_crash(number) || (number == SIGTERM && watcher_wants_sigterm()))
           && getpid() != 1;
}

static bool is_ours(const struct sigaction *action)
{
    return action->sa_sigaction == handle_fatal || action->sa_sigaction == handle_for_program;
}

/* Changes the program's `action` into the kernel's, and says whether they differ. */
static bool translate(int number, struct sigaction *action)
{
    uint64_t bit = UINT64_C(1) << (number - 1);
    if (action->sa_handler == SIG_DFL && needs_stand_in(number)) {
        program[number].default_flags = action->sa_flags;
        program[number].is_inherited = false;
        __atomic_or_fetch(&gompd_run_stand_ins, bit, __ATOMIC_RELAXED);
        action->sa_sigaction = handle_fatal;
        /* An alternate stack may be the program's, and too small: only an overflow needs one. */
        action->sa_flags = (action->sa_flags & ~(int)(SA_RESETHAND | SA_ONSTACK)) | SA_SIGINFO
                           | SA_RESTART | (number == SIGSEGV || number == SIGBUS ? SA_ONSTACK : 0);
        return true;
    }
    if (is_ours(action))
        return false;
    __atomic_and_fetch(&gompd_run_stand_ins, ~bit, __ATOMIC_RELAXED);
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN)
        return false;
    /* Without the spare stack, an overflow would end the process before any handler ran; but the
       program's own alternate stack must not be borrowed.  A handler that resets itself would leave
       the real default behind.  And any handler starts on the spare stack if its signal comes
       together with one that has SA_ONSTACK. */
    bool sees_overflow = number == SIGSEGV && !has_own_alternate_stack;
    bool resets = notice_is_crash(number) && action->sa_flags & SA_RESETHAND;
    bool may_start_on_spare = action->sa_flags & SA_ONSTACK || openmp_is_loaded();
    if (!sees_overflow && !resets && !may_start_on_spare)
        return false;
    program[number].handler = (struct program_handler){action->sa_sigaction, action->sa_flags};
    action->sa_sigaction = handle_for_program;
    action->sa_flags |= sees_overflow ? ADDED_FLAGS : SA_SIGINFO;
    return true;
}

static int with_flags(int flags, int which, int source)
{
    return (flags & ~which) | (source & which);
}

/* Changes the kernel's `action` into the program's. */
static void translate_back(int number, struct sigaction *action)
{
    if (action->sa_sigaction == handle_for_program) {
        action->sa_sigaction = program[number].handler.function;
        action->sa_flags = with_flags(action->sa_flags, ADDED_FLAGS, program[number].handler.flags);
    } else if (action->sa_sigaction == handle_fatal) {
        int which =
            program[number].is_inherited ? ~0 : ADDED_FLAGS | SA_RESTART | (int)SA_RESETHAND;
        action->sa_handler = SIG_DFL;
        action->sa_flags = with_flags(action->sa_flags, which, program[number].default_flags);
        if (program[number].is_inherited)
            action->sa_restorer = NULL;
    }
}

/* Catches up with an action that the C library has set. */
static void adopt(int number)
{
    struct sigaction action;
    if (overridden()->sigaction(number, NULL, &action) != 0 || !translate(number, &action))
        return;
    program[number].is_inherited = !action.sa_restorer;
    overridden()->sigaction(number, &action, NULL);
}

void actions_start(void)
{
    for (int number = 1; number < NSIG; number++)
        adopt(number);
}

static bool is_signal(int number)
{
    return number > 0 && number < NSIG;
}

EXPORT int sigaction(int sig, const struct sigaction *restrict act, struct sigaction *restrict oact)
{
    if (!is_signal(sig))
        return overridden()->sigaction(sig, act, oact);
    /* The old action first, while the table still describes it. */
    struct sigaction old;
    if (overridden()->sigaction(sig, NULL, &old) != 0)
        return -1;
    translate_back(sig, &old);
    if (act) {
        struct sigaction action = *act;
        if (preload_is_active())
            translate(sig, &action);
        if (overridden()->sigaction(sig, &action, NULL) != 0)
            return -1;
    }
    if (oact)
        *oact = old;
    return 0;
}

/* For when translate would now decide otherwise. */
static void translate_again(int number)
{
    struct sigaction action;
    if (overridden()->sigaction(number, NULL, &action) != 0 || !is_ours(&action))
        return;
    translate_back(number, &action);
    sigaction(number, &action, NULL);
}

void actions_after_fork(void)
{
    if (!(gompd_run_stand_ins >> (SIGTERM - 1) & 1) || needs_stand_in(SIGTERM))
        return;
    bool was_inherited = program[SIGTERM].is_inherited;
    translate_again(SIGTERM);
    /* The C library would add its restorer.  All zeroes is the default on every architecture. */
    if (was_inherited)
        syscall(SYS_rt_sigaction, SIGTERM, &(struct sigaction){0}, NULL, KERNEL_MASK_SIZE);
}

EXPORT int sigaltstack(const stack_t *restrict ss, stack_t *restrict oss)
{
    bool is_set = ss && !(ss->ss_flags & SS_DISABLE);
    if (overridden()->sigaltstack(ss, oss) != 0)
        return -1;
    if (oss && stacks_is_spare(oss))
        *oss = (stack_t){.ss_flags = SS_DISABLE};
    if (is_set && !has_own_alternate_stack && preload_is_active()) {
        has_own_alternate_stack = true;
        if (!(program[SIGSEGV].handler.flags & SA_ONSTACK) && program[SIGSEGV].handler.function)
            translate_again(SIGSEGV);
    }
    return 0;
}

struct program_handler actions_deliver(int number)
{
    struct program_handler handler = program[number].handler;
    struct sigaction action;
    /* The kernel has put the default back, and left our flags on it. */
    if (handler.flags & SA_RESETHAND && overridden()->sigaction(number, NULL, &action) == 0
        && action.sa_handler == SIG_DFL) {
        action.sa_flags = with_flags(action.sa_flags, ADDED_FLAGS, handler.flags);
        sigaction(number, &action, NULL);
    }
    return handler;
}

void actions_restore_default(int number)
{
    overridden()->sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

/* ---- The older interfaces, which do not go through sigaction ---- */

static sighandler_t finish_setting(int number, sighandler_t old)
{
    if (old == SIG_ERR)
        return old;
    struct sigaction action = {.sa_handler = old};
    translate_back(number, &action);
    if (preload_is_active())
        adopt(number);
    return action.sa_handler;
}

EXPORT sighandler_t signal(int sig, sighandler_t handler)
{
    return finish_setting(sig, overridden()->signal(sig, handler));
}

/* What `signal` is in a program compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int sig, sighandler_t handler)
{
    return finish_setting(sig, overridden()->sysv_signal(sig, handler));
}

EXPORT sighandler_t sigset(int sig, sighandler_t disp)
{
    return finish_setting(sig, overridden()->sigset(sig, disp));
}

#define SAME_AS(function) __attribute__((alias(#function), nothrow, leaf))

EXPORT sighandler_t bsd_signal(int sig, sighandler_t handler) SAME_AS(signal);
EXPORT sighandler_t ssignal(int sig, sighandler_t handler) SAME_AS(signal);
EXPORT sighandler_t sysv_signal(int sig, sighandler_t handler) SAME_AS(__sysv_signal);
