/* SPDX-License-Identifier: MIT */
#include "crowding.h"

#include <math.h>

/* An average hides a large team that runs only part of the time.  That is too many if it is awake
   for this part of the time, and this part of the threads' wish for a CPU goes unmet. */
#define MIN_CROWDED 0.25
#define MIN_STARVED 0.15
/* In CPUs.  A process that mostly sleeps is no part of a crowd. */
#define MIN_WANTED 0.1

double cpu_starvation(const struct profile_cpu *cpu)
{
    return cpu->wanted >= MIN_WANTED ? 1 - cpu->used / cpu->wanted : 0;
}

/* Over the time of `process`: those that ran before or after it took nothing from it. */
static struct crowd crowd_around(const struct profile *profile,
                                 const struct profile_process *process)
{
    struct crowd crowd = {.process = process};
    FOR_EACH (other, profile->processes) {
        double together = fmin(other->end, process->end) - fmax(other->start, process->start);
        if (other->cpu.wanted < MIN_WANTED || together <= 0
            || !cpus_lie_within(&other->cpus, &process->cpus))
            continue;
        double part = together / (process->end - process->start);
        crowd.count++;
        crowd.threads += other->table.threads;
        crowd.used += part * other->cpu.used;
        crowd.wanted += part * other->cpu.wanted;
        crowd.others += part * other->cpu.others;
    }
    return crowd;
}

struct crowd crowd_find(const struct profile *profile)
{
    struct crowd worst = {0};
    double most = MIN_CROWDING;
    FOR_EACH (process, profile->processes) {
        const struct profile_cpu *cpu = &process->cpu;
        if (cpu->wanted < MIN_WANTED || cpu->allowed <= 0)
            continue;
        struct crowd crowd = crowd_around(profile, process);
        if (crowd.wanted >= most * cpu->allowed) {
            worst = crowd;
            most = crowd.wanted / cpu->allowed;
        } else if (!worst.process && cpu->crowded >= MIN_CROWDED
                   && cpu_starvation(cpu) >= MIN_STARVED) {
            worst = (struct crowd){process,   1,           process->table.threads,
                                   cpu->used, cpu->wanted, cpu->others};
        }
    }
    return worst;
}
