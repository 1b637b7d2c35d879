#include <math.h>

#include "../tools.h"
#include "profile/sums.h"
#include "scene.h"
#include "util/clock.h"
#include "util/hash.h"

static void play_scale(void)
{
    struct sampled_construct *chemistry = new_construct("chemistry", 6);
    ticks(chemistry, "WWWW", 48);
    ticks(chemistry, "BBBW", 352);
    ticks(new_construct("assemble", 11), "LWLL", 300);
    ticks(NULL, "WIII", 300);
}

START_TEST(time_is_split_by_region_and_activity)
{
    scene_start();
    play_scale();
    const struct profile_table *table = &scene_profile()->table;
    ck_assert_int_eq(table->samples, 1000);
    assert_near(table->seconds, 10);
    assert_near(table->thread_seconds, 40);
    assert_near(table->speedup_limit, 1 / 0.3);
    assert_near(table->serial_gain, 0.3 * 0.75);

    const struct profile_row *row = table->rows.items;
    ck_assert_str_eq(row->function, "chemistry");
    assert_near(row->wall, 0.4);
    assert_near(row->split.of[ACTIVITY_WORK], 0.136);
    assert_near(row->split.of[ACTIVITY_BARRIER], 0.264);
    assert_near(row->balance, 0.136 / 0.4);
    assert_near(row->gain.barrier, 0.264);
    ck_assert_int_eq(row->late_thread, 3);
    ck_assert_uint_eq(row->lines.items->line, 7);

    row = row_named(table, "assemble");
    ck_assert_str_eq(row->locks.items->name, "critical(matrix)");
    ck_assert_uint_eq(row->locks.items->site.line, 13);
    assert_near(row->locks.items->site.share, 0.225);
    assert_near(row_named(table, NULL)->split.of[ACTIVITY_IDLE], 0.225);
}
END_TEST

START_TEST(the_text_has_the_table)
{
    scene_start();
    play_scale();
    const char *text = scene_text();
    assert_has(text, "process 4711 (scale): 10.0 s, 4 threads, 1,000 samples\n29% of the threads'");
    assert_has(text, " wall  region                work  barrier  lock  idle\n"
                     "  40%  chemistry  scale.c:6   34%      66%              thread 3 is last in "
                     "100% of waits\n");
    assert_has(text, "25%            75%        critical(matrix) at scale.c:13\n");
    assert_has(text, "25%                  75%  mostly main at scale.c:4\n");
    assert_has(text, "at most 3.3 times as fast");
}
END_TEST

START_TEST(no_samples_give_an_empty_profile)
{
    scene_start();
    repeat(&(struct sample){0}, 5);
    ck_assert_uint_eq(scene_profile()->processes.count, 0);
    assert_has(scene_text(), "0 samples");
    assert_has(scene_json(), "{\"format\": 1, \"profile\": {\n  \"samples\": 0,");
}
END_TEST

START_TEST(ticks_count_by_their_weight)
{
    scene_start();
    ticks(NULL, "WI", 100);
    struct sample late = {.weight_ns = 3 * NS_PER_SECOND};
    sample_add(&late, new_construct("solve", 6), "WB", 100);
    late.threads.items[1].weight = 3;
    repeat(&late, 1);
    const struct profile_table *table = &scene_profile()->table;
    assert_near(row_named(table, "solve")->wall, 0.75);
    assert_near(row_named(table, "solve")->split.of[ACTIVITY_BARRIER], 9.0 / 14);
    ck_assert_double_lt(table->effective_samples, 2);
}
END_TEST

START_TEST(threads_count_while_they_exist)
{
    scene_start();
    ticks(NULL, "W", 100);
    ticks(new_construct("solve", 6), "WWWW", 100);
    const struct profile_table *table = &scene_profile()->table;
    assert_near(row_named(table, NULL)->split.of[ACTIVITY_WORK], 0.2);
    assert_near(table->serial, 0.5);
    assert_near(table->serial_gain, 0.375);
    assert_has(scene_text(), "4 threads (2.5 on average)");
}
END_TEST

