/* Reads what the kernel has counted of a process's use of CPUs, again and again.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_PROFILE_USAGE_H
#define OMPSTACK_PROFILE_USAGE_H

#include <sys/types.h>

#include "profile/tally.h"
#include "sampler.h"

struct counted_thread {
    uint64_t lwp;
    struct thread_usage counts;
    uint64_t ran_before; /* when all threads were last read */
    bool is_dormant;     /* it had not run since the time before that */
};

/* All zeroes before the first reading. */
struct usage_reader {
    VECTOR(struct counted_thread) threads;
    VECTOR(uint32_t) cpus;
    uint64_t cpu_time; /* of the process, when all its threads were last read */
    uint64_t running;  /* what those that were read since then have added */
    uint64_t interval;
    uint64_t due; /* the time for the next reading */
};

/* Adds nothing if the process has ended. */
void usage_record(struct usage_reader *reader, pid_t pid, const struct sampler *sampler,
                  struct tally *tally, size_t process);
/* Leaves it all zeroes. */
void usage_release(struct usage_reader *reader);

#endif
