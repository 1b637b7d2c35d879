/* Made-up samples, and the profile that they give. */
#ifndef TESTS_UNIT_PROFILE_SCENE_H
#define TESTS_UNIT_PROFILE_SCENE_H

#include <check.h>
#include <string.h>

#include "profile/make.h"

#define assert_near(value, expected) ck_assert_double_eq_tol(value, expected, 1e-6)
#define assert_has(text, part)                                                                     \
    ck_assert_msg(strstr(text, part), "no \"%s\" in:\n%.3000s", part, text)
#define assert_lacks(text, part)                                                                   \
    ck_assert_msg(!strstr(text, part), "\"%s\" in:\n%.3000s", part, text)

/* Forgets the last scene.  Samples go to the process that was added last. */
void scene_start(void);
void scene_add_process(int64_t rank);
void scene_replace_process(int64_t pid);

/* Each call gives a new object, as each process has its own. */
struct sampled_construct *new_construct(const char *function, uint32_t line);
struct report_frame *new_frame(const char *function, uint32_t line);

/* A letter for each thread.  They are numbered from 0, and their LWPs from `first_lwp`.
     W works          o works on a line of its own   t runs a task    z works, asleep   M is in MPI
     B is at a barrier    L waits for critical(matrix)    R waits for the lock in rand
     S schedules      I is idle, asleep              i is idle, spinning                ? is unknown
   The team is serial code if `construct` is NULL.  Idle threads are no members. */
struct sampled_team *sample_add(struct sample *sample, const struct sampled_construct *construct,
                                const char *threads, report_lwp_t first_lwp);
/* `count` ticks, of 10 ms unless the sample has a weight. */
void repeat(struct sample *sample, int count);
/* Both, for a single team. */
void ticks(const struct sampled_construct *construct, const char *threads, int count);

/* What the kernel counts over `seconds`.  Threads from LWP 100 on each run and queue for these
   fractions of the time.  Call it before the samples with 0 seconds, and again after them. */
struct counts {
    double start;
    double seconds;
    uint32_t first_cpu;
    uint32_t cpus;
    size_t threads;
    double running[8];
    double queued[8];
    enum thread_user users[8]; /* by default another library, unless a sample has the thread */
    double quota;
    double throttled;
};

void count_usage(struct counts counts);

/* Each makes the profile anew, and checks its sums.  The one before is freed. */
const struct profile *scene_profile(void);
const char *scene_text(void);
const char *scene_json(void);
/* NULL names serial code. */
const struct profile_row *row_named(const struct profile_table *table, const char *function);

#endif