START_TEST(idle_workers_belong_to_their_own_pools_region)
{
    scene_start();
    struct sample sample = {0};
    sample_add(&sample, NULL, "WIII", 200);
    sample_add(&sample, new_construct("small", 6), "WI", 100);
    sample_add(&sample, new_construct("other", 9), "WW", 300);
    repeat(&sample, 100);
    const struct profile_table *table = &scene_profile()->table;
    assert_near(row_named(table, "small")->split.of[ACTIVITY_IDLE], 1.0 / 8);
    assert_near(row_named(table, NULL)->split.of[ACTIVITY_IDLE], 3.0 / 8);
    assert_near(row_named(table, "small")->wall, 1);
    assert_near(row_named(table, "other")->wall, 1);
    assert_near(table->serial, 0);
    assert_has(scene_text(), "runs with one thread");
}
END_TEST

START_TEST(nested_teams_have_their_own_row)
{
    scene_start();
    struct sampled_construct *outer = new_construct("outer", 6), *inner = new_construct("inner", 9);
    inner->parent = outer;
    struct sample sample = {0};
    sample_add(&sample, outer, "B", 100)->size = 3;
    sample_add(&sample, inner, "WB", 200)->parent = 0;
    sample_add(&sample, inner, "WW", 300)->parent = 0;
    repeat(&sample, 100);
    const struct profile_table *table = &scene_profile()->table;
    const struct profile_row *row = row_named(table, "inner");
    assert_near(row->wall, 1);
    assert_near(row->split.of[ACTIVITY_WORK], 0.6);
    assert_near(row->gain.barrier, 0.5);
    ck_assert_str_eq(row->nested_in, "outer");
    row = row_named(table, "outer");
    assert_near(row->wall, 1);
    assert_near(row->gain.barrier, 1.0 / 3);
    ck_assert_double_lt(row->balance, 0);
}
END_TEST

/* Two threads each need the lock for one half of the region.  Without it that takes half as long,
   although only a quarter of their time is spent waiting for it. */
START_TEST(a_locks_gain_includes_the_wait_that_it_causes_at_the_barrier)
{
    scene_start();
    struct sampled_construct *construct = new_construct("tally", 6);
    ticks(construct, "WL", 100);
    ticks(construct, "BW", 100);
    const struct profile_row *row = scene_profile()->table.rows.items;
    assert_near(row->gain.lock, 0.5);
    assert_near(row->gain.scheduling, 0);
}
END_TEST

START_TEST(constructs_without_names_are_not_serial_code)
{
    scene_start();
    struct report_frame bodies[] = {{.module = "/opt/scale", .offset = 0x11d4},
                                    {.function = "main._omp_fn.0"},
                                    {.function = "main._omp_fn.1"}};
    struct sampled_construct constructs[] = {{.body = bodies},
                                             {.function = "main", .body = bodies + 1},
                                             {.function = "main", .body = bodies + 2}};
    for (size_t i = 0; i < COUNT_OF(constructs); i++)
        ticks(&constructs[i], "WW", 100);
    struct sample sample = {0};
    sample_add(&sample, constructs, "WW", 100)->construct = NULL;
    repeat(&sample, 100);
    const struct profile_table *table = &scene_profile()->table;
    ck_assert_uint_eq(table->rows.count, 5);
    assert_near(row_named(table, "scale+0x11d4")->wall, 0.25);
    assert_near(row_named(table, "(unknown region)")->wall, 0.25);
    ck_assert_double_lt(row_named(table, "main")->gain.all, 0);
    assert_has(scene_text(), "  25%  main._omp_fn.1 ");
}
END_TEST

