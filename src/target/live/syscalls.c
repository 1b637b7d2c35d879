/* SPDX-License-Identifier: MIT */
#include "syscalls.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/major.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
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

/* ---- Transfers ----
   One that a stop has cut short cannot be continued.  Its tracer would have to add up the parts,
   and if ompstack were killed before that, the program would send data twice. */

static bool read_status(const struct live *live, const struct thread *thread, struct stat *status)
{
    char *path = text_format("/proc/%d/task/%d/fd/%d", live->pid, (int)thread->lwp,
                             (int)argument(live, thread, 0));
    bool is_read = stat(path, status) == 0;
    free(path);
    return is_read;
}

static bool is_nonblocking(const struct live *live, const struct thread *thread)
{
    char *name = text_format("fdinfo/%d", (int)argument(live, thread, 0));
    char *info = proc_read(live->pid, (pid_t)thread->lwp, name, NULL);
    const char *flags = info ? strstr(info, "flags:") : NULL;
    bool is_set = flags && strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK;
    free(info);
    free(name);
    return is_set;
}

/* Only a fatal signal interrupts the writing of a file, and a program that has asked not to wait
   expects a part. */
static bool is_blocking_stream(const struct live *live, const struct thread *thread)
{
    struct stat status;
    return read_status(live, thread, &status) && !S_ISREG(status.st_mode)
           && !is_nonblocking(live, thread);
}

/* Such as /dev/urandom and /dev/zero, which fill any buffer. */
static bool is_memory_device(const struct live *live, const struct thread *thread)
{
    struct stat status;
    return read_status(live, thread, &status) && S_ISCHR(status.st_mode)
           && major(status.st_rdev) == MEM_MAJOR;
}

/* The size of one whose parts are listed in memory. */
#define UNKNOWN_SIZE UINT64_MAX

/* How much its call has been asked to move, if it might stop at a part of that; else 0. */
static uint64_t size_at_risk(const struct live *live, const struct thread *thread)
{
    enum { WHOLE_RANDOM_SIZE = 256 /* as getrandom(2) promises */ };
    uint64_t second = argument(live, thread, 1);
    uint64_t third = argument(live, thread, 2);
    uint64_t fourth = argument(live, thread, 3);
    switch (call_of(live, thread)) {
    case SYS_write:
        return third > PIPE_BUF && is_blocking_stream(live, thread) ? third : 0;
    case SYS_sendto:
        return third > PIPE_BUF && !(fourth & MSG_DONTWAIT) && is_blocking_stream(live, thread)
                   ? third
                   : 0;
    case SYS_writev:
        return is_blocking_stream(live, thread) ? UNKNOWN_SIZE : 0;
    case SYS_sendmsg:
        return !(third & MSG_DONTWAIT) && is_blocking_stream(live, thread) ? UNKNOWN_SIZE : 0;
    case SYS_sendfile:
        return is_blocking_stream(live, thread) ? fourth : 0;
    case SYS_recvfrom:
        return fourth & MSG_WAITALL ? third : 0;
    case SYS_recvmsg:
        return third & MSG_WAITALL ? UNKNOWN_SIZE : 0;
    case SYS_read:
        return third > PIPE_BUF && is_memory_device(live, thread) ? third : 0;
    case SYS_getrandom:
        return second > WHOLE_RANDOM_SIZE ? second : 0;
    default:
        return 0;
    }
}

bool syscalls_may_be_cut_short(const struct live *live, const struct thread *thread)
{
    return size_at_risk(live, thread) > 0;
}

/* Other architectures have lost the call's first argument by now. */
bool syscalls_seem_cut_short(const struct live *live, const struct thread *thread)
{
    enum { RESULT = 0 };
    int64_t moved = (int64_t)thread->registers.general.value[RESULT];
    if (live->target.arch->machine != EM_X86_64 || moved <= 0)
        return false;
    uint64_t size = size_at_risk(live, thread);
    return size == UNKNOWN_SIZE ? moved >= PIPE_BUF : (uint64_t)moved < size;
}

/* ---- Other calls ---- */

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
