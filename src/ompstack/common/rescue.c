/* SPDX-License-Identifier: MIT */
#include "rescue.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "options.h"
#include "util/memory.h"
#include "util/numbers.h"

/* Holds ompstack's own id, so that no other takes it for its own, and then the state. */
#define RESCUE_VARIABLE "OMPSTACK_RUN_RESCUE"

enum { HANDLER_STACK_SIZE = 64 << 10, VARIABLE_SIZE = 128 };

static char **own_argv;
static char variable[VARIABLE_SIZE]; /* is part of the environment */

static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

static _Noreturn void start_again(void)
{
    /* An exec by another thread would end the main one, and the kernel would kill the program for
       its parent's death.  So the main thread is made to fault. */
    while (syscall(SYS_gettid) != getpid()) {
        syscall(SYS_tgkill, getpid(), getpid(), SIGILL);
        pause();
    }
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    execv("/proc/self/exe", own_argv);
    _exit(STATUS_NO_REPORT);
}

/* These signals cannot stay blocked like the rest, since a fault would then kill outright.  One
   that was sent from outside is put back, and blocked until the relay has read it. */
static void on_fault(int number, siginfo_t *info, void *context)
{
    if (info->si_code > 0 || info->si_pid == getpid())
        start_again();
    sigaddset(&((ucontext_t *)context)->uc_sigmask, number);
    syscall(SYS_rt_sigqueueinfo, getpid(), number, info);
}

void rescue_save(struct rescue_state state)
{
    snprintf(variable, sizeof variable, RESCUE_VARIABLE "=%d %d %" PRIu64 " %d %d", getpid(),
             state.program, state.deadline, state.status, state.owed_signal);
}

void rescue_prepare(char **argv, struct rescue_state state)
{
    static char stack[HANDLER_STACK_SIZE];
    own_argv = argv;
    rescue_save(state);
    putenv(variable);

    memory_on_exhaustion(start_again);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_fault,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaction(faults[i], &action, NULL);
    rescue_unblock_faults();
}

void rescue_unblock_faults(void)
{
    if (!own_argv) /* there is no second rescue */
        return;
    sigset_t unblocked;
    sigemptyset(&unblocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaddset(&unblocked, faults[i]);
    sigprocmask(SIG_UNBLOCK, &unblocked, NULL);
}

bool rescue_has_happened(struct rescue_state *state)
{
    const char *saved = getenv(RESCUE_VARIABLE);
    pid_t own;
    if (!saved
        || sscanf(saved, "%d %d %" SCNu64 " %d %d", &own, &state->program, &state->deadline,
                  &state->status, &state->owed_signal)
               != 5
        || own != getpid())
        return false;
    prctl(PR_SET_NAME, "ompstack"); /* and not "exe" */
    return true;
}

void rescue_take_over(struct relay *relay, const struct rescue_state *state, char **argv)
{
    relay->program = state->program;
    relay->has_exited = state->status >= 0;
    relay->wait_status = W_EXITCODE(MAX(state->status, 0), 0);
    witness_start(&relay->witness, state->program, -1, argv);
    if (state->owed_signal)
        relay_pass_on(relay, &(struct received){.signal = state->owed_signal});
}