START_TEST(code_without_names_is_charged_to_its_named_caller)
{
    scene_start();
    const struct report_frame stripped = {.module = "/lib/libz.so.1", .origin = ORIGIN_PROGRAM};
    const struct report_frame copy = {.function = "memcpy", .origin = ORIGIN_SYSTEM};
    const struct report_frame *frames[] = {&copy, &stripped, &stripped, new_frame("save", 20)};
    struct sample sample = {0};
    sample_add(&sample, NULL, "W", 100);
    sample.threads.items->stack = (sampled_stack_t){frames, COUNT_OF(frames)};
    repeat(&sample, 75);
    sample.threads.items->stack.count--;
    sample.threads.items->asleep = true;
    repeat(&sample, 25);
    const char *text = scene_text();
    assert_has(text, "75% of the threads' time was work; 25% asleep");
    assert_has(text, "75%  save at scale.c:20, in libz.so.1\n");
    assert_has(text, "25%  libz.so.1, in memcpy\n");
}
END_TEST

static const char *text_of_stack(sampled_stack_t stack)
{
    scene_start();
    struct sample sample = {0};
    sample_add(&sample, NULL, "W", 100);
    sample.threads.items->stack = stack;
    repeat(&sample, 100);
    return scene_text();
}

#define assert_line(line, ...)                                                                     \
    do {                                                                                           \
        const struct report_frame *frames[] = {__VA_ARGS__};                                       \
        const char *text = text_of_stack((sampled_stack_t){frames, COUNT_OF(frames)});             \
        assert_has(text, "100%  " line "\n");                                                      \
    } while (0)
#define FRAME(...) (&(const struct report_frame){.origin = ORIGIN_PROGRAM, __VA_ARGS__})

START_TEST(a_linkers_stub_is_no_call)
{
    const struct report_frame *draw =
        FRAME(.function = "draw", .file = "dice.c", .line = 9, .module = "/bin/dice");
    assert_line("draw at dice.c:9", FRAME(.module = "/bin/dice"), draw);
    assert_line("draw at dice.c:9, in libz.so.1", FRAME(.module = "/lib/libz.so.1"), draw);
    assert_line("deflate, in libz.so.1", FRAME(.module = "/lib/libz.so.1"),
                FRAME(.function = "deflate", .module = "/lib/libz.so.1"), draw);
}
END_TEST

START_TEST(extensions_and_imports_are_charged_to_the_scripts_line)
{
    const struct report_frame *script = FRAME(.function = "fit", .file = "/ml/train.py", .line = 4);
    const struct report_frame *package =
        FRAME(.function = "norm", .file = "/lib/python3.12/site-packages/numpy/a.py", .line = 7);
    const struct report_frame *importer =
        FRAME(.function = "_find_and_load", .file = "<frozen importlib._bootstrap>", .line = 1);
    const struct report_frame *kernel = FRAME(.function = "dgemm", .module = "/lib/libblas.so");
    assert_line("fit at train.py:4, in dgemm", kernel, package, script);
    assert_line("fit at train.py:4, in import", kernel, package, importer, script);
    assert_line("fit at train.py:4, in import", package, importer, script);

    assert_line("norm at a.py:7", package, script);
    assert_line("fit at train.py:4", script, importer,
                FRAME(.function = "main", .file = "/ml/main.py", .line = 1));
    assert_line("step at ext.c:3",
                FRAME(.function = "step", .file = "ext.c", .line = 3, .module = "/ml/ext.so"),
                script);
    assert_line("dgemm", kernel,
                FRAME(.function = "lloyd", .construct = "parallel", .module = "/ml/ext.so"),
                script);
}
END_TEST

