/* SPDX-License-Identifier: MIT */
#include "rescue.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ompstack/common/options.h"
#include "util/memory.h"
#include "util/numbers.h"
#include "util/text.h"

/* Holds ompstack's own id, so that no other takes it for its own; the program's; the deadline. */
#define RESCUE_VARIABLE "OMPSTACK_RUN_RESCUE"

enum { HANDLER_STACK_SIZE = 64 << 10 };

static char **own_argv;
static pid_t program_pid;

static _Noreturn void start_again(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    execv("/proc/self/exe", own_argv);
    _exit(STATUS_NO_REPORT);
}

/* These signals cannot be blocked to be read later, since a fault would then kill outright. */
static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (info->si_code > 0 || info->si_pid == getpid())
        start_again();
    kill(program_pid, number);
}

void rescue_prepare(char **argv, pid_t program, uint64_t deadline)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    static char stack[HANDLER_STACK_SIZE];
    own_argv = argv;
    program_pid = program;
    char *state = text_format("%d %d %" PRIu64, getpid(), program, deadline);
    setenv(RESCUE_VARIABLE, state, 1);
    free(state);

    memory_on_exhaustion(start_again);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_fault,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigset_t unblocked;
    sigemptyset(&unblocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        sigaction(faults[i], &action, NULL);
        sigaddset(&unblocked, faults[i]);
    }
    sigprocmask(SIG_UNBLOCK, &unblocked, NULL);
}

bool rescue_has_happened(pid_t *program, uint64_t *deadline)
{
    const char *state = getenv(RESCUE_VARIABLE);
    pid_t own;
    return state && sscanf(state, "%d %d %" SCNu64, &own, program, deadline) == 3
           && own == getpid();
}
