/* Lets check-holders look at each instruction of a program, on x86-64.  The processor's trap flag
   raises SIGTRAP after every one.  Where the stack is a new one, the handler writes a byte to its
   standard output, and goes on when it has read one. */
#ifndef STEPPING_H
#define STEPPING_H

#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

static inline void ready(void)
{
    printf("READY %d\n", (int)getpid());
    fflush(stdout);
}

#ifdef __x86_64__

enum { TRAP_FLAG = 0x100, SEEN_SLOTS = 1 << 16, LOOKS_AT_EACH = 2 };

extern char __executable_start[], etext[]; /* NOLINT: the linker's names */
static volatile sig_atomic_t is_stepping;

/* Within a library, only the program's call matters, and the instruction at which it is looked at
   varies from one time to the next. */
static int is_worth_a_look(uintptr_t pc, uintptr_t sp)
{
    static unsigned char looks[SEEN_SLOTS];
    static unsigned steps_outside;
    if (pc < (uintptr_t)__executable_start || pc >= (uintptr_t)etext)
        return ++steps_outside % 401 == 0;
    unsigned char *count = &looks[(pc * 31 + sp / 16 * 7919) % SEEN_SLOTS];
    return *count < LOOKS_AT_EACH && ++*count;
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    registers[REG_EFL] =
        is_stepping ? registers[REG_EFL] | TRAP_FLAG : registers[REG_EFL] & ~(greg_t)TRAP_FLAG;
    char byte = '.';
    if (is_worth_a_look((uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP])
        && (write(STDOUT_FILENO, &byte, 1) != 1 || read(STDIN_FILENO, &byte, 1) != 1))
        _exit(1);
}

static inline void start_stepping(void)
{
    struct sigaction action;
    sigemptyset(&action.sa_mask);
    action.sa_sigaction = on_trap;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(SIGTRAP, &action, NULL);
    is_stepping = 1;
    raise(SIGTRAP);
}

#define STEP_THROUGH(call) (start_stepping(), (call), is_stepping = 0)
#else
#define STEP_THROUGH(call) abort()
#endif

#endif
