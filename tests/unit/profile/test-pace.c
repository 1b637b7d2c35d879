#include "../tools.h"
#include "ompstack/profile/pace.h"
#include "util/clock.h"

#define MS NS_PER_MS
#define START (1000 * NS_PER_SECOND)

START_TEST(ticks_are_uneven_and_keep_the_rate)
{
    struct pace pace = pace_every(10 * MS, START);
    uint64_t due = START, shortest = NEVER, longest = 0;
    for (int i = 0; i < 10000; i++) {
        struct turn turn = pace_next(&pace, due, 0, due + MS);
        ck_assert_uint_eq(turn.postponement, 0);
        shortest = MIN(shortest, turn.due - due);
        longest = MAX(longest, turn.due - due);
        due = turn.due;
    }
    ck_assert(shortest >= 5 * MS && shortest < 6 * MS && longest > 14 * MS && longest < 15 * MS);
    ck_assert_double_eq_tol((double)(due - START) / NS_PER_SECOND, 100, 1);
}
END_TEST

START_TEST(a_missed_tick_is_postponed_unless_the_threads_stood_still)
{
    struct pace pace = pace_every(10 * MS, START);
    struct turn turn = pace_next(&pace, START, 0, START + 800 * MS);
    ck_assert_uint_ge(turn.due, START + 805 * MS);
    ck_assert_uint_eq(turn.postponement, 800 * MS);

    turn = pace_next(&pace, START, 80 * MS, START + 81 * MS);
    ck_assert_uint_ge(turn.due, START + 86 * MS);
    ck_assert_uint_eq(turn.postponement, 0);
}
END_TEST

START_TEST(the_ticks_of_several_processes_keep_their_distance)
{
    struct pace pace = pace_every(8 * MS, START);
    pace.last_time = START;
    ck_assert_uint_eq(pace_plan(&pace, START + 1, 2), START + 2 * MS);
    ck_assert_uint_eq(pace_plan(&pace, START + 3 * MS, 2), START + 3 * MS);
}
END_TEST

static uint64_t interval_for(uint64_t cost, size_t processes)
{
    struct pace pace = pace_every(10 * MS, START);
    for (uint64_t tick = 1; tick <= 100; tick++)
        pace_charge(&pace, cost, processes, START + tick * 10 * MS);
    return pace.interval;
}

START_TEST(many_processes_and_dear_ticks_lower_the_rate)
{
    ck_assert_uint_eq(interval_for(MS / 10, 5), 10 * MS);
    ck_assert_uint_eq(interval_for(MS / 10, 50), 100 * MS);
    ck_assert_uint_eq(interval_for(5 * MS, 1), 20 * MS);
}
END_TEST

RUN_TESTS("pace", ticks_are_uneven_and_keep_the_rate,
          a_missed_tick_is_postponed_unless_the_threads_stood_still,
          the_ticks_of_several_processes_keep_their_distance,
          many_processes_and_dear_ticks_lower_the_rate)
