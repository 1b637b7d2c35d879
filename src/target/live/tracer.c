/* A thread of its own does the tracing, and releases the target by exiting.  PTRACE_DETACH works
   only on a thread that has stopped, and drops a signal that is not handed back.  A tracer's exit
   frees every thread, stopped or not, and since no stop is ever waited for, each keeps its signal.
   It is also just what happens if ompstack is killed. */
#include "tracer.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc.h"
#include "refusal.h"
#include "util/clock.h"

#define SHORTEST_NAP (NS_PER_MS / 50)
#define LONGEST_NAP (2 * NS_PER_MS)
#define REAPING_INTERVAL (10 * NS_PER_MS)
/* How long to wait while no further thread stops: for one that is stuck in the kernel, and for one
   that only lacks a CPU. */
#define STUCK_DEADLINE (250 * NS_PER_MS)
#define RUNNABLE_DEADLINE (5 * NS_PER_SECOND)

enum { ROUND_LIMIT = 100, TRACER_STACK_SIZE = 1 << 20 };

/* Beside INSPECT_THREAD_*, while stopping. */
#define THREAD_SEIZED BIT(32)
#define THREAD_AWAITED BIT(33)

struct tracer {
    struct target *target;
    pid_t pid;
    struct tracing_thread own;
    sem_t stopped;
    sem_t released;
    atomic_int seizing; /* the thread that PTRACE_SEIZE is being called for, or 0 */
    sigset_t signals;   /* the caller's mask */
    uint64_t first_stop;
    int error;
    pid_t refused;
};

static bool has_ended(pid_t pid, pid_t lwp)
{
    struct proc_stat stat;
    return !proc_read_stat(pid, lwp, &stat) || proc_has_ended(&stat);
}

/* Seizing does not stop a thread yet.  Gives how many were new. */
static size_t seize_new_threads(struct tracer *tracer)
{
    struct target *target = tracer->target;
    lwps_t lwps = {0};
    proc_list_threads(tracer->pid, &lwps);
    size_t count = 0;
    FOR_EACH (lwp, lwps)
        if (!target_thread(target, *lwp))
            lwps.items[count++] = *lwp;

    VECTOR_RESERVE(target->threads, count);
    for (size_t i = 0; i < count && !tracer->error; i++) {
        pid_t lwp = (pid_t)lwps.items[i];
        atomic_store(&tracer->seizing, lwp);
        int error = ptrace(PTRACE_SEIZE, lwp, NULL, NULL) == 0 ? 0 : errno;
        atomic_store(&tracer->seizing, 0);
        if (error && !has_ended(tracer->pid, lwp)) {
            tracer->error = error;
            tracer->refused = lwp;
        }
        VECTOR_ADD(target->threads,
                   (struct thread){.lwp = lwps.items[i],
                                   .flags = error ? INSPECT_THREAD_EXITED : THREAD_SEIZED});
    }
    VECTOR_SORT(target->threads);
    free(lwps.items);
    return count;
}

static void interrupt_new_threads(struct tracer *tracer)
{
    if (!tracer->first_stop)
        tracer->first_stop = clock_ns();
    FOR_EACH (thread, tracer->target->threads) {
        if (thread->flags == THREAD_SEIZED) {
            ptrace(PTRACE_INTERRUPT, (pid_t)thread->lwp, NULL, NULL);
            thread->flags = THREAD_AWAITED;
        }
    }
}

bool tracer_read_registers(const struct target *target, struct thread *thread)
{
    uint8_t set[ARCH_REGISTER_SET_LIMIT] = {0};
    struct iovec vector = {set, sizeof set};
    if (ptrace(PTRACE_GETREGSET, (pid_t)thread->lwp, (void *)NT_PRSTATUS, &vector) != 0)
        return false;
    arch_decode_registers(target->arch, target_is_big_endian(target), set, &thread->registers);
    return true;
}

