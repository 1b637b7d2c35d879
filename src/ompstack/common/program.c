/* SPDX-License-Identifier: MIT */
#include "program.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "complain.h"
#include "descriptors.h"

static _Noreturn void execute(char **argv)
{
    execvp(argv[0], argv);
    int error = errno;
    bool is_here = !strchr(argv[0], '/') && access(argv[0], X_OK) == 0;
    complain("cannot run %s: %s.%s", argv[0], strerror(error),
             error == ENOENT && is_here ? " It is not in PATH: put ./ before its name." : "");
    _exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE);
}

/* It waits for `gate` to close, so that the witness sees all that it does. */
static _Noreturn void become_program(const struct program *program, const struct relay *relay,
                                     pid_t parent, const int gate[2])
{
    if (program->prepare)
        program->prepare(program->context);
    if (program->dies_with_ompstack)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(gate[1]);
    descriptors_await(&gate[0], 1, NEVER);
    if (program->dies_with_ompstack && getppid() != parent)
        raise(SIGKILL);
    sigaction(SIGCHLD, &relay->old_child_action, NULL);
    sigprocmask(SIG_SETMASK, &relay->old_mask, NULL);
    execute(program->argv);
}

bool program_start(const struct program *program, struct relay *relay, struct failure *failure)
{
    pid_t parent = getpid();
    int gate[2] = {-1, -1};
    relay->program = pipe2(gate, O_CLOEXEC) == 0 ? fork() : -1;
    if (relay->program == 0)
        become_program(program, relay, parent, gate);
    if (relay->program > 0)
        witness_start(&relay->witness, relay->program, program->notices, program->argv);
    else
        failure_set(failure, FAILURE_OTHER, "cannot start a process: %s. Raise ulimit -u or -n.",
                    strerror(errno));
    close(gate[0]);
    close(gate[1]);
    return relay->program > 0;
}

int program_shell_status(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
                                  : STATUS_SIGNAL + WTERMSIG(wait_status);
}
