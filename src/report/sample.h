/* What the threads of one process were doing at one tick of a profile: plain data.

   A sample lasts until the next tick.  The frames, constructs and locks that it points to last as
   long as their sampler, and equal ones are one object, so they serve as keys.  Not known is as in
   report.h. SPDX-License-Identifier: MIT */
#ifndef REPORT_SAMPLE_H
#define REPORT_SAMPLE_H

#include "report.h"

enum activity {
    ACTIVITY_UNKNOWN,
    ACTIVITY_WORK,       /* the program's own code and what it calls; a task run at a barrier too */
    ACTIVITY_BARRIER,    /* also starting and ending a region */
    ACTIVITY_LOCK,       /* waiting for libgomp's, the C library's or the GIL, or an ordered turn */
    ACTIVITY_SCHEDULING, /* libgomp hands out tasks or iterations; taskwait and taskgroup */
    ACTIVITY_IDLE,       /* a worker whose pool has no region for it */
    ACTIVITY_COUNT
};

enum thread_user { USER_UNKNOWN, USER_OPENMP, USER_OTHER };

/* A parallel construct, as nested in others. */
struct sampled_construct {
    const char *function; /* as in a report_region */
    const char *file;
    uint32_t line;
    const struct report_frame *body; /* or the call that starts it, until that has been seen */
    const struct sampled_construct *parent; /* NULL at level 1 */
};

struct sampled_lock {
    enum wait_kind kind;
    const char *name; /* as the source spells it: "critical(matrix)", "cells[1].lock"; or NULL */
};

typedef LIST(const struct report_frame *) sampled_stack_t;

struct sampled_thread {
    report_lwp_t lwp;
    /* For how many threads it stands: 1, or more where a large team is only partly examined.
       Under --no-stop, one that may or may not be at a barrier is listed twice, with parts of
       it. */
    double weight;
    enum activity activity;
    bool in_mpi;         /* its work is a call of MPI */
    bool spinning;       /* it waits, and on a CPU */
    bool asleep;         /* it is blocked in the kernel, whatever its activity */
    bool is_unwound;     /* its own stack was followed to the end */
    int32_t number;      /* in its innermost team */
    report_index_t team; /* the innermost; REPORT_NONE in serial code and for an idle worker */
    report_lwp_t owner;  /* of an idle worker's pool */
    const struct sampled_lock *lock; /* that it waits for */
    /* The directive whose barrier it waits at, if the source shows that. */
    const struct report_frame *barrier;
    /* The loop or `single` that the source puts its work in; LATE_WORK if that is not known. */
    enum lateness construct;
    /* Innermost first, without libgomp's frames and with Python's.  A worker's goes on into the
       frames that started its region.  It may be empty or cut. */
    sampled_stack_t stack;
};

struct sampled_team {
    const struct sampled_construct *construct; /* NULL if it is not known */
    report_index_t parent;                     /* comes earlier in the list */
    int32_t size;
    report_lwp_t primary;
    const char *schedule; /* a constant such as "dynamic", if a loop is proven to be under way */
    bool has_tasks;       /* deferred ones that are not finished */
    /* How many barriers it passes in a second, if the sampler had no CPU to itself; else 0. */
    double barrier_rate;
    bool brief; /* its phases are very short, and the sampler had no CPU to itself */
};

struct sample {
    uint64_t time_ns;
    uint64_t weight_ns;     /* the time that it stands for: that since the tick before */
    uint64_t standstill_ns; /* the last part of that, in which its threads were being stopped */
    uint64_t lag_ns; /* for how long the other threads ran on after one was displaced, at most */
    LIST(struct sampled_team) teams; /* none in serial code */
    /* Those that OpenMP uses, and the main thread before there are any.  Threads that a library
       has started for itself are left out. */
    LIST(struct sampled_thread) threads;
    bool is_delayed;            /* well past its time, perhaps until a thread gave up a CPU */
    bool spins_forever;         /* the wait policy is active */
    const char *unknown_reason; /* a sentence, if some activities are unknown on purpose */
    const char *disturbance; /* a sentence, if taking it may have changed what the program does */
};

#endif
