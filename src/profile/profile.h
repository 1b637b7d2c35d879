/* Where the time of some processes went: plain data.  docs/profile-format.md says what each member
   means, and report.h how "not known" is spelled; a double that is not known is negative.

   A share is a fraction of all thread time, unless something else is said.
   SPDX-License-Identifier: MIT */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "report/sample.h"

/* The activities add up to the whole.  The rest are parts of them. */
struct profile_split {
    double of[ACTIVITY_COUNT];
    double mpi;      /* of the work */
    double asleep;   /* of the work outside MPI */
    double spinning; /* of the waits and the idle time */
};

struct profile_line {
    const char *function;
    const char *file;
    uint32_t line;
    const char *call; /* the library function that it had called */
    double share;
};

struct profile_lock {
    enum wait_kind kind;
    const char *name;
    struct profile_line site; /* a lock that is awaited in several places is listed for each */
};

/* The threads that have one number in a construct's teams. */
struct profile_member {
    int32_t number;
    double work;
    double late; /* how often it is awaited, of the times that half of its team is at a barrier */
};

/* The fraction of the elapsed time that removing a loss would save at most. */
struct profile_gain {
    double barrier;
    double lock;
    double scheduling;
    double all;
};

/* What the late threads do while half of their team or more is at a barrier. */
struct profile_lateness {
    int64_t samples;
    double wall; /* the fraction of the elapsed time in which that is so */
    /* Samples of a part of a large team, all at a barrier, and their fraction of the time. */
    int64_t undecided_samples;
    double undecided;
    double balance; /* as the row's, without the time that threads were ready and had no CPU */
    double dynamic; /* fractions of the late threads' time: in a loop that is handed out, */
    double tasks;   /* in explicit tasks, */
    double alone;   /* in code that one thread runs at a time, */
    double asleep;  /* blocked in the kernel, */
    double mpi;     /* and in MPI */
    /* The loop or `single` in which the source puts most of their time, or else LATE_WORK. */
    enum lateness construct;
    struct profile_line line;      /* where they are most */
    struct profile_line statement; /* likewise, among the lines of the construct's own body */
};

/* A parallel construct, or all serial code. */
struct profile_row {
    const char *function; /* NULL for serial code, and only for that */
    const char *file;
    uint32_t line;
    const char *outlined;
    const char *label;     /* the function, and what tells it from other rows if there is no line */
    const char *nested_in; /* the function of the construct around it */
    bool has_nested;       /* constructs, whose rows have some of its threads' time */
    const char *schedule;
    int32_t team_size; /* the largest */
    int64_t samples;
    double wall; /* a fraction of the elapsed time */
    double wall_error;
    double all_waiting; /* the part of `wall` in which a whole team is at a barrier */
    struct profile_split split;
    struct profile_split error;
    /* The part of the error of `work` and `barrier` that is not from chance. */
    double false_waiting;
    const char *withheld; /* why the split has gone to ACTIVITY_UNKNOWN */
    double balance;
    int32_t late_thread;
    struct profile_lateness lateness;
    LIST(struct profile_member) members; /* by number */
    LIST(struct profile_lock) locks;     /* this list and the next have the largest first */
    LIST(struct profile_line) lines;
    LIST(struct profile_line) barriers; /* by their directives; likewise */
    struct profile_gain gain;
};

/* The rows of one process, or of all. */
struct profile_table {
    int64_t samples;
    double effective_samples;
    double seconds;        /* elapsed, while any process was profiled */
    double thread_seconds; /* all thread time */
    int32_t threads;       /* the most of each process, summed over those that ran together */
    double error;          /* of any share, at most */
    struct profile_split split;
    double serial;          /* the serial row's `wall`, less that in MPI */
    double serial_gain;     /* as in a profile_gain, if all threads shared serial code */
    double delayed;         /* the fraction of the elapsed time that delayed samples stand for */
    double speedup_limit;   /* over the present time, with any number of threads */
    bool has_other_threads; /* busy ones, which may already share what seems serial code */
    bool has_unidentified;  /* regions, which take enough time to leave the others' gains open */
    LIST(struct profile_row) rows;     /* by falling `wall` */
    LIST(struct profile_row) absorbed; /* only named: "(unknown region)" has their time */
};

struct profile_thread {
    report_lwp_t lwp; /* 0 stands for all that came after the limit */
    int32_t number;   /* in the outermost team that it was seen in */
    double seconds;
    struct profile_split split; /* fractions of its own time */
};

/* What the kernel counted over the profile. */
struct profile_cpu {
    int32_t allowed;  /* how many CPUs the process may use */
    double used;      /* in CPUs, by all its threads */
    double wanted;    /* that, and the threads that were ready and had no CPU */
    double others;    /* the part of `wanted` that is not OpenMP's threads' */
    double crowded;   /* the fraction of the time with more threads awake than CPUs */
    double quota;     /* its cgroup's, in CPUs */
    double throttled; /* the fraction of the cgroup's periods in which the quota ran out */
};

struct profile_process {
    int64_t pid;
    int64_t rank;
    const char *program;
    struct profile_table table; /* shares of its own thread time */
    struct profile_cpu cpu;
    report_numbers_t cpus; /* that it may use, ascending */
    double start;          /* when `cpu` began to be counted, in seconds on the monotonic clock */
    double end;
    double idle_spinning; /* the share of idle workers that spin */
    double long_spinning; /* the part of that when no region had been seen for long */
    bool spins_forever;   /* the wait policy is active */
    LIST(struct profile_thread) threads; /* in the order in which they were first seen */
};

/* The time that the threads of one process spent with one logical stack, in one way. */
struct profile_stack {
    const struct profile_process *process;
    const struct profile_row *row; /* of the profile's own table */
    sampled_stack_t frames;        /* innermost first; may be empty */
    bool cut;                      /* a limit has cost it its outer frames */
    enum activity activity;
    bool in_mpi;
    const struct sampled_lock *lock;
    double seconds;
};

struct profile_finding {
    struct report_finding finding; /* without threads */
    const char *function;          /* these three are a row's, if it is about one */
    const char *file;
    uint32_t line;
};

struct profile {
    struct profile_table table;
    double process_balance;
    LIST(struct profile_process) processes; /* those with samples, by rank and then as added */
    LIST(struct profile_stack) stacks;      /* their seconds add up to `thread_seconds` */
    LIST(struct profile_finding) findings;
    report_strings_t notes;
    struct arena arena;
};

void profile_free(struct profile *profile);

/* As in JSON: "work", "barrier". */
const char *activity_name(enum activity activity);
double split_total(const struct profile_split *split);
/* The work that is neither in MPI nor asleep. */
double split_computing(const struct profile_split *split);
void split_add(struct profile_split *sum, const struct profile_split *split, double factor);

/* How many of its threads compute, on average. */
double process_useful(const struct profile_process *process);

/* Keeps the end, which says most in C++, Fortran and Cython.  `room` is 4 bytes or more. */
const char *profile_cut_name(struct arena *arena, const char *whole, size_t room);
/* "solve at cg.c:12", with as much as is known. */
const char *profile_place(struct arena *arena, const char *function, const char *file,
                          uint32_t line);
/* That of a construct, or "serial code". */
const char *profile_row_words(struct arena *arena, const struct profile_row *row);
/* "rank 3", "process 4711" */
const char *profile_process_words(struct arena *arena, const struct profile_process *process);
/* "draw at price.c:9, in rand" */
const char *profile_line_words(struct arena *arena, const struct profile_line *line);
/* "critical(matrix)", "the GIL" */
const char *profile_lock_words(const struct profile_lock *lock);

#endif
