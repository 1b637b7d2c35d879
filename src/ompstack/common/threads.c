/* SPDX-License-Identifier: MIT */
#include "threads.h"

#include <stdlib.h>
#include <sys/syscall.h>

#include "target/live/proc.h"
#include "util/clock.h"
#include "util/text.h"

#define PARKING_TIME (2 * NS_PER_SECOND)

/* The scheduler's letter, or 'X' for a thread that has ended. */
static char state_of(pid_t pid, uint64_t lwp)
{
    struct proc_stat stat;
    return proc_read_stat(pid, (pid_t)lwp, &stat) && !proc_has_ended(&stat) ? stat.state : 'X';
}

pid_t threads_find(pid_t pid, pid_t own_lwp)
{
    lwps_t lwps = {0};
    proc_list_threads(pid, &lwps);
    pid_t found = own_lwp;
    FOR_EACH (lwp, lwps) {
        struct proc_status status;
        if (!proc_read_status(pid, (pid_t)*lwp, &status))
            continue;
        if (status.inner_lwp == (uint64_t)own_lwp)
            found = (pid_t)*lwp;
        if (!status.inner_lwp)
            break;
    }
    free(lwps.items);
    return found;
}

bool threads_are_stopped(pid_t pid)
{
    lwps_t lwps = {0};
    proc_list_threads(pid, &lwps);
    char state = 'X';
    for (size_t i = 0; i < lwps.count && state == 'X'; i++)
        state = state_of(pid, lwps.items[i]);
    free(lwps.items);
    return state == 'T' || state == 't';
}

/* The one that it sleeps in, or -1. */
static long system_call_of(pid_t pid, pid_t lwp)
{
    char *line = proc_read(pid, lwp, "syscall", NULL);
    long number = line && !starts_with(line, "running") ? strtol(line, NULL, 10) : -1;
    free(line);
    return number;
}

bool threads_is_main_waiting(pid_t pid)
{
    return system_call_of(pid, pid) == SYS_futex;
}

/* The kernel resumes these after a stop, with the time that was left. */
static bool is_resumed(long number)
{
    static const long resumed[] = {
        SYS_futex,  SYS_nanosleep,     SYS_clock_nanosleep, SYS_ppoll, SYS_pselect6,
        SYS_waitid, SYS_rt_sigsuspend, SYS_restart_syscall, SYS_wait4,
#ifdef SYS_pause
        SYS_pause,  SYS_poll,
#endif
#ifdef SYS_select
        SYS_select,
#endif
    };
    for (size_t i = 0; i < COUNT_OF(resumed); i++)
        if (number == resumed[i])
            return true;
    return false;
}

bool threads_can_stop_unnoticed(pid_t pid, const struct report *report)
{
    lwps_t lwps = {0};
    proc_list_threads(pid, &lwps);
    bool unnoticed = true;
    for (size_t i = 0; i < lwps.count && unnoticed; i++) {
        long number = system_call_of(pid, (pid_t)lwps.items[i]);
        const struct report_thread *thread =
            report ? report_find_thread(report, (report_lwp_t)lwps.items[i]) : NULL;
        unnoticed = number < 0 || is_resumed(number) || (thread && thread->helper);
    }
    free(lwps.items);
    return unnoticed;
}

/* The notice was sent after the signals, so a thread that sleeps is parked, or cannot be. */
void threads_await_parking(pid_t pid)
{
    uint64_t deadline = clock_ns() + PARKING_TIME;
    lwps_t lwps = {0};
    proc_list_threads(pid, &lwps);
    FOR_EACH (lwp, lwps)
        for (char state; (state = state_of(pid, *lwp)) == 'R' || state == 'D';) {
            if (clock_ns() >= deadline)
                break;
            sleep_ns(NS_PER_MS);
        }
    free(lwps.items);
}