START_TEST(ranks_are_merged_by_source_place)
{
    scene_start();
    for (int rank = 63; rank >= 0; rank--) {
        scene_add_process(rank);
        ticks(new_construct("solve", 6), "WW", rank == 17 ? 100 : 50);
        ticks(NULL, "MI", rank == 17 ? 0 : 50);
    }
    const struct profile *profile = scene_profile();
    ck_assert_uint_eq(profile->table.rows.count, 2);
    ck_assert_int_eq(profile->processes.items[17].rank, 17);
    assert_near(row_named(&profile->table, "solve")->wall, 65.0 / 128);
    assert_near(profile->table.split.mpi, 63.0 / 256);
    assert_near(profile->process_balance, 65.0 / 128);
    assert_near(profile->table.effective_samples, 6400);
    ck_assert_double_lt(profile->table.speedup_limit, 0);
    ck_assert_str_eq(row_named(&profile->table, NULL)->lines.items->call, "MPI_Allreduce");

    const char *text = scene_text();
    assert_has(text, "64 ranks (scale): 1.0 s, 128 threads");
    assert_has(text, "idle\n  rank 17        2  100%\n");
    assert_has(text, "... and 56 more processes");
}
END_TEST

/* Of 50 samples, the first rank works in `first`, and the others in up to `spread` more than
   `least`. */
static double balance_of_ranks(int first, int least, int spread)
{
    scene_start();
    for (int rank = 0; rank < 16; rank++) {
        int working = rank ? least + rank % (spread + 1) : first;
        scene_add_process(rank);
        ticks(new_construct("solve", 6), "WW", working);
        ticks(NULL, "MI", 50 - working);
    }
    return scene_profile()->process_balance;
}

START_TEST(a_balance_of_ranks_that_chance_explains_is_withheld)
{
    ck_assert_double_lt(balance_of_ranks(25, 20, 10), 0);
    assert_near(balance_of_ranks(25, 25, 0), 1);
    assert_near(balance_of_ranks(20, 2, 0), 50.0 / 16 / 20);
}
END_TEST

START_TEST(many_delayed_samples_get_a_note_if_they_may_have_added_waiting)
{
    scene_start();
    const struct sampled_construct *solve = new_construct("solve", 6);
    struct sample delayed = {.is_delayed = true};
    sample_add(&delayed, solve, "WB", 100);
    ticks(solve, "WB", 75);
    repeat(&delayed, 5);
    assert_lacks(scene_text(), "ompstack was busy");
    repeat(&delayed, 20);
    assert_has(scene_text(), "had no CPU when the samples of 25% of the time were due");

    scene_start();
    delayed = (struct sample){.is_delayed = true};
    sample_add(&delayed, NULL, "W", 100);
    repeat(&delayed, 100);
    assert_lacks(scene_text(), "ompstack was busy");
}
END_TEST

START_TEST(processes_may_run_one_after_another)
{
    scene_start();
    for (uint64_t second = 0; second < 40; second += 4) {
        scene_add_process(REPORT_NONE);
        struct sample sample = {.time_ns = (1000 + second) * NS_PER_SECOND};
        sample_add(&sample, new_construct("solve", 6), second ? "WW" : "WB", 100);
        repeat(&sample, 100);
    }
    const struct profile_table *table = &scene_profile()->table;
    assert_near(table->seconds, 10);
    ck_assert_int_eq(table->threads, 2);
    assert_near(table->rows.items->gain.barrier, 0.05);
}
END_TEST

START_TEST(a_split_without_support_is_unknown)
{
    scene_start();
    ticks(new_construct("solve", 6), "WB", 19);
    assert_near(scene_profile()->table.split.of[ACTIVITY_UNKNOWN], 1);
    assert_has(scene_text(), "With fewer than 20 samples");

    struct sample sample = {.unknown_reason = "No thread was stopped."};
    sample_add(&sample, new_construct("tiny", 9), "WL", 100)->brief = true;
    repeat(&sample, 81);
    const struct profile *profile = scene_profile();
    const struct profile_row *row = row_named(&profile->table, "tiny");
    assert_near(row->wall, 0.81);
    assert_near(row->split.of[ACTIVITY_UNKNOWN], 0.81);
    assert_near(profile->table.split.of[ACTIVITY_BARRIER], 0.095);
    assert_near(profile->processes.items->threads.items->split.of[ACTIVITY_UNKNOWN], 0.81);
    ck_assert_uint_eq(row->locks.count + row->members.count + profile->findings.count, 0);
    ck_assert_double_lt(row->gain.all, 0);
    FOR_EACH (stack, profile->stacks)
        ck_assert_int_ne(stack->activity, ACTIVITY_LOCK);
    assert_has(scene_text(), "Leave one CPU free");
    assert_has(scene_text(), "note: No thread was stopped.");
}
END_TEST

