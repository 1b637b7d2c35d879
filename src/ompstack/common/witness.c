/* SPDX-License-Identifier: MIT */
#include "witness.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "descriptors.h"
#include "threads.h"
#include "util/clock.h"

#define WAKING_INTERVAL (50 * NS_PER_MS)
/* Only a witness that somebody has stopped takes this long. */
#define ANSWER_TIME (2 * NS_PER_SECOND)

enum request_kind { REQUEST_SIGNAL, REQUEST_WAKING, REQUEST_REST };

struct request {
    enum request_kind kind;
    uint32_t id;
    int signal;
    pid_t sender;
    uint64_t deadline;
};

struct answer {
    uint32_t id;
    bool has_seen;
};

/* ---- In the witness ---- */

static bool await_signal(const struct request *request)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, request->signal);
    for (;;) {
        struct timespec left = time_until(request->deadline);
        siginfo_t info;
        int taken = sigtimedwait(&wanted, &info, &left);
        if (taken > 0 && info.si_pid == request->sender)
            return true;
        if (taken < 0 && errno != EINTR)
            return false;
    }
}

/* Again and again, since ompstack may not have stopped yet. */
static void wake_when_due(int channel, pid_t program, int notices, uint64_t deadline)
{
    while (!descriptors_await(&channel, 1, clock_ns() + WAKING_INTERVAL))
        if (clock_ns() >= deadline || !threads_are_stopped(program)
            || descriptors_await(&notices, 1, 0))
            kill(getppid(), SIGCONT);
}

/* What looks for ompstack by its name, its arguments or its file must not find the witness too: a
   signal to both would be taken for one that the program has had. */
static void change_name(char **argv)
{
    static const char name[] = "signal-witness";
    char *last = program_invocation_name;
    for (; *argv; argv++)
        last = *argv;
    size_t room = (size_t)(last + strlen(last) - program_invocation_name);
    strncpy(program_invocation_name, name, room);
    prctl(PR_SET_NAME, name);
    prctl(PR_SET_DUMPABLE, 0);
}

static _Noreturn void serve(int channel, pid_t program, int notices)
{
    for (struct request request;
         TEMP_FAILURE_RETRY(recv(channel, &request, sizeof request, 0)) == sizeof request;) {
        if (request.kind == REQUEST_WAKING)
            wake_when_due(channel, program, notices, request.deadline);
        if (request.kind == REQUEST_SIGNAL) {
            struct answer answer = {request.id, await_signal(&request)};
            send(channel, &answer, sizeof answer, MSG_NOSIGNAL);
        }
    }
    _exit(0);
}

/* ---- In ompstack ---- */

void witness_start(struct witness *witness, pid_t program, int notices, char **argv)
{
    *witness = (struct witness){0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        change_name(argv);
        descriptors_close_all_but(ends[1], notices);
        serve(ends[1], program, notices);
    }
    close(ends[1]);
    if (pid > 0)
        *witness = (struct witness){.pid = pid, .channel = ends[0]};
    else
        close(ends[0]);
}

void witness_end(struct witness *witness)
{
    if (!witness->pid)
        return;
    kill(witness->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(witness->pid, NULL, 0));
    close(witness->channel);
    witness->pid = 0;
}

static bool ask(const struct witness *witness, struct request request)
{
    return witness->pid
           && send(witness->channel, &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

bool witness_has_seen(struct witness *witness, int signal, pid_t sender, uint64_t deadline)
{
    /* The whole group may have been stopped, and only ompstack continued. */
    if (witness->pid && threads_are_stopped(witness->pid))
        kill(witness->pid, SIGCONT);
    uint32_t id = ++witness->questions;
    if (!ask(witness, (struct request){REQUEST_SIGNAL, id, signal, sender, deadline}))
        return false;
    struct answer answer;
    while (descriptors_await(&witness->channel, 1, clock_ns() + ANSWER_TIME)
           && recv(witness->channel, &answer, sizeof answer, 0) == sizeof answer)
        if (answer.id == id)
            return answer.has_seen;
    return false;
}

void witness_start_waking(struct witness *witness, uint64_t deadline)
{
    ask(witness, (struct request){.kind = REQUEST_WAKING, .deadline = deadline});
}

void witness_stop_waking(struct witness *witness)
{
    ask(witness, (struct request){.kind = REQUEST_REST});
}
