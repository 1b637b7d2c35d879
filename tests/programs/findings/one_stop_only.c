/* Preloaded into ompstack: no thread can be seized a second time, as when a debugger attaches
   between two looks. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/ptrace.h>
#include <sys/types.h>

long ptrace(enum __ptrace_request request, ...)
{
    static pid_t first;
    static int refusing;
    va_list arguments;
    va_start(arguments, request);
    pid_t lwp = va_arg(arguments, pid_t);
    void *address = va_arg(arguments, void *);
    void *data = va_arg(arguments, void *);
    va_end(arguments);
    if (request == PTRACE_SEIZE) {
        refusing |= lwp == first;
        first = first ? first : lwp;
    }
    if (request == PTRACE_SEIZE && refusing) {
        errno = EPERM;
        return -1;
    }
    long (*real)(enum __ptrace_request, ...) = dlsym(RTLD_NEXT, "ptrace");
    return real(request, lwp, address, data);
}