/* This takes the place of waiting. */
static bool read_registers(const struct target *target, struct thread *thread)
{
    bool has_stopped = tracer_read_registers(target, thread);
    if (has_stopped)
        thread->flags = 0;
    return has_stopped;
}

static void check_slow_thread(const struct tracer *tracer, struct thread *thread, uint64_t waited)
{
    struct proc_stat stat;
    if (!proc_read_stat(tracer->pid, (pid_t)thread->lwp, &stat) || proc_has_ended(&stat)) {
        thread->flags = INSPECT_THREAD_EXITED;
    } else if (waited > (stat.state == 'R' ? RUNNABLE_DEADLINE : STUCK_DEADLINE)
               && !read_registers(tracer->target, thread)) {
        thread->flags = INSPECT_THREAD_NOT_STOPPED;
        proc_read_registers(tracer->pid, (pid_t)thread->lwp, tracer->target->arch,
                            &thread->registers);
    }
}

/* Threads stop in about the order in which they were asked to, so the first that has not is the one
   to wait for.  The other slow ones then share its deadline. */
static void await_stops(const struct tracer *tracer)
{
    uint64_t progress = clock_ns();
    FOR_EACH (thread, tracer->target->threads) {
        for (uint64_t nap = SHORTEST_NAP; thread->flags == THREAD_AWAITED;
             nap = MIN(2 * nap, LONGEST_NAP)) {
            if (read_registers(tracer->target, thread)) {
                progress = nap > SHORTEST_NAP ? clock_ns() : progress;
                break;
            }
            uint64_t waited = clock_ns() - progress;
            if (waited > LONGEST_NAP)
                check_slow_thread(tracer, thread, waited);
            if (thread->flags == THREAD_AWAITED)
                sleep_ns(nap);
        }
    }
}

/* Then no thread is left to start another, and a second listing can be spared. */
static bool are_all_stopped(const struct tracer *tracer)
{
    FOR_EACH (thread, tracer->target->threads)
        if (thread->flags)
            return false;
    return proc_count_threads(tracer->pid) == tracer->target->threads.count;
}

static void stop_all(struct tracer *tracer)
{
    for (int round = 0; round < ROUND_LIMIT; round++) {
        if (seize_new_threads(tracer) == 0 || tracer->error)
            return;
        interrupt_new_threads(tracer);
        await_stops(tracer);
        if (are_all_stopped(tracer))
            return;
    }
    tracer->target->process.flags |= INSPECT_PROCESS_THREADS_MISSING;
}

/* They depend on the kernel's address size, so one thread answers for all. */
void tracer_read_signature_bits(struct target *target, const struct thread *stopped)
{
    uint8_t masks[ARCH_PAC_MASKS_SIZE];
    struct iovec vector = {masks, sizeof masks};
    if (target->arch->signature_bits && !target->signature_bits
        && ptrace(PTRACE_GETREGSET, (pid_t)stopped->lwp, (void *)ARCH_PAC_MASKS_NOTE, &vector) == 0)
        target->signature_bits = arch_decode_signature_bits(target_is_big_endian(target), masks);
}

static void *trace(void *data)
{
    struct tracer *tracer = data;
    tracer->own.lwp = (pid_t)syscall(SYS_gettid);
    stop_all(tracer);
    FOR_EACH (thread, tracer->target->threads) {
        if (!thread->flags) {
            tracer_read_signature_bits(tracer->target, thread);
            break;
        }
    }
    sem_post(&tracer->stopped);
    TEMP_FAILURE_RETRY(sem_wait(&tracer->released));
    return NULL;
}

