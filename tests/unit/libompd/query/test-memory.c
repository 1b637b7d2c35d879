/* What reading costs, and glibc's thread lists. */
#include <check.h>

#include "bare.h"
#include "suite.h"

enum { DATA = 0x11000, END = BARE_START + BARE_SIZE };

static struct gompd_target *target;

static void set_up(void)
{
    bare_open(&gompd_s390x);
    target = bare.target;
}

static uint64_t read_word(ompd_addr_t address)
{
    uint64_t value;
    ck_assert_int_eq(gompd_read_integer(target, address, 8, &value), ompd_rc_ok);
    return value;
}

/* ---- Memory ---- */

START_TEST(a_hold_reads_exactly_and_once)
{
    uint8_t bytes[100];
    bare_put_integer(DATA + 60, 8, 0x0102030405060708);
    gompd_target_hold(target, false);
    ck_assert_int_eq(gompd_read_bytes(target, DATA, sizeof bytes, bytes), ompd_rc_ok);
    ck_assert_uint_eq(read_word(DATA + 60), 0x0102030405060708);
    ck_assert_uint_eq(bare.bytes_read, sizeof bytes);
    read_word(DATA + 96);
    ck_assert_uint_eq(bare.reads, 2);
    ck_assert_uint_eq(bare.blocks, 1);
}
END_TEST

START_TEST(nothing_outlasts_the_outermost_hold)
{
    for (uint64_t value = 1; value < 3; value++) {
        bare_put_integer(DATA, 8, value);
        gompd_target_hold(target, _i);
        gompd_target_hold(target, false);
        ck_assert_uint_eq(read_word(DATA), value);
        gompd_target_release(target, false);
        ck_assert_uint_eq(read_word(DATA), value);
        gompd_target_release(target, _i);
        ck_assert_uint_eq(bare.reads, value);
        ck_assert_uint_eq(bare.blocks, 1);
    }
}
END_TEST

START_TEST(a_bulk_hold_keeps_a_bounded_number_of_pages)
{
    enum { TASKS = 250000, TASK_SIZE = 224, PAGE = 4096, MOST_KEPT = 33 << 20 };
    bare.zeros_end = END + ((ompd_addr_t)1 << 30);
    bare_put_integer(DATA, 8, 7);
    gompd_target_hold(target, true);
    uint64_t sum = read_word(DATA);
    for (uint64_t i = 0, value; i < TASKS; i++)
        sum += gompd_read_integer(target, END + i * TASK_SIZE, 8, &value) + value;
    ck_assert_uint_eq(sum + read_word(DATA), 14);
    ck_assert_uint_le(bare.reads, TASKS * TASK_SIZE / PAGE + 3);
    ck_assert_uint_le(bare.blocks * PAGE, MOST_KEPT);
}
END_TEST

START_TEST(a_tool_that_refuses_blocks_gets_exact_reads)
{
    bare.largest_read = 8;
    bare_put_integer(DATA + 8, 8, 7);
    gompd_target_hold(target, true);
    ck_assert_uint_eq(read_word(DATA) + read_word(DATA + 8) + read_word(DATA + 8), 14);
    ck_assert_uint_eq(bare.failed_reads, 1);
    ck_assert_uint_eq(bare.bytes_read, 16);
}
END_TEST

START_TEST(a_failed_allocation_is_nomem)
{
    uint64_t value;
    bare.allocations_left = _i;
    gompd_target_hold(target, true);
    ck_assert_int_eq(gompd_read_integer(target, DATA, 8, &value), ompd_rc_nomem);
    ck_assert_uint_eq(read_word(DATA), 0);
}
END_TEST

START_TEST(impossible_addresses_are_not_asked_for)
{
    uint64_t value;
    ck_assert_int_eq(gompd_read_integer(target, 40, 8, &value), ompd_rc_device_read_error);
    ck_assert_int_eq(gompd_read_integer(target, -4, 8, &value), ompd_rc_device_read_error);
    ck_assert_int_eq(gompd_read_pointer(target, DATA, UINT64_C(1) << 61, &value),
                     ompd_rc_device_read_error);
    ck_assert_uint_eq(bare.reads, 0);
}
END_TEST

