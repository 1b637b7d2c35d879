/* A thread is traced only from just before its stop until its release.  A lasting tracer would have
   to pass on each signal, lock out debuggers, and disarm set-user-ID programs.

   As in tracer.c, the tracing is done by a thread of ompstack's own, and no stop is taken out of
   the kernel's queue.  So that thread's end, or ompstack's, frees all and loses no signal.  But
   starting one costs more than a tick may, so it is ended only to give up a thread that does not
   stop.

   That thread also waits for the time of a round.  If another woke it then, a kernel without a free
   CPU would often keep it waiting until a thread of the target sleeps, so it would see too many do.
   SPDX-License-Identifier: MIT */
#include "interrupter.h"

#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "syscalls.h"
#include "tracer.h"
#include "util/clock.h"

/* For a thread that lacks a CPU, or has gone to sleep beyond reach.  No other waits for it. */
#define STOP_DEADLINE (100 * NS_PER_MS)
#define ENDING_INTERVAL NS_PER_MS

typedef VECTOR(struct thread *) thread_list_t;

struct interrupter {
    struct target *target;
    struct interruption steps;
    struct tracing_thread own;
    bool is_running;
    cpu_set_t cpus; /* that `own` was last given */
    int timer;
    _Atomic uint64_t began_at; /* the round; NEVER until it has */
    sem_t finished;
    bool must_end; /* to let go of a thread that cannot be detached */
    thread_list_t awaited;
    size_t interrupted; /* of those, while they are being chosen */
    thread_list_t stopped;
};

int interrupter_seize(struct interrupter *interrupter, struct thread *thread)
{
    if (ptrace(PTRACE_SEIZE, (pid_t)thread->lwp, NULL, NULL) != 0)
        return errno;
    VECTOR_ADD(interrupter->awaited, thread);
    return 0;
}

bool interrupter_stop_seized(struct interrupter *interrupter)
{
    for (; interrupter->interrupted < interrupter->awaited.count; interrupter->interrupted++)
        ptrace(PTRACE_INTERRUPT, (pid_t)interrupter->awaited.items[interrupter->interrupted]->lwp,
               NULL, NULL);
    return interrupter->awaited.count > 0;
}

/* It may have stopped for a signal instead, which is handed back. */
static void release(struct interrupter *interrupter, const struct thread *thread)
{
    siginfo_t stop = {0};
    waitid(P_PID, (id_t)thread->lwp, &stop, WSTOPPED | WNOHANG | WNOWAIT | __WALL);
    intptr_t signal = stop.si_status >> 8 == PTRACE_EVENT_STOP ? 0 : stop.si_status;
    if (ptrace(PTRACE_DETACH, (pid_t)thread->lwp, NULL, (void *)signal) != 0)
        interrupter->must_end = true;
}

/* Gives whether any had stopped. */
static bool serve_stopped(struct interrupter *interrupter)
{
    size_t left = 0;
    interrupter->stopped.count = 0;
    FOR_EACH (thread, interrupter->awaited) {
        if (tracer_read_registers(interrupter->target, *thread)) {
            syscalls_undo_interruption(interrupter->target, *thread);
            VECTOR_ADD(interrupter->stopped, *thread);
        } else {
            interrupter->awaited.items[left++] = *thread;
        }
    }
    interrupter->awaited.count = left;
    if (!interrupter->stopped.count)
        return false;
    tracer_read_signature_bits(interrupter->target, interrupter->stopped.items[0]);
    interrupter->steps.copy(interrupter->steps.data, interrupter->stopped.items,
                            interrupter->stopped.count);
    FOR_EACH (thread, interrupter->stopped)
        release(interrupter, *thread);
    return true;
}

static void allow_cancelling(bool allowed)
{
    pthread_setcancelstate(allowed ? PTHREAD_CANCEL_ENABLE : PTHREAD_CANCEL_DISABLE, NULL);
}

/* What wakes it with no awaited thread stopped is an exit or an exec.  Ending leaves a thread's
   remains to the kernel, and the process's status to its parent. */
