/* What /proc says of a process and its threads.  Reading it disturbs nothing.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_PROC_H
#define TARGET_LIVE_PROC_H

#include "target/process/target.h"
#include "util/vector.h"

enum { PROC_NAME_SIZE = 64 };

typedef VECTOR(uint64_t) lwps_t;

/* /proc/PID/task/LWP/`name`, for reading; or -1, with errno set. */
int proc_open(pid_t pid, pid_t lwp, const char *name);

/* All of /proc/PID/task/LWP/`name`, with a NUL after it; `size` may be NULL.  The caller frees it.
   NULL, with errno set, if it cannot be read. */
char *proc_read(pid_t pid, pid_t lwp, const char *name, size_t *size);

/* In ascending order.  None if the process has gone. */
void proc_list_threads(pid_t pid, lwps_t *lwps);
size_t proc_count_threads(pid_t pid);

/* Of all its threads together; 0 if it has gone.  The kernel counts a thread's time when it leaves
   its CPU and at each tick, so the last few milliseconds of one that still runs may be missing. */
uint64_t proc_cpu_time_ns(pid_t pid);

/* A hash of the sizes of its memory and of its count of page faults, or 0 if those are not known.
   It changes when a library is loaded or unloaded, and when a mapping grows, shrinks or is first
   used.  It costs the same however many mappings there are. */
uint64_t proc_hash_memory_use(pid_t pid, pid_t lwp);

struct proc_stat {
    char name[PROC_NAME_SIZE];
    char state;
    bool is_kernel;
    int cpu; /* on which it last ran, or -1 */
};

bool proc_read_stat(pid_t pid, pid_t lwp, struct proc_stat *stat);
bool proc_has_ended(const struct proc_stat *stat);

struct proc_schedule {
    uint64_t running_ns;
    uint64_t queued_ns; /* ready to run, and without a CPU */
    uint64_t turns;
};

/* False if the kernel keeps no such record. */
bool proc_read_schedule(pid_t pid, pid_t lwp, struct proc_schedule *schedule);

struct proc_status {
    pid_t pid;
    pid_t parent;
    pid_t tracer;
    uid_t user;
    uint64_t handlers; /* bit N - 1 for signal N */
    uint64_t ignored;
    uint64_t blocked;
    uint64_t inner_lwp; /* 0 in ompstack's own PID namespace */
};

bool proc_read_status(pid_t pid, pid_t lwp, struct proc_status *status);

/* The few that the kernel shows of a thread that sleeps. */
bool proc_read_registers(pid_t pid, pid_t lwp, const struct arch *arch,
                         struct registers *registers);

enum proc_sight { PROC_UNSEEN, PROC_GONE, PROC_RUNNING /* or ready to */, PROC_ASLEEP };

/* The same from its file "syscall", which may be read again and again. */
enum proc_sight proc_see_registers(int descriptor, const struct arch *arch,
                                   struct registers *registers);

/* Replaces target->mappings, and fills `files` with paths that point into `maps`. */
void proc_parse_maps(char *maps, struct target *target, file_mappings_t *files);

#endif
