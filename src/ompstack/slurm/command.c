/* SPDX-License-Identifier: MIT */
#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

enum { READ_SIZE = 64 << 10, COMPLAINT_SIZE = 1024, STATUS_NOT_STARTED = 127 };

#define GRACE NS_PER_SECOND
#define REAPING_INTERVAL (5 * NS_PER_MS)

/* Writes errno to `exec_error` if it fails. */
static _Noreturn void execute(const char *const *argv, int output, int errors, int exec_error)
{
    /* srun takes its step with it on SIGTERM, and would leave it to run on SIGKILL. */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (dup2(output, STDOUT_FILENO) >= 0 && dup2(errors, STDERR_FILENO) >= 0
        && dup2(nothing, STDIN_FILENO) >= 0)
        execvp(argv[0], (char *const *)argv);
    int error = errno;
    _exit(write(exec_error, &error, sizeof error) > 0 ? STATUS_NOT_STARTED : EXIT_FAILURE);
}

bool child_start(struct child *child, const char *const *argv, struct failure *failure)
{
    signal(SIGCHLD, SIG_DFL); /* if it was ignored, there would be no status */
    int output[2] = {-1, -1};
    int exec_error[2] = {-1, -1};
    int errors = memfd_create("errors", MFD_CLOEXEC);
    bool is_ready =
        errors >= 0 && pipe2(output, O_CLOEXEC) == 0 && pipe2(exec_error, O_CLOEXEC) == 0;
    pid_t pid = is_ready ? fork() : -1;
    if (pid == 0)
        execute(argv, output[1], errors, exec_error[1]);
    int error = pid < 0 ? errno : 0;
    close(output[1]);
    close(exec_error[1]);
    if (pid > 0 && read(exec_error[0], &error, sizeof error) > 0)
        waitpid(pid, NULL, 0);
    close(exec_error[0]);
    *child = (struct child){.pid = error ? 0 : pid, .output = output[0], .errors = errors};
    if (error == ENOENT)
        return failure_set(failure, FAILURE_OTHER,
                           "cannot find Slurm's %s. Run ompstack on a login node, with Slurm's "
                           "commands in PATH.",
                           argv[0]);
    return !error
           || failure_set(failure, FAILURE_OTHER, "cannot run %s: %s.", argv[0], strerror(error));
}

static void read_some(struct child *child)
{
    VECTOR_RESERVE(child->text, READ_SIZE);
    ssize_t size = read(child->output, child->text.items + child->text.count, READ_SIZE);
    if (size > 0) {
        child->text.count += (size_t)size;
    } else if (size == 0 || errno != EINTR) {
        close(child->output);
        child->output = -1;
    }
}

bool children_read(struct child *children, size_t count, uint64_t deadline)
{
    struct pollfd *sources = allocate(count, sizeof *sources);
    bool is_any_open = false;
    for (size_t i = 0; i < count; i++) {
        sources[i] = (struct pollfd){.fd = children[i].output, .events = POLLIN};
        is_any_open |= children[i].output >= 0;
    }
    uint64_t now = clock_ns();
    bool goes_on = is_any_open && now < deadline;
    if (goes_on && poll(sources, count, (int)MIN((deadline - now) / NS_PER_MS + 1, INT_MAX)) > 0)
        for (size_t i = 0; i < count; i++)
            if (sources[i].revents)
                read_some(&children[i]);
    free(sources);
    return goes_on;
}

static bool reap(struct child *child, uint64_t deadline)
{
    int status = -1;
    while (child->pid && waitpid(child->pid, &status, WNOHANG) == 0) {
        if (clock_ns() >= deadline)
            kill(child->pid, SIGKILL);
        sleep_ns(REAPING_INTERVAL);
    }
    child->pid = 0;
    return status == 0;
}

bool children_end(struct child *children, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (children[i].pid && children[i].output >= 0)
            kill(children[i].pid, SIGTERM);
    uint64_t deadline = clock_ns() + GRACE;
    bool have_succeeded = true;
    for (size_t i = 0; i < count; i++)
        have_succeeded &= reap(&children[i], deadline);
    return have_succeeded;
}

char *child_complaint(const struct child *child)
{
    char text[COMPLAINT_SIZE] = "";
    read_at(child->errors, 0, sizeof text - 1, text);
    const char *line = strstr(text, "error");
    while (line && line > text && line[-1] != '\n')
        line--;
    line = line ? line : text;
    size_t length = strcspn(line, "\n");
    while (length && strchr(". ", line[length - 1]))
        length--;
    return text_format("%.*s", (int)length, line);
}

void child_free(struct child *child)
{
    close(child->output);
    close(child->errors);
    free(child->text.items);
}

char *command_output(const char *const *argv, uint64_t deadline, struct failure *failure)
{
    struct child child;
    char *output = NULL;
    if (child_start(&child, argv, failure)) {
        while (children_read(&child, 1, deadline)) {
        }
        bool is_late = child.output >= 0;
        bool has_succeeded = children_end(&child, 1);
        char *complaint = child_complaint(&child);
        if (is_late)
            failure_set(failure, FAILURE_OTHER,
                        "%s did not answer in time. Check Slurm with `scontrol ping`, or raise "
                        "--timeout.",
                        argv[0]);
        else if (!has_succeeded)
            failure_set(failure, FAILURE_OTHER, "%s has failed%s%s.", argv[0],
                        complaint[0] ? ": " : "", complaint);
        else
            output = text_format("%.*s", (int)child.text.count, child.text.items);
        free(complaint);
    }
    child_free(&child);
    return output;
}