START_TEST(a_string_may_end_its_mapping)
{
    char text[16];
    bare_put(END - 6, "hello", 6);
    gompd_target_hold(target, false);
    ck_assert_int_eq(gompd_read_string(target, END - 6, text, sizeof text), ompd_rc_ok);
    ck_assert_str_eq(text, "hello");
    ck_assert_int_eq(gompd_read_string(target, END - 6, text, 4), ompd_rc_incomplete);
    ck_assert_str_eq(text, "hel");
    ck_assert_uint_eq(bare.reads, 1);
}
END_TEST

START_TEST(a_struct_takes_one_read)
{
    uint64_t priority;
    uint64_t parent;
    uint64_t absent = 5;
    target->layout[F_TASK_PARENT] = (struct gompd_extent){0, 8, true};
    target->layout[F_TASK_PRIORITY] = (struct gompd_extent){100, 4, true};
    bare_put_integer(DATA, 8, 9);
    bare_put_integer(DATA + 100, 4, -3);
    const struct gompd_slot slots[] = {{F_TASK_PRIORITY, DATA, &priority},
                                       {F_TASK_DEFERRED_P, DATA, &absent},
                                       {F_TASK_PARENT, DATA, &parent}};
    ck_assert_int_eq(gompd_get_values(target, slots, COUNT_OF(slots)), ompd_rc_ok);
    ck_assert(priority == (uint64_t)-3 && parent == 9 && absent == 5 && bare.reads == 1);
    ck_assert_int_eq(gompd_getValue(target, F_TASK_DEFERRED_P, DATA, &absent), ompd_rc_unavailable);
}
END_TEST

/* ---- Threads ---- */

enum { THREADS = 100, USER = BARE_START, USED = BARE_START + 16, LINKS = 16, TID = 32, LWP = 500 };

static ompd_addr_t pthread_of(size_t number)
{
    return DATA + number * 256;
}

static void link_entries(ompd_addr_t first, ompd_addr_t second)
{
    bare_put_integer(first, 8, second);
    bare_put_integer(second + 8, 8, first);
}

static void make_threads(void)
{
    set_up();
    target->layout[F_THREAD] = (struct gompd_extent){0, 64, true};
    target->layout[F_THREAD_TASK] = (struct gompd_extent){8, 8, true};
    target->threads = (struct gompd_threads){.user_list = USER,
                                             .used_list = USED,
                                             .list_offset = LINKS,
                                             .tid_offset = TID,
                                             .state_offset = -64};
    link_entries(USER, pthread_of(0) + LINKS);
    link_entries(pthread_of(0) + LINKS, USER);
    link_entries(USED, pthread_of(THREADS - 1) + LINKS);
    for (size_t i = 0; i < THREADS; i++) {
        bare_put_integer(pthread_of(i) + TID, 4, LWP + i);
        if (i)
            link_entries(pthread_of(i) + LINKS, i > 1 ? pthread_of(i - 1) + LINKS : USED);
    }
    gompd_target_hold(target, false);
}

static void next_hold(void)
{
    gompd_target_release(target, false);
    gompd_target_hold(target, false);
    bare.reads = 0;
}

static void expect_all_threads(ompd_rc_t rc)
{
    const struct gompd_native *threads;
    size_t count;
    ck_assert_int_eq(gompd_native_list(target, &threads, &count), rc);
    ck_assert_uint_eq(count, THREADS);
    for (size_t i = 0; i < count; i++)
        ck_assert(threads[i].lwp == LWP + i && threads[i].state == pthread_of(i) - 64
                  && threads[i].is_main == !i);
}

START_TEST(threads_are_listed_by_age_once_in_a_hold)
{
    struct gompd_native native;
    expect_all_threads(ompd_rc_ok);
    ck_assert_int_eq(gompd_native_by_lwp(target, 1, &native), ompd_rc_unavailable);
    ck_assert_int_eq(gompd_native_by_state(target, 0xdead0000, &native), ompd_rc_unavailable);
    ck_assert_uint_eq(bare.reads, THREADS + 2);
}
END_TEST

