/* SPDX-License-Identifier: MIT */
#include "handlers.h"

#include <alloca.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "actions.h"
#include "freeze.h"
#include "openmp.h"
#include "parked.h"
#include "preload.h"
#include "stacks.h"
#include "watcher.h"

/* The red zone is what a function may use below the stack pointer. */
#if defined __x86_64__
#define STACK_POINTER(context) ((context)->uc_mcontext.gregs[REG_RSP])
enum { RED_ZONE = 128 };
#elif defined __i386__
#define STACK_POINTER(context) ((context)->uc_mcontext.gregs[REG_ESP])
enum { RED_ZONE = 0 };
#elif defined __aarch64__
#define STACK_POINTER(context) ((context)->uc_mcontext.sp)
enum { RED_ZONE = 0 };
#elif defined __powerpc64__
#define STACK_POINTER(context) ((context)->uc_mcontext.gp_regs[1])
enum { RED_ZONE = 512 };
#elif defined __s390x__
#define STACK_POINTER(context) ((context)->uc_mcontext.gregs[15])
enum { RED_ZONE = 0 };
#elif defined __riscv
#define STACK_POINTER(context) ((context)->uc_mcontext.__gregs[REG_SP])
enum { RED_ZONE = 0 };
#else
#error "ompstack run does not know this architecture; configure with --disable-tools"
#endif

enum {
    SMALLEST_PAGE = 4096,
    /* How far alloca's result may lie above the stack pointer: the room for outgoing arguments. */
    ALLOCA_SLACK = 512
};

/* ---- Dying ---- */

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

/* SIGTERM is worth a report only if it may have been sent to the whole job. */
static bool is_worth_reporting(const siginfo_t *info)
{
    return preload_is_active()
           && (info->si_signo != SIGTERM
               || (openmp_is_loaded() && info->si_pid != getppid() && info->si_pid != getpid()));
}

void handle_fatal(int number, siginfo_t *info, void *context)
{
    ucontext_t *interrupted = context;
    block_signals();
    if (is_worth_reporting(info) && freeze_process(interrupted)) {
        struct notice notice = {.kind = NOTICE_SIGNAL, .number = number};
        notice.has_fault_address = find_fault_address(info, interrupted, &notice.fault_address);
        watcher_tell(notice, interrupted);
    }

    /* It arrives once this handler has returned, so a core file shows the original state.  No other
       signal may come before it. */
    actions_restore_default(number);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info) != 0)
        raise(number);
    memset(&interrupted->uc_sigmask, ~0, KERNEL_MASK_SIZE);
    sigdelset(&interrupted->uc_sigmask, number);
}

/* ---- Running the program's handler ---- */

static bool is_within(const stack_t *stack, uintptr_t address)
{
    return address - (uintptr_t)stack->ss_sp < stack->ss_size;
}

/* The kernel is asked to write there, which fails without a signal, and grows the main stack. */
static bool is_writable(uintptr_t start, uintptr_t end)
{
    for (uintptr_t at = end - KERNEL_MASK_SIZE;;
         at = at - start > SMALLEST_PAGE ? at - SMALLEST_PAGE : start) {
        if (syscall(SYS_rt_sigpending, at, KERNEL_MASK_SIZE) != 0)
            return false;
        if (at == start)
            return true;
    }
}

/* The kernel's record of the signal stays on the alternate stack.  That stack is therefore turned
   off, or the next signal would overwrite the record; the return from the signal turns it on again.

   An alloca of the distance between the two stacks moves the stack pointer, on any architecture,
   and leaves unwind tables that lead from the handler back to the interrupted code.  They call
   this a signal frame, the only kind whose caller a debugger accepts at a lower address. */
__attribute__((noinline)) static void run_below(uintptr_t top, struct program_handler handler,
                                                siginfo_t *info, void *context,
                                                const sigset_t *mask)
{
    __asm__(".cfi_signal_frame");
    volatile uint64_t *volatile here = alloca(sizeof *here);
    here = alloca((uintptr_t)here - (top - ALLOCA_SLACK));
    *here = MOVED_HANDLER_MARK;
    syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL);
    restore_signals(mask);
    handler.function(info->si_signo, info, context);
    block_signals(); /* until the return from the signal */
    *here = 0;
}

/* Whether the kernel has changed to an alternate stack only because of this library. */
static bool is_on_wrong_stack(struct program_handler handler, const ucontext_t *context)
{
    const stack_t *stack = &context->uc_stack;
    return is_within(stack, (uintptr_t)context) && !is_within(stack, STACK_POINTER(context))
           && (stacks_is_spare(stack) || !(handler.flags & SA_ONSTACK));
}

__attribute__((noinline)) static void move_handler(struct program_handler handler, siginfo_t *info,
                                                   ucontext_t *context)
{
    sigset_t mask = block_signals();
    uintptr_t top = (uintptr_t)STACK_POINTER(context) - RED_ZONE;
    uintptr_t record_size =
        (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size - (uintptr_t)context;
    if (is_writable(top - record_size, top)) {
        run_below(top, handler, info, context, &mask);
        return;
    }
    /* The kernel would have found no room for its record, and ended the process. */
    if (info->si_signo != SIGSEGV)
        *info = (siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL};
    handle_fatal(SIGSEGV, info, context);
}

void handle_for_program(int number, siginfo_t *info, void *context)
{
    struct program_handler handler = actions_deliver(number);
    if (is_on_wrong_stack(handler, context))
        move_handler(handler, info, context);
    else
        handler.function(number, info, context);
}