START_TEST(nothing_is_lost_at_the_limits)
{
    enum { TICKS = MAX_CELLS + 5000, CONSTRUCTS = MAX_ROWS + 76 };
    scene_start();
    struct sampled_construct *constructs[CONSTRUCTS];
    for (uint32_t i = 0; i < CONSTRUCTS; i++)
        constructs[i] = new_construct("solve", i + 1);
    struct sample sample = {0};
    struct sampled_team *team = sample_add(&sample, constructs[0], "W", 100);
    const struct report_frame *frames[CUT_DEPTH + 1];
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        frames[i] = constructs[i]->body;
    sample.threads.items->stack = (sampled_stack_t){frames, COUNT_OF(frames)};
    for (uint32_t i = 0; i < TICKS; i++) {
        team->construct = constructs[i % CONSTRUCTS];
        frames[0] = constructs[i / CONSTRUCTS]->body;
        sample.threads.items->lwp = 100 + i % 1031;
        repeat(&sample, 1);
    }
    const struct profile *profile = scene_profile();
    assert_near(profile->table.thread_seconds, TICKS * 0.01);
    ck_assert_uint_eq(profile->table.rows.count, MAX_ROWS + 1);
    ck_assert_str_eq(profile->table.rows.items->function, "(further regions)");
    ck_assert_uint_eq(profile->processes.items->threads.count, MAX_THREADS + 1);
    ck_assert_uint_le(profile->stacks.count, MAX_STACKS + MAX_ROWS + 1);
    assert_has(scene_text(), "1023 smaller regions");
    assert_has(scene_text(), "too many different stacks");
}
END_TEST

START_TEST(names_stay_text_and_within_the_width)
{
    char name[300];
    memset(name, 'n', sizeof name - 1);
    name[sizeof name - 1] = '\0';
    scene_start();
    ticks(new_construct("a\033[2J\nb", 6), "WBLS", 100);
    ticks(new_construct(name, 9), "M?BBI", 100);
    ticks(new_construct(name, 12), "BBBW", 100);
    assert_has(scene_text(), "a\\x1b[2J\\x0ab  scale.c:6");
    assert_lacks(scene_text(), "\033");
    assert_has(scene_json(), "\"a\\u001b[2J");
}
END_TEST

static double random_fraction(uint64_t *state)
{
    *state = hash_number(*state, 0);
    return (double)(*state >> 11) / (double)BIT(53);
}

/* The worst case: all threads of a rank do the same, and one tick in twenty is ten times as long
   as the others. */
static bool bounds_hold(double truth, uint64_t seed)
{
    scene_start();
    struct sampled_construct *construct = new_construct("solve", 6);
    struct sample samples[2] = {0};
    sample_add(&samples[0], NULL, "WIII", 100);
    sample_add(&samples[1], construct, "WWWW", 100);
    uint64_t state = seed;
    for (int rank = 0; rank < 2; rank++) {
        scene_add_process(rank);
        for (int i = 0; i < 200; i++) {
            struct sample *sample = &samples[i == 0 || random_fraction(&state) < truth];
            sample->weight_ns =
                i == 0 ? 1 : (random_fraction(&state) < 0.05 ? 100 : 10) * NS_PER_MS;
            repeat(sample, 1);
        }
    }
    const struct profile_table *table = &scene_profile()->table;
    const struct profile_row *row = row_named(table, "solve");
    return fabs(row->wall - truth) <= fmin(row->wall_error, table->error)
           && fabs(row->split.of[ACTIVITY_WORK] - truth) <= row->error.of[ACTIVITY_WORK];
}

