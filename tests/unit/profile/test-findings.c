#include "../tools.h"
#include "diagnose/text/remedies.h"
#include "scene.h"
#include "util/hash.h"

static void assert_no_finding(void)
{
    ck_assert_msg(scene_profile()->findings.count == 0, "%.3000s", scene_text());
}

static const struct report_finding *only_finding(enum finding_kind kind)
{
    ck_assert_msg(scene_profile()->findings.count == 1, "%.3000s", scene_text());
    const struct report_finding *finding = &scene_profile()->findings.items->finding;
    ck_assert_str_eq(finding_name(finding->kind), finding_name(kind));
    ck_assert_uint_gt(finding->evidence.count, 0);
    return finding;
}

/* A region that begins with all at work, and ends as `end` says. */
static void play_region(const char *end, int count, const char *schedule)
{
    struct sampled_construct *construct = new_construct("solve", 6);
    ticks(construct, "WWWW", 400 - count);
    struct sample sample = {0};
    sample_add(&sample, construct, end, 100)->schedule = schedule;
    repeat(&sample, count);
}

START_TEST(a_straggler_gets_the_advice_that_fits)
{
    static const struct {
        const char *end, *schedule, *advice;
    } cases[] = {{"BBBW", NULL, "schedule(dynamic)"},     {"BBWW", "static", "schedule(dynamic)"},
                 {"BBBW", "dynamic", "smaller chunks"},   {"BBBW", "guided", "smaller chunks"},
                 {"BBBW", "sections", "longest section"}, {"BBBt", NULL, "longest tasks"},
                 {"oBBB", NULL, "single or master"},      {"MBBB", NULL, "in MPI"},
                 {"BzBB", NULL, "sleeps in the kernel"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scene_start();
        play_region(cases[i].end, 200, cases[i].schedule);
        const char *remedy = only_finding(FINDING_STRAGGLER)->remedy;
        assert_has(remedy, cases[i].advice);
        /* Without the source, a part that one thread runs may be a loop too. */
        ck_assert(i < 2 || cases[i].end[0] == 'o' || !strstr(remedy, "dynamic"));
    }
    assert_has(only_finding(FINDING_STRAGGLER)->message, "solve at scale.c:6");
    assert_has(only_finding(FINDING_STRAGGLER)->message, "for thread 1.");
}
END_TEST

START_TEST(a_single_part_is_known_whichever_thread_runs_it)
{
    scene_start();
    struct sampled_construct *construct = new_construct("solve", 6);
    ticks(construct, "WW", 100);
    ticks(construct, "oB", 150);
    ticks(construct, "Bo", 150);
    assert_has(only_finding(FINDING_STRAGGLER)->remedy, "single or master");
    ck_assert_int_eq(scene_profile()->table.rows.items->late_thread, REPORT_NONE);
}
END_TEST

START_TEST(a_dear_branch_in_one_threads_iterations_is_no_single_part)
{
    scene_start();
    struct sampled_construct *construct = new_construct("solve", 6);
    ticks(construct, "oWWW", 120);
    ticks(construct, "oBBB", 280);
    assert_has(only_finding(FINDING_STRAGGLER)->remedy, "schedule(dynamic)");
}
END_TEST

START_TEST(the_source_tells_a_loop_from_a_single_part)
{
    const enum lateness constructs[] = {LATE_STATIC_LOOP, LATE_DYNAMIC_LOOP, LATE_SINGLE};
    for (size_t i = 0; i < COUNT_OF(constructs); i++) {
        scene_start();
        struct sample sample = {0};
        sample_add(&sample, new_construct("solve", 6), "oBBB", 100);
        sample.threads.items[0].construct = constructs[i];
        repeat(&sample, 100);
        ck_assert_str_eq(only_finding(FINDING_STRAGGLER)->remedy, remedy_straggler(constructs[i]));
    }
}
END_TEST

enum { LARGE_TEAM = 65, EVERYONE = -1, NOBODY = -2 };

/* Each tick examines the primary and 16 workers, drawn by chance.  `busy` is a thread's number. */
static void play_large_team(const struct sampled_construct *construct, int busy, int count)
{
    enum { EXAMINED = 16, WORKERS = LARGE_TEAM - 1 };
    char letters[LARGE_TEAM + 1] = "";
    for (int i = 0; i < LARGE_TEAM; i++)
        letters[i] = busy == EVERYONE || busy == i ? 'W' : 'B';
    for (int tick = 0; tick < count; tick++) {
        struct sample sample = {0};
        sample_add(&sample, construct, letters, 100);
        struct sampled_thread *workers = sample.threads.items + 1;
        for (size_t i = 0; i < EXAMINED; i++) {
            size_t other = i + hash_number(hash_number(0, tick), i) % (WORKERS - i);
            struct sampled_thread drawn = workers[other];
            workers[other] = workers[i];
            workers[i] = drawn;
            workers[i].weight = (double)WORKERS / EXAMINED;
        }
        sample.threads.count = 1 + EXAMINED;
        repeat(&sample, 1);
    }
}

START_TEST(a_team_that_is_examined_in_part_is_judged_as_a_whole)
{
    scene_start();
    play_large_team(new_construct("solve", 6), 40, 400);
    assert_has(only_finding(FINDING_STRAGGLER)->message, "for thread 40.");
    assert_lacks(scene_text(), "all wait");

    /* The threads take long to wake, and chance alone gives some of them more work. */
    scene_start();
    struct sampled_construct *brief = new_construct("brief", 6);
    play_large_team(brief, EVERYONE, 100);
    play_large_team(brief, NOBODY, 200);
    play_large_team(brief, 0, 25);
    assert_no_finding();
    ck_assert_double_gt(row_named(&scene_profile()->table, "brief")->balance, 0.9);
}
END_TEST

START_TEST(some_waiting_is_healthy)
{
    scene_start();
    play_region("BBBW", 60, NULL);
    assert_no_finding();

    scene_start();
    play_region("WLWW", 100, NULL);
    assert_no_finding();

    /* The threads take long to wake. */
    scene_start();
    struct sampled_construct *brief = new_construct("brief", 6);
    ticks(brief, "BBBB", 248);
    ticks(brief, "WBBB", 152);
    assert_no_finding();
    assert_has(scene_text(), "all wait in 62% of samples");

    /* Bad regions that hardly matter. */
    scene_start();
    ticks(new_construct("solve", 6), "WWWW", 1000);
    ticks(new_construct("report", 9), "BBBW", 30);
    ticks(new_construct("merge", 12), "LLLW", 30);
    assert_no_finding();
}
END_TEST

START_TEST(a_lock_that_makes_threads_late_is_contention)
{
    scene_start();
    struct sampled_construct *construct = new_construct("solve", 6);
    const char *const turns[] = {"WLLL", "BWLL", "BBWL", "BBBW"};
    for (size_t i = 0; i < COUNT_OF(turns); i++)
        ticks(construct, turns[i], 100);
    const struct report_finding *finding = only_finding(FINDING_CONTENTION);
    assert_has(finding->message, "critical(matrix)");
    assert_has(finding->evidence.items[0], "scale.c:8");

    scene_start();
    ticks(new_construct("draw", 6), "RRWR", 100);
    assert_has(only_finding(FINDING_CONTENTION)->remedy, "rand_r");
    assert_has(only_finding(FINDING_CONTENTION)->message, "rand");
}
END_TEST

START_TEST(a_lock_in_printing_gets_the_advice_for_streams)
{
    const char *advice = remedy_contention(WAIT_STDIO, NULL);
    static const char *const calls[] = {"fprintf", "__printf_chk", "_IO_fwrite", "puts", "fputc"};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        ck_assert_str_eq(remedy_contention(WAIT_SYSTEM_LOCK, calls[i]), advice);
    ck_assert_str_ne(remedy_contention(WAIT_SYSTEM_LOCK, "localtime"), advice);
    ck_assert_str_ne(remedy_contention(WAIT_SYSTEM_LOCK, "snprintf"), advice);
    ck_assert_str_ne(remedy_contention(WAIT_ALLOCATOR, "fprintf"), advice);
}
END_TEST

START_TEST(the_work_in_rand_counts_towards_its_contention)
{
    for (int in_rand = 0; in_rand < 2; in_rand++) {
        scene_start();
        struct sampled_construct *construct = new_construct("draw", 6);
        ticks(construct, "RWWW", 200);
        struct sample sample = {0};
        sample_add(&sample, construct, in_rand ? "RRWW" : "WWWW", 100);
        FOR_EACH (thread, sample.threads)
            thread->activity = ACTIVITY_WORK;
        repeat(&sample, 200);
        ck_assert_uint_eq(scene_profile()->findings.count, in_rand);
    }
    assert_has(only_finding(FINDING_CONTENTION)->remedy, "rand_r");
}
END_TEST

START_TEST(much_overhead_gets_a_hint)
{
    scene_start();
    play_region("SSSW", 60, "dynamic");
    ck_assert_uint_eq(scene_profile()->notes.count, 0);
    scene_start();
    play_region("SSSW", 300, "dynamic");
    assert_has(scene_profile()->notes.items[0], "chunk size");
    scene_start();
    play_region("BBBB", 300, NULL);
    assert_has(scene_profile()->notes.items[0], "little work between barriers");
}
END_TEST

static void play_counted(const char *end, int count, struct counts counts)
{
    counts.seconds = 0;
    count_usage(counts);
    play_region(end, count, NULL);
    counts.seconds = 4;
    count_usage(counts);
}

START_TEST(a_thread_that_lacks_a_cpu_is_no_straggler)
{
    scene_start();
    play_counted(
        "BBBW", 200,
        (struct counts){
            .cpus = 4, .threads = 4, .running = {0.5, 0.5, 0.5, 0.5}, .queued = {0, 0, 0, 0.5}});
    assert_no_finding();
    assert_has(scene_text(), "no CPU for 20% of the time");

    /* All lack one alike, and one has more work. */
    scene_start();
    play_counted("BBBW", 200,
                 (struct counts){.cpus = 4,
                                 .threads = 4,
                                 .running = {0.25, 0.25, 0.25, 0.5},
                                 .queued = {0.25, 0.25, 0.25, 0.5}});
    only_finding(FINDING_STRAGGLER);
}
END_TEST

START_TEST(threads_that_are_woken_for_a_lock_are_not_too_many)
{
    struct counts counts = {
        .cpus = 2, .threads = 4, .running = {0.5, 0.5, 0.5, 0.5}, .queued = {0.3, 0.3, 0.3, 0.3}};
    scene_start();
    play_counted("RRWR", 400, counts);
    only_finding(FINDING_CONTENTION);

    scene_start();
    play_counted("WWWR", 400, counts);
    assert_has(scene_text(), "[oversubscribed]");
    assert_has(scene_text(), "[contention]");
}
END_TEST

START_TEST(a_single_part_is_found_on_a_busy_machine)
{
    for (int is_single = 0; is_single < 2; is_single++) {
        struct counts counts = {.cpus = 2, .threads = 2, .running = {.3, .3}, .queued = {.2, .2}};
        scene_start();
        count_usage(counts);
        struct sampled_construct *construct = new_construct("solve", 6);
        for (int late = 0; late < 2; late++) {
            struct sample sample = {0};
            sample_add(&sample, construct, late ? "BW" : "WB", 100);
            sample.threads.items[late].construct = is_single ? LATE_SINGLE : LATE_STATIC_LOOP;
            repeat(&sample, 200);
        }
        counts.seconds = 4;
        count_usage(counts);
        ck_assert_uint_eq(scene_profile()->findings.count, is_single);
    }
}
END_TEST

START_TEST(serial_code_may_be_parallel_in_another_pool)
{
    for (int is_busy = 0; is_busy < 2; is_busy++) {
        struct counts counts = {.cpus = 8, .threads = 5, .running = {1, .5, .5, .5, is_busy * .5}};
        scene_start();
        count_usage(counts);
        ticks(NULL, "WIII", 200);
        ticks(new_construct("solve", 6), "WWWW", 200);
        counts.seconds = 4;
        count_usage(counts);
        assert_has(scene_text(), is_busy ? "not OpenMP's were busy" : "2.0 times as fast");
        assert_lacks(scene_text(), is_busy ? "times as fast" : "not OpenMP's were busy");
    }
}
END_TEST

START_TEST(a_quota_matters_if_it_throttles_during_the_profile)
{
    struct counts counts = {.cpus = 8, .threads = 4, .running = {1, 1, 1, 1}, .quota = 1.5};
    scene_start();
    play_counted("WWWW", 0, counts);
    assert_no_finding();

    counts.throttled = 0.9;
    scene_start();
    play_counted("WWWW", 0, counts);
    assert_has(only_finding(FINDING_CPU_QUOTA)->message, "1.5 CPUs");
    assert_has(only_finding(FINDING_CPU_QUOTA)->message, "90%");
    assert_has(only_finding(FINDING_CPU_QUOTA)->remedy, "OMP_NUM_THREADS");

    counts.quota = 4;
    scene_start();
    play_counted("WWWW", 0, counts);
    assert_lacks(only_finding(FINDING_CPU_QUOTA)->remedy, "OMP_NUM_THREADS");
}
END_TEST

START_TEST(processes_are_too_many_only_on_the_same_cpus_at_the_same_time)
{
    struct counts first = {
        .cpus = 4, .threads = 4, .running = {0.5, 0.5, 0.5, 0.5}, .queued = {0.5, 0.5, 0.5, 0.5}};
    struct counts seconds[] = {first, first, first};
    seconds[0].first_cpu = 4;
    seconds[1].start = 5;
    for (size_t i = 0; i < COUNT_OF(seconds); i++) {
        scene_start();
        play_counted("WWWW", 0, first);
        scene_add_process(REPORT_NONE);
        play_counted("WWWW", 0, seconds[i]);
        if (i < 2)
            assert_no_finding();
    }
    assert_has(only_finding(FINDING_OVERSUBSCRIBED)->message, "2 processes share 4 CPUs");
    assert_has(only_finding(FINDING_OVERSUBSCRIBED)->remedy, "OMP_NUM_THREADS=2");
    assert_lacks(only_finding(FINDING_OVERSUBSCRIBED)->remedy, "BLAS");
}
END_TEST

START_TEST(other_pools_count_only_if_they_are_busy)
{
    struct counts counts = {.cpus = 4, .threads = 8, .running = {1, 1, 1, 1}};
    scene_start();
    play_counted("WWWW", 0, counts);
    assert_no_finding();

    for (size_t i = 0; i < counts.threads; i++)
        counts.running[i] = counts.queued[i] = 0.5;
    scene_start();
    play_counted("WWWW", 0, counts);
    assert_has(only_finding(FINDING_OVERSUBSCRIBED)->remedy, "OPENBLAS_NUM_THREADS");

    /* The average falls to 3.2 threads, as it does over a long start. */
    counts.seconds = 10;
    for (size_t i = 0; i < counts.threads; i++)
        counts.running[i] = counts.queued[i] = 0.2;
    count_usage(counts);
    assert_has(only_finding(FINDING_OVERSUBSCRIBED)->message, "For 40% of the time");
}
END_TEST

START_TEST(a_worker_that_was_not_known_at_first_is_no_other_pools)
{
    struct counts counts = {.cpus = 8, .threads = 6, .running = {1, 1, 1, 1, 1, 1}};
    scene_start();
    play_counted("WWWW", 0, counts);
    assert_near(scene_profile()->processes.items->cpu.others, 2);
    counts.seconds = 10;
    counts.users[4] = USER_OPENMP;
    count_usage(counts);
    assert_near(scene_profile()->processes.items->cpu.others, 1);
}
END_TEST

static void play_displaced(double barrier_rate)
{
    scene_start();
    struct sampled_construct *construct = new_construct("solve", 6);
    struct sample working = {.lag_ns = 100000}, waiting = working;
    sample_add(&working, construct, "WW", 100)->barrier_rate = barrier_rate;
    sample_add(&waiting, construct, "BW", 100)->barrier_rate = barrier_rate;
    repeat(&working, 500);
    repeat(&waiting, 500);
}

START_TEST(waiting_that_the_sampler_may_have_caused_is_no_straggler)
{
    play_displaced(0);
    only_finding(FINDING_STRAGGLER);
    double chance = scene_profile()->table.error;

    /* One of two threads, for 0.1 ms of every 0.5. */
    play_displaced(2000);
    const struct profile_table *table = &scene_profile()->table;
    assert_near(table->split.of[ACTIVITY_BARRIER], 0.25 - 0.05);
    assert_near(table->error, chance + 0.05);
    assert_near(table->rows.items->gain.barrier, 0.2);
    assert_near(table->rows.items->members.items[0].work, 0.25 + 0.05);
    assert_no_finding();
}
END_TEST

START_TEST(a_team_of_one_waits_for_nobody)
{
    scene_start();
    ticks(new_construct("solve", 6), "B", 100);
    assert_has(scene_text(), "100% starting and ending regions");
    assert_lacks(scene_text(), "wait");
    assert_lacks(scene_text(), "if clause");
}
END_TEST

START_TEST(a_large_team_is_too_many_though_the_average_is_not)
{
    struct counts counts = {
        .cpus = 2, .threads = 4, .running = {0.8, 0.2, 0.2, 0.2}, .queued = {0.2, 0.2, 0.2, 0.2}};
    scene_start();
    count_usage(counts);
    ticks(NULL, "WIII", 240);
    ticks(new_construct("solve", 6), "WWWW", 160);
    counts.seconds = 4;
    count_usage(counts);
    assert_has(only_finding(FINDING_OVERSUBSCRIBED)->message, "For 40% of the time");
    assert_lacks(only_finding(FINDING_OVERSUBSCRIBED)->remedy, "--bind-to");
}
END_TEST

START_TEST(a_rank_may_be_bound_to_too_few_cpus)
{
    scene_start();
    scene_add_process(0);
    play_counted(
        "WWWW", 0,
        (struct counts){.cpus = 1, .threads = 2, .running = {0.5, 0.5}, .queued = {0.5, 0.5}});
    assert_has(only_finding(FINDING_OVERSUBSCRIBED)->remedy, "--bind-to");
}
END_TEST

static void play_pauses(const char *pause, int length, bool is_active)
{
    scene_start();
    struct sampled_construct *construct = new_construct("solve", 6);
    struct sample sample = {.spins_forever = is_active};
    sample_add(&sample, NULL, pause, 100);
    for (int i = 0; i < 400; i += length) {
        ticks(construct, "WWWW", length);
        repeat(&sample, length);
    }
}

START_TEST(idle_workers_may_spin_briefly)
{
    play_pauses("Wiii", 1, false);
    assert_no_finding();
    play_pauses("WIII", 200, false);
    assert_no_finding();

    play_pauses("Wiii", 200, false);
    assert_lacks(only_finding(FINDING_IDLE_SPINNING)->message, "active");
    play_pauses("Wiii", 5, true);
    assert_has(only_finding(FINDING_IDLE_SPINNING)->message, "active");
    assert_has(only_finding(FINDING_IDLE_SPINNING)->remedy, "OMP_WAIT_POLICY=passive");
}
END_TEST

static void play_partly_identified(int all_working, int unidentified)
{
    scene_start();
    struct sampled_construct *construct = new_construct("solve", 6);
    ticks(construct, "BBBW", 200);
    ticks(construct, "WWWW", all_working);
    struct sample sample = {0};
    sample_add(&sample, construct, "WWWW", 100)->construct = NULL;
    repeat(&sample, unidentified);
}

START_TEST(a_region_that_is_known_only_when_it_waits_joins_the_unknown_ones)
{
    play_partly_identified(0, 1300);
    const struct profile *profile = scene_profile();
    const struct profile_row *row = profile->table.rows.items;
    ck_assert_str_eq(row->function, "(unknown region)");
    ck_assert_double_eq_tol(row->wall, 1, 1e-6);
    ck_assert_double_eq_tol(row->split.of[ACTIVITY_BARRIER], 0.1, 1e-6);
    assert_has(profile->notes.items[1], "includes solve");
    assert_no_finding();

    play_partly_identified(0, 20);
    assert_has(only_finding(FINDING_STRAGGLER)->message, "solve");
    play_partly_identified(100, 200);
    assert_has(only_finding(FINDING_STRAGGLER)->message, "solve");

    /* Here the late thread's own stack shows the region. */
    play_partly_identified(0, 1300);
    struct sample sample = {0};
    sample_add(&sample, new_construct("solve", 6), "BBBW", 100);
    sample.threads.items[3].is_unwound = true;
    repeat(&sample, 200);
    assert_near(row_named(&scene_profile()->table, "solve")->wall, 4.0 / 17);
}
END_TEST

RUN_TESTS("findings", a_straggler_gets_the_advice_that_fits,
          a_region_that_is_known_only_when_it_waits_joins_the_unknown_ones,
          a_single_part_is_known_whichever_thread_runs_it,
          a_dear_branch_in_one_threads_iterations_is_no_single_part,
          the_source_tells_a_loop_from_a_single_part,
          a_team_that_is_examined_in_part_is_judged_as_a_whole, some_waiting_is_healthy,
          a_lock_that_makes_threads_late_is_contention, a_thread_that_lacks_a_cpu_is_no_straggler,
          a_lock_in_printing_gets_the_advice_for_streams,
          the_work_in_rand_counts_towards_its_contention, much_overhead_gets_a_hint,
          threads_that_are_woken_for_a_lock_are_not_too_many,
          a_single_part_is_found_on_a_busy_machine, serial_code_may_be_parallel_in_another_pool,
          a_quota_matters_if_it_throttles_during_the_profile,
          processes_are_too_many_only_on_the_same_cpus_at_the_same_time,
          other_pools_count_only_if_they_are_busy,
          a_large_team_is_too_many_though_the_average_is_not, a_rank_may_be_bound_to_too_few_cpus,
          idle_workers_may_spin_briefly, a_worker_that_was_not_known_at_first_is_no_other_pools,
          waiting_that_the_sampler_may_have_caused_is_no_straggler, a_team_of_one_waits_for_nobody)
