/* SPDX-License-Identifier: MIT */
#include "own_scheduling.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "proc.h"
#include "util/clock.h"

#define SHORTEST_TURN (NS_PER_MS / 10)

enum { ANY_CPU = -1 };

static int kept_on = ANY_CPU;

void own_scheduling_shorten_turns(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0
        || attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = SHORTEST_TURN;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

const cpu_set_t *own_scheduling_cpus(void)
{
    static cpu_set_t cpus;
    if (kept_on == ANY_CPU)
        sched_getaffinity(0, sizeof cpus, &cpus);
    return &cpus;
}

void own_scheduling_follow(pid_t pid, pid_t lwp)
{
    struct proc_stat stat;
    int cpu = lwp && proc_read_stat(pid, lwp, &stat) ? stat.cpu : ANY_CPU;
    if (cpu == kept_on)
        return;
    cpu_set_t cpus = *own_scheduling_cpus();
    if (cpu != ANY_CPU && CPU_ISSET(cpu, &cpus)) {
        CPU_ZERO(&cpus);
        CPU_SET(cpu, &cpus);
    }
    if (sched_setaffinity(0, sizeof cpus, &cpus) == 0)
        kept_on = cpu;
}
