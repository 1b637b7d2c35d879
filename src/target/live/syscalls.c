/* SPDX-License-Identifier: MIT */
#include "syscalls.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "util/text.h"

/* Only those of ompstack's own architecture have names. */
static int64_t call_of(const struct live *live, const struct thread *thread)
{
    return live->target.arch->word_size == sizeof(long) ? thread->registers.general.syscall
                                                        : GOMPD_UNKNOWN;
}

static uint64_t argument(const struct live *live, const struct thread *thread, size_t index)
{
    return thread->registers.general.value[live->target.arch->syscall_arguments[index]];
}

bool syscalls_sleep_through_stop(const struct live *live, const struct thread *thread)
{
    switch (call_of(live, thread)) {
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_restart_syscall:
        return true;
    default:
        return false;
    }
}

/* Only a fatal signal interrupts the writing of a file. */
static bool is_stream(const struct live *live, const struct thread *thread, uint64_t descriptor)
{
    char *path =
        text_format("/proc/%d/task/%d/fd/%d", live->pid, (int)thread->lwp, (int)descriptor);
    struct stat status;
    bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    free(path);
    return !is_file;
}

bool syscalls_may_be_cut_short(const struct live *live, const struct thread *thread)
{
    switch (call_of(live, thread)) {
    case SYS_write:
    case SYS_sendto:
        return argument(live, thread, 2) > PIPE_BUF
               && is_stream(live, thread, argument(live, thread, 0));
    case SYS_writev:
    case SYS_sendmsg:
    case SYS_sendfile:
        return is_stream(live, thread, argument(live, thread, 0));
    case SYS_recvfrom:
        return argument(live, thread, 3) & MSG_WAITALL;
    case SYS_recvmsg:
        return argument(live, thread, 2) & MSG_WAITALL;
    default:
        return false;
    }
}

/* A stop makes epoll_wait and a few other calls fail with EINTR.  The code that replaces it has the
   kernel make the call again, unless a handler runs.  A failed close has closed its descriptor.
   Other architectures have lost the call's first argument by now. */
void syscalls_undo_interruption(const struct target *target, const struct thread *thread)
{
#ifdef __x86_64__
    enum { RESULT = 0, I386_CLOSE = 6, ERESTARTNOHAND = 514 };
    const gompd_registers_t *registers = &thread->registers.general;
    bool is_i386 = target->arch->word_size == 4;
    uint64_t interrupted = is_i386 ? (uint32_t)-EINTR : (uint64_t)-EINTR;
    if (registers->syscall >= 0 && registers->syscall != (is_i386 ? I386_CLOSE : SYS_close)
        && registers->value[RESULT] == interrupted)
        ptrace(PTRACE_POKEUSER, (pid_t)thread->lwp, (void *)offsetof(struct user, regs.rax),
               (void *)-(intptr_t)ERESTARTNOHAND);
#else
    (void)target;
    (void)thread;
#endif
}

/* A thread that has been woken stops on its way out of the kernel, perhaps only once it has a CPU.
   It has waited until now, which shows if the call's result is left out, as /proc does. */
static void hide_end_of_wait(const struct arch *arch, gompd_registers_t *registers)
{
    enum { RESULT = 0, X86_64_FUTEX = 202 };
    int command = (int)registers->value[arch->syscall_arguments[1]] & FUTEX_CMD_MASK;
    if (arch->machine == EM_X86_64 && registers->syscall == X86_64_FUTEX
        && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET))
        registers->known &= ~BIT(RESULT);
}

/* A thread that starts another often loses its CPU to it, just where glibc has no unwind table.
   All that is left for it to do there is to return. */
static void leave_clone(struct target *target, gompd_registers_t *registers)
{
    enum { RESULT = 0, X86_64_CLONE = 56, X86_64_CLONE3 = 435, JUMP_DISTANCE = 4 };
    /* test %rax,%rax; jl error; je child; ret */
    static const uint8_t ending[] = {0x48, 0x85, 0xc0, 0x7c, 0, 0x74, 0x01, 0xc3};
    uint8_t code[sizeof ending];
    struct reader memory = target_memory(target);
    if (target->arch->machine != EM_X86_64
        || (registers->syscall != X86_64_CLONE && registers->syscall != X86_64_CLONE3)
        || !registers->value[RESULT] || !reader_get(&memory, registers->pc, sizeof code, code))
        return;
    code[JUMP_DISTANCE] = 0;
    uint64_t *sp = &registers->value[target->arch->sp];
    if (memcmp(code, ending, sizeof code) == 0 && target_read_word(target, *sp, &registers->pc))
        *sp += sizeof *sp;
}

void syscalls_tidy_registers(struct target *target, gompd_registers_t *registers)
{
    hide_end_of_wait(target->arch, registers);
    leave_clone(target, registers);
}