START_TEST(error_bounds_hold_as_often_as_they_say)
{
    enum { RUNS = 1000 };
    const double truths[] = {0.005, 0.05, 0.2, 0.5, 0.9};
    for (size_t i = 0; i < COUNT_OF(truths); i++) {
        int held = 0;
        for (uint64_t run = 0; run < RUNS; run++)
            held += bounds_hold(truths[i], hash_number(i, run));
        /* 95%, less two standard deviations of this count. */
        ck_assert_int_ge(held, 936);
        if (truths[i] == 0.5)
            ck_assert_int_le(held, 985);
    }
}
END_TEST

START_TEST(nothing_is_said_of_scaling_without_support)
{
    scene_start();
    ticks(NULL, "WIII", 2);
    ticks(new_construct("solve", 6), "WWWW", 1);
    ck_assert_double_lt(scene_profile()->table.speedup_limit, 0);
    assert_lacks(scene_text(), "times as fast");
    assert_lacks(scene_text(), "serial code shared");

    /* Another runtime's regions are not seen. */
    scene_start();
    ticks(NULL, "?", 100);
    ck_assert_double_lt(scene_profile()->table.serial, 0);
    ck_assert_double_lt(scene_profile()->table.speedup_limit, 0);
    assert_lacks(scene_text(), "No parallel region");

    scene_start();
    ticks(NULL, "W", 100);
    assert_has(scene_text(), "No parallel region");
}
END_TEST

START_TEST(a_sleep_cannot_be_shared)
{
    scene_start();
    ticks(NULL, "zi", 100);
    ticks(NULL, "WI", 100);
    ticks(new_construct("solve", 6), "WW", 200);
    assert_near(scene_profile()->table.serial, 0.5);
    assert_near(scene_profile()->table.serial_gain, 0.125);
}
END_TEST

START_TEST(only_barriers_with_a_directive_are_listed)
{
    scene_start();
    struct sample sample = {0};
    sample_add(&sample, new_construct("solve", 6), "WB", 100);
    repeat(&sample, 100);
    assert_lacks(scene_text(), "whose barriers");
    sample.threads.items[1].barrier = new_frame("solve", 35);
    repeat(&sample, 100);
    assert_has(scene_text(), "whose barriers");
    assert_has(scene_text(), "25%  solve at scale.c:35");
}
END_TEST

START_TEST(a_replaced_process_leaves_nothing)
{
    scene_start();
    ticks(new_construct("gone", 6), "WB", 100);
    scene_replace_process(99);
    ticks(new_construct("solve", 6), "WW", 50);
    const struct profile *profile = scene_profile();
    ck_assert_int_eq(profile->processes.items->pid, 99);
    ck_assert_int_eq(profile->table.samples, 50);
    assert_lacks(scene_json(), "gone");
}
END_TEST

RUN_TESTS("sums", a_replaced_process_leaves_nothing, a_sleep_cannot_be_shared,
          only_barriers_with_a_directive_are_listed, nothing_is_said_of_scaling_without_support,
          time_is_split_by_region_and_activity, the_text_has_the_table,
          no_samples_give_an_empty_profile, ticks_count_by_their_weight,
          threads_count_while_they_exist, idle_workers_belong_to_their_own_pools_region,
          nested_teams_have_their_own_row, processes_may_run_one_after_another,
          a_locks_gain_includes_the_wait_that_it_causes_at_the_barrier,
          constructs_without_names_are_not_serial_code,
          code_without_names_is_charged_to_its_named_caller, ranks_are_merged_by_source_place,
          a_linkers_stub_is_no_call, extensions_and_imports_are_charged_to_the_scripts_line,
          a_split_without_support_is_unknown, nothing_is_lost_at_the_limits,
          names_stay_text_and_within_the_width, a_balance_of_ranks_that_chance_explains_is_withheld,
          many_delayed_samples_get_a_note_if_they_may_have_added_waiting,
          error_bounds_hold_as_often_as_they_say)