static void serve_all(struct interrupter *interrupter)
{
    while (interrupter->awaited.count && !interrupter->must_end) {
        siginfo_t event;
        allow_cancelling(true);
        waitid(P_ALL, 0, &event, WSTOPPED | WEXITED | WNOWAIT | __WALL | __WNOTHREAD);
        allow_cancelling(false);
        if (!serve_stopped(interrupter))
            interrupter->must_end = true;
    }
}

static void *serve_rounds(void *data)
{
    struct interrupter *interrupter = data;
    allow_cancelling(false);
    interrupter->own.lwp = (pid_t)syscall(SYS_gettid);
    while (!interrupter->must_end) {
        uint64_t expiries;
        allow_cancelling(true);
        TEMP_FAILURE_RETRY(read(interrupter->timer, &expiries, sizeof expiries));
        allow_cancelling(false);
        interrupter->began_at = clock_ns();
        interrupter->interrupted = 0;
        interrupter->steps.choose(interrupter->steps.data);
        serve_all(interrupter);
        sem_post(&interrupter->finished);
    }
    return NULL;
}

/* It may be stuck in PTRACE_SEIZE behind an exec, which waits for the threads that it has
   killed. */
static void end_thread(struct interrupter *interrupter)
{
    pthread_cancel(interrupter->own.handle);
    for (;;) {
        struct timespec until = tracer_deadline(ENDING_INTERVAL);
        if (pthread_timedjoin_np(interrupter->own.handle, NULL, &until) == 0)
            break;
        tracer_reap_ended_threads((pid_t)interrupter->target->process.pid);
    }
    tracer_await_release(&interrupter->own);
    close(interrupter->timer);
    sem_destroy(&interrupter->finished);
    interrupter->is_running = interrupter->must_end = false;
    interrupter->awaited.count = 0;
}

static bool start_thread(struct interrupter *interrupter, struct failure *failure)
{
    interrupter->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (interrupter->timer < 0)
        return failure_set(failure, FAILURE_OTHER, "cannot make a timer: %s. Raise ulimit -n.",
                           strerror(errno));
    sem_init(&interrupter->finished, 0, 0);
    CPU_ZERO(&interrupter->cpus);
    interrupter->is_running =
        tracer_start_thread(&interrupter->own, serve_rounds, interrupter, failure);
    if (!interrupter->is_running)
        close(interrupter->timer);
    return interrupter->is_running;
}

/* The caller may have moved in order to displace a certain thread, and no other.  The timer's
   interrupt comes on the CPU where it was set. */
static void follow_caller(struct interrupter *interrupter)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_EQUAL(&cpus, &interrupter->cpus))
        return;
    pthread_setaffinity_np(interrupter->own.handle, sizeof cpus, &cpus);
    interrupter->cpus = cpus;
}

/* The time that the thread itself waits for a CPU does not count. */
static bool await_round(struct interrupter *interrupter, uint64_t time)
{
    for (;;) {
        uint64_t now = clock_ns(), began_at = interrupter->began_at;
        uint64_t deadline = (began_at == NEVER ? MAX(time, now) : began_at) + STOP_DEADLINE;
        struct timespec until = tracer_deadline(deadline - MIN(now, deadline));
        if (TEMP_FAILURE_RETRY(sem_timedwait(&interrupter->finished, &until)) == 0)
            return true;
        if (now >= deadline)
            return false;
    }
}

bool interrupter_run(struct interrupter *interrupter, uint64_t time, struct failure *failure)
{
    if (!interrupter->is_running && !start_thread(interrupter, failure))
        return false;
    follow_caller(interrupter);
    sigset_t signals = tracer_hold_job_control();
    interrupter->began_at = NEVER;
    timerfd_settime(interrupter->timer, TFD_TIMER_ABSTIME,
                    &(struct itimerspec){.it_value = timespec_of(MAX(time, 1))}, NULL);
    if (!await_round(interrupter, time) || interrupter->must_end)
        end_thread(interrupter);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    return true;
}

struct interrupter *interrupter_new(struct target *target, struct interruption steps)
{
    struct interrupter *interrupter = allocate(1, sizeof *interrupter);
    interrupter->target = target;
    interrupter->steps = steps;
    return interrupter;
}

void interrupter_free(struct interrupter *interrupter)
{
    if (interrupter->is_running)
        end_thread(interrupter);
    free(interrupter->awaited.items);
    free(interrupter->stopped.items);
    free(interrupter);
}
