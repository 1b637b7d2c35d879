/* Preloaded into GDB.  Before release 14 it writes only the part of x86's extended state that it
   knows, which the kernel refuses on a CPU that has more, such as AMX.  Every call of a function in
   the program then fails.  This fills in the rest. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum { MAX_STATE_SIZE = 1 << 16 };

/* The programs that GDB starts must not have it. */
__attribute__((constructor)) static void leave_environment(void)
{
    if (strstr(program_invocation_short_name, "gdb"))
        unsetenv("LD_PRELOAD");
}

long ptrace(enum __ptrace_request request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    pid_t pid = va_arg(arguments, pid_t);
    void *set = va_arg(arguments, void *);
    struct iovec *part = va_arg(arguments, struct iovec *);
    va_end(arguments);

    __typeof__(&ptrace) real = dlsym(RTLD_NEXT, "ptrace");
    static char state[MAX_STATE_SIZE];
    struct iovec whole = {state, sizeof state};
    if (request != PTRACE_SETREGSET || set != (void *)NT_X86_XSTATE
        || real(PTRACE_GETREGSET, pid, set, &whole) != 0 || whole.iov_len <= part->iov_len)
        return real(request, pid, set, part);
    memcpy(state, part->iov_base, part->iov_len);
    return real(request, pid, set, &whole);
}