/* The main thread is left alone: its status is the process's, and its parent's to take. */
void tracer_reap_ended_threads(pid_t pid)
{
    lwps_t lwps = {0};
    proc_list_threads(pid, &lwps);
    FOR_EACH (lwp, lwps) {
        siginfo_t info = {0};
        if ((pid_t)*lwp != pid
            && waitid(P_PID, (id_t)*lwp, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0
            && (info.si_code == CLD_EXITED || info.si_code == CLD_KILLED))
            waitid(P_PID, (id_t)*lwp, &info, WEXITED | WNOHANG | __WALL);
    }
    free(lwps.items);
}

struct timespec tracer_deadline(uint64_t delay)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t ns = (uint64_t)now.tv_nsec + delay;
    return (struct timespec){now.tv_sec + (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

/* An exec waits until the seized threads that it killed are reaped, while it holds a lock that
   PTRACE_SEIZE waits for.  Only another thread of the tracer's process can undo that. */
static void await_tracer(struct tracer *tracer)
{
    for (int before = 0;;) {
        struct timespec until = tracer_deadline(REAPING_INTERVAL);
        if (sem_timedwait(&tracer->stopped, &until) == 0)
            return;
        int now = atomic_load(&tracer->seizing);
        if (now && now == before)
            tracer_reap_ended_threads(tracer->pid);
        before = now;
    }
}

bool tracer_start_thread(struct tracing_thread *thread, void *(*routine)(void *), void *data,
                         struct failure *failure)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, TRACER_STACK_SIZE);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread->handle, &attributes, routine, data);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return !error
           || failure_set(failure, FAILURE_OTHER,
                          "cannot start a thread: %s. Raise ulimit -u, or use --no-stop.",
                          strerror(error));
}

sigset_t tracer_hold_job_control(void)
{
    sigset_t held;
    sigset_t before;
    sigemptyset(&held);
    sigaddset(&held, SIGTSTP);
    sigaddset(&held, SIGTTIN);
    sigaddset(&held, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    return before;
}

void tracer_await_release(const struct tracing_thread *thread)
{
    for (uint64_t deadline = clock_ns() + RUNNABLE_DEADLINE;
         syscall(SYS_tgkill, getpid(), thread->lwp, 0) == 0 && clock_ns() < deadline;)
        sleep_ns(SHORTEST_NAP);
}

/* A main thread that has ended stays, since it bears the process's id. */
static bool drop_ended_threads(struct target *target)
{
    size_t count = 0;
    bool is_alive = false;
    FOR_EACH (thread, target->threads) {
        is_alive |= thread->flags != INSPECT_THREAD_EXITED;
        if (thread->flags != INSPECT_THREAD_EXITED || thread->lwp == target->process.pid)
            target->threads.items[count++] = *thread;
    }
    target->threads.count = count;
    return is_alive;
}

struct tracer *tracer_stop(struct target *target, struct failure *failure)
{
    struct tracer *tracer = allocate(1, sizeof *tracer);
    tracer->target = target;
    tracer->pid = (pid_t)target->process.pid;
    sem_init(&tracer->stopped, 0, 0);
    sem_init(&tracer->released, 0, 0);
    tracer->signals = tracer_hold_job_control();
    if (!tracer_start_thread(&tracer->own, trace, tracer, failure)) {
        pthread_sigmask(SIG_SETMASK, &tracer->signals, NULL);
        free(tracer);
        return NULL;
    }
    await_tracer(tracer);
    if (!tracer->error && drop_ended_threads(target))
        return tracer;

    pid_t refused = tracer->refused;
    int error = tracer->error ? tracer->error : ESRCH;
    tracer_release(tracer);
    refusal_explain((pid_t)target->process.pid, refused, error, failure);
    return NULL;
}

uint64_t tracer_release(struct tracer *tracer)
{
    sem_post(&tracer->released);
    pthread_join(tracer->own.handle, NULL);
    tracer_await_release(&tracer->own);
    uint64_t pause = tracer->first_stop ? clock_ns() - tracer->first_stop : 0;
    pthread_sigmask(SIG_SETMASK, &tracer->signals, NULL);
    sem_destroy(&tracer->stopped);
    sem_destroy(&tracer->released);
    free(tracer);
    return pause;
}
