/* What a tally holds.  Times are in seconds, and those of threads add up over the threads.

   Sums are kept for each process, by its sampler's objects.  Processes are merged by names, since
   their addresses differ, and only when a profile is made.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_SUMS_H
#define PROFILE_SUMS_H

#include "profile.h"
#include "sites.h"
#include "statistics.h"
#include "usage.h"
#include "util/map.h"

/* At each limit, time goes to a sum that says less.  None is dropped. */
enum {
    MAX_ROWS = 1024,     /* of a process; further constructs share one row */
    MAX_THREADS = 1024,  /* of a process; further ones count as one, with LWP 0 */
    MAX_CELLS = 1 << 17, /* in all; then a row's new threads count as that one */
    MAX_WHOLE_STACKS = 1 << 16,
    MAX_FRAMES = 1 << 21, /* of those; further stacks keep only CUT_DEPTH frames, */
    MAX_STACKS = 3 << 15, /* and beyond this number none */
    CUT_DEPTH = 4,
    MAX_NOTES = 32
};

/* One thread, with one thread number, in one row. */
struct cell {
    struct thread_sums *thread;
    int32_t number;
    struct profile_split split;
    double late;
    double work_variance; /* from examining only some of a team at each tick */
};

enum row_kind { ROW_SERIAL, ROW_CONSTRUCT, ROW_UNKNOWN, ROW_OVERFLOW };

struct row_sums {
    enum row_kind kind;
    size_t index; /* among the rows of all processes */
    const struct sampled_construct *construct;
    const char *schedule;
    int32_t team_size;
    bool has_nested; /* then some of its members' time is in other rows */
    int64_t samples;
    double wall;
    double brief;         /* the part of `wall` for which the sampler could not vouch */
    double known_anyway;  /* that in which it was identified without a waiting member */
    double all_waiting;   /* and that in which a whole team is at a barrier */
    int64_t late_samples; /* with half of a team or more at a barrier, and not all */
    double late_wall;
    double late_teams;   /* that time, for each such team */
    double late_dynamic; /* the part of it in loops that are handed out */
    double late_tasks; /* and that with unfinished tasks, which the late threads must be running */
    /* The late threads' own time, where the source shows their construct. */
    double in_static_loop;
    double in_dynamic_loop;
    double in_single;
    /* Only some of a team were examined, and all of those were at a barrier: a late thread may
       have been missed.  These are counted as the `late_` members are. */
    int64_t undecided_samples;
    double undecided_wall;
    double undecided_teams;
    /* Thread time at barriers, and the most of it that comes from displacing a member: any other
       may have reached a barrier while ompstack was about to stop it. */
    double barrier;
    double most_false_waiting;
    /* At each tick, the worst team's mean loss for a member, or the sum of its members' waits. */
    double mean_barrier;
    double mean_loss;
    double all_lock;
    double all_scheduling;
    LIST(struct cell *) cells;
    LIST(struct stack_sums *) stacks;
};

/* The time at barriers that counts as work: the middle of what displacing a member can have added,
   so that it is also the error. */
static inline double row_false_waiting(const struct row_sums *row)
{
    return MIN(row->most_false_waiting, row->barrier) / 2;
}

/* As a part of the time at barriers. */
static inline double row_false_part(const struct row_sums *row)
{
    return fraction(row_false_waiting(row), row->barrier);
}

/* What is left to say of an activity, or of a split, in a row whose split is withheld. */
enum activity activity_withheld(enum activity activity);
struct profile_split cell_split(const struct row_sums *row, const struct cell *cell, bool withheld);

struct stack_sums {
    struct row_sums *row;
    sampled_stack_t frames;
    bool cut;
    enum activity activity;
    bool in_mpi;
    const struct sampled_lock *lock;
    const struct report_frame *barrier;
    struct site site;
    double seconds;
    double late;        /* the part in which half of the thread's team or more waited for it */
    double late_asleep; /* and of that, the part in which it slept */
    double in_company;  /* the part in which other members worked too */
    uint64_t numbers;   /* a bit for each thread number that had it, modulo 64 */
};

struct thread_sums {
    size_t index;
    report_lwp_t lwp;
    int32_t number;
    double running;
    double queued;
};

struct thread_count {
    struct thread_usage usage;
    double as_other; /* its part of `others` */
};

typedef VECTOR(struct thread_count) thread_counts_t;

/* The kernel's counts, from the first reading to the last. */
struct usage_sums {
    uint64_t start_ns;
    uint64_t end_ns;
    thread_counts_t last;
    VECTOR(uint32_t) cpus;
    struct report_limits limits;
    double running;
    double queued;
    double others;  /* the part of those two that is of threads which are not OpenMP's */
    double crowded; /* elapsed, between readings that show far more busy threads than CPUs */
    int64_t periods;
    int64_t throttled_periods;
};

struct process_sums {
    int64_t pid;
    int64_t rank;
    char *program;
    int64_t samples;
    double start; /* on the monotonic clock */
    double end;
    double seconds;              /* between those, without the gaps */
    struct weights ticks;        /* by their elapsed time */
    struct weights thread_ticks; /* by their thread time */
    int32_t most_threads;
    double crowded;       /* elapsed, with more threads awake than CPUs */
    double serial_mpi;    /* elapsed, in serial code that is in MPI */
    double serial_asleep; /* and in that which is blocked in the kernel outside MPI */
    double unreadable;    /* elapsed, in which it could not be told whether a region ran */
    double delayed;       /* elapsed, that delayed samples stand for */
    double since_region;
    double idle_spinning;
    double long_spinning;
    bool spins_forever;
    struct usage_sums usage;
    LIST(struct row_sums *) rows; /* the first is serial code's */
    LIST(struct thread_sums *) threads;
    struct map row_map;
    struct map thread_map;
    struct map cell_map;
    struct map stack_map;
    struct arena arena;
};

struct tally {
    LIST(struct process_sums *) processes;
    report_strings_t notes;
    size_t row_count;
    size_t cell_count;
    size_t stack_count;
    size_t frame_count;
    bool has_cut_stacks;
    struct arena arena;
};

#endif
