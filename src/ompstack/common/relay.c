/* SPDX-License-Identifier: MIT */
#include "relay.h"

#include <errno.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "threads.h"

/* As TERMINATION_SPREAD, but other signals must not be held up for that long. */
#define SIGNAL_SPREAD (10 * NS_PER_MS)

bool relay_open(struct relay *relay, struct failure *failure)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &relay->old_mask);
    /* If it were ignored, the program's status would be lost. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &relay->old_child_action);
    relay->fd = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    return relay->fd >= 0
           || failure_set(failure, FAILURE_OTHER, "cannot receive signals: %s. Raise ulimit -n.",
                          strerror(errno));
}

static void reap(struct relay *relay)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        bool has_ended = WIFEXITED(status) || WIFSIGNALED(status);
        if (pid == relay->witness.pid && has_ended)
            relay->witness.pid = 0;
        if (pid != relay->program || relay->has_exited)
            continue;
        relay->stop_signal = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
        relay->has_exited = has_ended;
        relay->wait_status = status;
    }
}

/* Of what the kernel sends, these come from the terminal or from a timer that was set before exec.
   The rest, such as SIGXCPU, is about ompstack itself. */
static bool is_for_program(const struct relay *relay, const struct signalfd_siginfo *info)
{
    pid_t sender = (pid_t)info->ssi_pid;
    if (info->ssi_code <= 0)
        return sender != getpid() && (!sender || sender != relay->witness.pid);
    switch (info->ssi_signo) {
    case SIGINT:
    case SIGQUIT:
    case SIGHUP:
    case SIGTSTP:
    case SIGCONT:
    case SIGWINCH:
    case SIGALRM:
        return true;
    default:
        return false;
    }
}

static bool was_sent_to_many(struct relay *relay, const struct received *one, uint64_t now)
{
    if (!relay->witness.pid) /* then only the terminal's signals are known to be */
        return one->code == SI_KERNEL && one->signal != SIGHUP && one->signal != SIGALRM;
    uint64_t spread = one->signal == SIGTERM ? TERMINATION_SPREAD : SIGNAL_SPREAD;
    return witness_has_seen(&relay->witness, one->signal, one->sender, now + spread)
           || sigismember(&relay->merged, one->signal);
}

/* A signal waits in the witness until it is asked for, so a second one merges with it there, while
   ompstack, which has read the first, gets both. */
static bool has_come_again(const struct received *one, received_t all)
{
    FOR_EACH (other, all)
        if (other > one && other->signal == one->signal)
            return true;
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, one->signal);
}

received_t relay_receive(struct relay *relay)
{
    received_t all = {0};
    for (struct signalfd_siginfo info; read(relay->fd, &info, sizeof info) == sizeof info;)
        if (is_for_program(relay, &info))
            VECTOR_ADD(all, (struct received){.signal = (int)info.ssi_signo,
                                              .sender = (pid_t)info.ssi_pid,
                                              .code = info.ssi_code,
                                              .value.sival_ptr = (void *)(uintptr_t)info.ssi_ptr});
    uint64_t now = clock_ns();
    FOR_EACH (one, all) {
        one->was_sent_to_many = was_sent_to_many(relay, one, now);
        if (one->was_sent_to_many && one->signal < SIGRTMIN && has_come_again(one, all))
            sigaddset(&relay->merged, one->signal);
        else
            sigdelset(&relay->merged, one->signal);
    }
    reap(relay);
    return all;
}

void relay_pass_on(struct relay *relay, const struct received *received)
{
    if (relay->has_exited)
        return;
    if (received->signal == SIGINT)
        relay->was_interrupted_alone = !received->was_sent_to_many;
    /* Without ompstack, a program that makes a group of its own would have led this one. */
    bool has_had_it = received->was_sent_to_many && getpgid(relay->program) == getpgrp();
    /* A stop that was passed on may have come after the group's SIGCONT. */
    if (has_had_it && !(received->signal == SIGCONT && threads_are_stopped(relay->program)))
        return;
    if (received->code == SI_QUEUE)
        sigqueue(relay->program, received->signal, received->value);
    else
        kill(relay->program, received->signal);
}

void relay_take_default_action(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

void relay_follow_stop(struct relay *relay, uint64_t deadline)
{
    int number = relay->stop_signal;
    /* SIGSTOP is often undone by a SIGCONT to the program alone, which only the witness notices. */
    if ((number == SIGSTOP && !relay->witness.pid) || !threads_are_stopped(relay->program))
        return;
    witness_start_waking(&relay->witness, deadline);
    relay_take_default_action(number);
    witness_stop_waking(&relay->witness);
}

void relay_follow_interrupt(const struct relay *relay)
{
    if (relay->has_exited && WIFSIGNALED(relay->wait_status)
        && WTERMSIG(relay->wait_status) == SIGINT && !relay->was_interrupted_alone)
        relay_take_default_action(SIGINT);
}
