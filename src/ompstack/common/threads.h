/* What /proc says of a process's threads, without disturbing them.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_THREADS_H
#define OMPSTACK_COMMON_THREADS_H

#include <stdbool.h>
#include <sys/types.h>

#include "report/report.h"

/* ompstack's id for the thread that knows itself as `own_lwp`, perhaps in another namespace. */
pid_t threads_find(pid_t pid, pid_t own_lwp);

/* By job control, whether or not a debugger holds them too. */
bool threads_are_stopped(pid_t pid);

/* Whether the main thread sleeps on a futex, as it does for any lock, barrier or join. */
bool threads_is_main_waiting(pid_t pid);

/* False if one sleeps in a system call that a stop might cut short, such as epoll_wait.  The helper
   threads in `report`, which may be NULL, do not count: they expect that. */
bool threads_can_stop_unnoticed(pid_t pid, const struct report *report);

/* Waits until the threads of a process that is freezing itself have come to rest. */
void threads_await_parking(pid_t pid);

#endif