START_TEST(a_known_thread_and_its_state_take_one_read)
{
    struct gompd_native native;
    uint64_t task;
    expect_all_threads(ompd_rc_ok);
    ck_assert_int_eq(gompd_native_by_lwp(target, LWP + 9, &native), ompd_rc_ok);
    next_hold();
    gompd_native_vouch(target, &native);
    ck_assert_int_eq(gompd_native_by_lwp(target, LWP + 9, &native), ompd_rc_ok);
    const struct gompd_slot slot = {F_THREAD_TASK, native.state, &task};
    ck_assert_int_eq(gompd_native_get_values(target, &native, &slot, 1), ompd_rc_ok);
    ck_assert_uint_eq(bare.reads, 1);

    bare_put_integer(pthread_of(9) + TID, 4, 77);
    next_hold();
    ck_assert_int_eq(gompd_native_get_values(target, &native, &slot, 1), ompd_rc_stale_handle);
    ck_assert_int_eq(gompd_native_by_lwp(target, LWP + 9, &native), ompd_rc_unavailable);
    ck_assert_int_eq(gompd_native_by_lwp(target, 77, &native), ompd_rc_ok);
}
END_TEST

/* The lists' two heads, the counter, the newest thread's id, and the thread itself. */
START_TEST(finding_a_thread_again_takes_few_reads_until_one_ends)
{
    struct gompd_native native;
    target->threads.counter = USED + 16;
    bare_put_integer(target->threads.counter, 4, THREADS);
    expect_all_threads(ompd_rc_ok);
    next_hold();
    ck_assert_int_eq(gompd_native_by_lwp(target, LWP + 9, &native), ompd_rc_ok);
    ck_assert_uint_le(bare.reads, 7);

    /* Its record is left as it was, so only the lists can tell. */
    link_entries(pthread_of(10) + LINKS, pthread_of(8) + LINKS);
    bare_put_integer(target->threads.counter, 4, THREADS - 1);
    next_hold();
    ck_assert_int_eq(gompd_native_by_lwp(target, LWP + 9, &native), ompd_rc_unavailable);
}
END_TEST

START_TEST(a_broken_link_loses_no_thread)
{
    const ompd_addr_t wild[] = {0, 0xdead0000, END - 64, pthread_of(70) + LINKS};
    bare_put_integer(pthread_of(50) + LINKS, 8, wild[_i]);
    expect_all_threads(ompd_rc_incomplete);
}
END_TEST

START_TEST(a_link_that_is_being_changed_is_no_damage)
{
    bare_put_integer(pthread_of(50) + LINKS + 8, 8, END - 64);
    expect_all_threads(ompd_rc_ok);
}
END_TEST

START_TEST(listing_survives_each_failed_allocation)
{
    struct gompd_native native;
    ompd_rc_t rc = ompd_rc_nomem;
    for (int allowed = 0; rc == ompd_rc_nomem; allowed++) {
        bare.allocations_left = allowed;
        rc = gompd_native_by_lwp(target, LWP, &native);
        ck_assert_int_eq(rc, bare.allocations_left < 0 ? ompd_rc_nomem : ompd_rc_ok);
    }
    expect_all_threads(ompd_rc_ok);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("reading");
    TCase *memory = tcase_create("memory");
    tcase_add_checked_fixture(memory, set_up, bare_close);
    tcase_set_timeout(memory, 120);
    tcase_add_test(memory, a_hold_reads_exactly_and_once);
    tcase_add_loop_test(memory, nothing_outlasts_the_outermost_hold, 0, 2);
    tcase_add_test(memory, a_bulk_hold_keeps_a_bounded_number_of_pages);
    tcase_add_test(memory, a_tool_that_refuses_blocks_gets_exact_reads);
    tcase_add_loop_test(memory, a_failed_allocation_is_nomem, 0, 3);
    tcase_add_test(memory, impossible_addresses_are_not_asked_for);
    tcase_add_test(memory, a_string_may_end_its_mapping);
    tcase_add_test(memory, a_struct_takes_one_read);
    suite_add_tcase(suite, memory);

    TCase *threads = tcase_create("threads");
    tcase_add_checked_fixture(threads, make_threads, bare_close);
    tcase_set_timeout(threads, 120);
    tcase_add_test(threads, threads_are_listed_by_age_once_in_a_hold);
    tcase_add_test(threads, a_known_thread_and_its_state_take_one_read);
    tcase_add_test(threads, finding_a_thread_again_takes_few_reads_until_one_ends);
    tcase_add_loop_test(threads, a_broken_link_loses_no_thread, 0, 4);
    tcase_add_test(threads, a_link_that_is_being_changed_is_no_damage);
    tcase_add_test(threads, listing_survives_each_failed_allocation);
    suite_add_tcase(suite, threads);
    return run_suite(suite);
}
