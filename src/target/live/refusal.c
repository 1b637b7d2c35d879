#include "refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "proc.h"
#include "util/file.h"

enum { SCOPE_DESCENDANTS = 1, SCOPE_ADMINISTRATOR = 2, SCOPE_NOBODY = 3 };

#define CONTAINER_REMEDY "in a container, add the SYS_PTRACE capability (--cap-add SYS_PTRACE)."

static int ptrace_scope(void)
{
    char digit = '0';
    int fd = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        read_at(fd, 0, 1, &digit);
        close(fd);
    }
    return digit - '0';
}

bool refusal_ended(pid_t pid, struct failure *failure)
{
    return failure_set(failure, FAILURE_GONE,
                       "process %d has ended. If it left a core file, give ompstack that.", pid);
}

static bool explain_tracer(pid_t pid, pid_t tracer, struct failure *failure)
{
    struct proc_stat stat = {.name = "a debugger"};
    proc_read_stat(tracer, tracer, &stat);
    return failure_set(failure, FAILURE_OTHER,
                       "process %d is already being traced, by %s (%d). Detach that first, use "
                       "--no-stop, or in GDB use gompd's omp commands.",
                       pid, stat.name, tracer);
}

static bool explain_permission(pid_t pid, uid_t owner, struct failure *failure)
{
    int scope = ptrace_scope();
    if (scope >= SCOPE_NOBODY)
        return failure_set(
            failure, FAILURE_OTHER,
            "no permission to read process %d: kernel.yama.ptrace_scope is %d, which "
            "forbids that until a reboot. Have the program dump core, and give "
            "ompstack the core file.",
            pid, scope);
    if (scope >= SCOPE_DESCENDANTS && owner == geteuid())
        return failure_set(failure, FAILURE_OTHER,
                           "no permission to read process %d: kernel.yama.ptrace_scope is %d. Use "
                           "sudo, %sor set sysctl kernel.yama.ptrace_scope=0; " CONTAINER_REMEDY,
                           pid, scope,
                           scope < SCOPE_ADMINISTRATOR
                               ? "start the program with 'ompstack run' or 'ompstack profile --', "
                               : "");
    return failure_set(failure, FAILURE_OTHER,
                       "no permission to read process %d, which %s. Use sudo, or run as its user "
                       "with sysctl kernel.yama.ptrace_scope at 0; " CONTAINER_REMEDY,
                       pid,
                       owner == geteuid() ? "is privileged, not dumpable or shielded by a sandbox"
                                          : "belongs to another user");
}

bool refusal_explain(pid_t pid, pid_t lwp, int error, struct failure *failure)
{
    struct proc_status status;
    if (error == ESRCH || error == ENOENT || !proc_read_status(pid, lwp, &status))
        return refusal_ended(pid, failure);
    if (error == EPERM && status.tracer)
        return explain_tracer(pid, status.tracer, failure);
    if (error == EPERM || error == EACCES)
        return explain_permission(pid, status.user, failure);
    return failure_set(failure, FAILURE_OTHER,
                       "cannot read process %d: %s. Take a core file with gcore, and give "
                       "ompstack that.",
                       pid, strerror(error));
}

bool refusal_check_untraced(pid_t pid, struct failure *failure)
{
    struct proc_status status;
    return !proc_read_status(pid, pid, &status) || !status.tracer
           || explain_tracer(pid, status.tracer, failure);
}

bool refusal_check_alive(pid_t pid, struct failure *failure)
{
    struct proc_stat stat;
    return (proc_read_stat(pid, pid, &stat)
            && (!proc_has_ended(&stat) || proc_count_threads(pid) > 1))
           || refusal_ended(pid, failure);
}
