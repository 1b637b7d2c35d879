/* SPDX-License-Identifier: MIT */
#include "handlers.h"

#include <alloca.h>
#include <stddef.h>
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
    RECORD_ALIGNMENT = 64, /* the most by which the kernel rounds a signal's record down */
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
                                                int number, siginfo_t *info, void *context,
                                                const sigset_t *mask)
{
    __asm__(".cfi_signal_frame");
    volatile uint64_t *volatile here = alloca(sizeof *here);
    here = alloca((uintptr_t)here - (top - ALLOCA_SLACK));
    *here = MOVED_HANDLER_MARK;
    syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL);
    restore_signals(mask);
    handler.function(number, info, context);
    block_signals(); /* until the return from the signal */
    *here = 0;
}

/* A signal that comes before the last one's handler has been moved interrupts that handler, on the
   spare stack.  The record of the first signal is then at the top.  The search for it starts at the
   size of this one's record from there, since remains of old records lie further down. */
static const ucontext_t *first_context(const ucontext_t *context)
{
    const stack_t *spare = &context->uc_stack;
    uintptr_t depth = STACK_POINTER(context) - (uintptr_t)context + RECORD_ALIGNMENT;
    uintptr_t start = (uintptr_t)spare->ss_sp + spare->ss_size - depth;
    for (uintptr_t at = start - start % sizeof(long);
         is_within(spare, at + offsetof(ucontext_t, uc_stack) + sizeof *spare);
         at += sizeof(long)) {
        const ucontext_t *found = (const void *)at;
        if (found->uc_stack.ss_sp == spare->ss_sp && stacks_is_spare(&found->uc_stack)
            && found->uc_stack.ss_flags == 0 && !is_within(spare, STACK_POINTER(found)))
            return found;
    }
    return NULL;
}

/* The stack pointer below which the handler would have run, if the kernel has put it on an
   alternate stack only because of this library.  Otherwise 0. */
static uintptr_t find_proper_stack(struct program_handler handler, int number,
                                   const ucontext_t *context)
{
    const stack_t *stack = &context->uc_stack;
    if (!is_within(stack, (uintptr_t)context))
        return 0;
    if (!is_within(stack, STACK_POINTER(context))) {
        bool was_flag_added = number == SIGSEGV && !(handler.flags & SA_ONSTACK);
        return stacks_is_spare(stack) || was_flag_added ? STACK_POINTER(context) : 0;
    }
    const ucontext_t *first = stacks_is_spare(stack) ? first_context(context) : NULL;
    return first ? STACK_POINTER(first) : 0;
}

__attribute__((noinline)) static void move_handler(uintptr_t top, struct program_handler handler,
                                                   int number, siginfo_t *info, ucontext_t *context)
{
    sigset_t mask = block_signals();
    uintptr_t record_size =
        (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size - (uintptr_t)context;
    if (is_writable(top - record_size, top)) {
        run_below(top, handler, number, info, context, &mask);
        return;
    }
    /* The kernel would have found no room for its record, and ended the process. */
    if (number != SIGSEGV)
        *info = (siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL};
    handle_fatal(SIGSEGV, info, context);
}

void handle_for_program(int number, siginfo_t *info, void *context)
{
    struct program_handler handler = actions_deliver(number);
    uintptr_t stack_pointer = find_proper_stack(handler, number, context);
    if (stack_pointer)
        move_handler(stack_pointer - RED_ZONE, handler, number, info, context);
    else
        handler.function(number, info, context);
}
