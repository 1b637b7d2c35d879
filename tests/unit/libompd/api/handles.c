/* Threads, regions, tasks and states, through the standard interface. */
#include "suite.h"

#include <string.h>

#include "../mock/survey.h"

START_TEST(thread_ids_map_both_ways)
{
    open_scene(variants[_i]);
    ompd_thread_id_t *kinds;
    ompd_size_t *sizes;
    int count;
    OK(ompd_get_device_thread_id_kinds(space, &kinds, &sizes, &count));
    ck_assert_int_eq(count, 2);
    ck_assert_uint_ne(kinds[0], kinds[1]);
    for (int i = 0; i < count; i++) {
        for (enum scene_thread which = MAIN; which < BYSTANDER; which++) {
            union {
                uint32_t narrow;
                uint64_t wide;
            } id;
            ompd_thread_handle_t *thread;
            ompd_address_space_handle_t *device;
            OK(ompd_get_thread_id(thread_of(which), kinds[i], sizes[i], &id));
            ck_assert_uint_eq(sizes[i] == sizeof id.narrow ? id.narrow : id.wide,
                              kinds[i] == OMPD_THREAD_ID_LWP ? SCENE_LWP + which
                                                             : mock_pthread(scene.threads[which]));
            OK(ompd_get_thread_handle(space, kinds[i], sizes[i], &id, &thread));
            ck_assert_uint_eq(lwp_of(keep_thread(thread)), SCENE_LWP + which);
            OK(ompd_get_device_from_thread(thread, &device));
            ck_assert_ptr_eq(device, space);
        }
    }
    mock_callbacks.free_memory(kinds);
    mock_callbacks.free_memory(sizes);
}

START_TEST(other_ids_name_no_thread)
{
    open_scene(variants[0]);
    ompd_thread_handle_t *thread;
    uint64_t id = 0xdead0000;
    EXPECT(unavailable, find_thread(SCENE_LWP + BYSTANDER, &thread));
    EXPECT(unavailable, find_thread(SCENE_LWP - 1, &thread));
    EXPECT(unavailable, find_thread(0, &thread));
    EXPECT(unavailable, ompd_get_thread_handle(space, OMPD_THREAD_ID_PTHREAD, 8, &id, &thread));
    EXPECT(bad_input, ompd_get_thread_handle(space, OMPD_THREAD_ID_LWP, 2, &id, &thread));
    EXPECT(bad_input, ompd_get_thread_handle(space, OMPD_THREAD_ID_PTHREAD, 7, &id, &thread));
    EXPECT(unsupported, ompd_get_thread_handle(space, OMPD_THREAD_ID_WINTHREAD, 2, &id, &thread));
    EXPECT(bad_input, ompd_get_thread_id(thread_of(MAIN), OMPD_THREAD_ID_LWP, 2, &id));
    EXPECT(unsupported, ompd_get_thread_id(thread_of(MAIN), OMPD_THREAD_ID_WINTHREAD, 2, &id));
    ck_assert_uint_eq(mock_tool.unmapped_reads, 0);
}

static void expect_region(ompd_parallel_handle_t *region, int level, int size,
                          const enum scene_thread *members)
{
    ompd_thread_handle_t *thread;
    ompd_task_handle_t *task;
    ck_assert_int_eq(icv_number(region, ICV_LEVELS), level);
    ck_assert_int_eq(icv_number(region, ICV_ACTIVE_LEVELS), level);
    ck_assert_int_eq(icv_number(region, ICV_TEAM_SIZE), size);
    for (int number = 0; number < size; number++) {
        ompd_parallel_handle_t *same;
        int order;
        OK(ompd_get_thread_in_parallel(region, number, &thread));
        ck_assert_uint_eq(lwp_of(keep_thread(thread)), SCENE_LWP + members[number]);
        OK(ompd_get_task_in_parallel(region, number, &task));
        ck_assert_int_eq(icv_number(keep_task(task), ICV_IMPLICIT_TASK), 1);
        OK(ompd_get_task_parallel_handle(task, &same));
        OK(ompd_parallel_handle_compare(region, keep_region(same), &order));
        ck_assert_int_eq(order, 0);
    }
    EXPECT(bad_input, ompd_get_thread_in_parallel(region, size, &thread));
    EXPECT(bad_input, ompd_get_thread_in_parallel(region, -1, &thread));
    EXPECT(bad_input, ompd_get_task_in_parallel(region, size, &task));
    EXPECT(bad_input, ompd_get_task_in_parallel(region, -1, &task));
}

START_TEST(regions_nest_up_to_serial_code)
{
    open_scene(variants[_i]);
    ompd_parallel_handle_t *region = region_of(NESTED);
    expect_region(region, 2, 2, (const enum scene_thread[]){NESTING, NESTED});
    OK(ompd_get_enclosing_parallel_handle(region, &region));
    expect_region(keep_region(region), 1, 3, (const enum scene_thread[]){MAIN, NESTING, TASKING});
    OK(ompd_get_enclosing_parallel_handle(region, &region));
    expect_region(keep_region(region), 0, 1, (const enum scene_thread[]){MAIN});
    EXPECT(unavailable, ompd_get_enclosing_parallel_handle(region, &region));
    expect_region(region_of(SERIAL), 0, 1, (const enum scene_thread[]){SERIAL});
}

START_TEST(tasks_lead_to_the_initial_task)
{
    open_scene(variants[_i]);
    const struct {
        gompd_task_kind_t kind;
        gompd_id_t id;
    } chain[] = {
        {gompd_task_undeferred, scene.undeferred},
        {gompd_task_deferred, scene.deferred},
        {gompd_task_implicit, mock_implicit_task(mock, scene.outer, TASKING)},
    };
    ompd_task_handle_t *task = task_of(TASKING);
    for (size_t i = 0; i < COUNT_OF(chain); i++) {
        ck_assert_int_eq(task_info(task).kind, chain[i].kind);
        ck_assert_uint_eq(task_info(task).id, chain[i].id);
        ck_assert_int_eq(icv_number(task, ICV_FINAL_TASK), i == 0);
        ck_assert_int_eq(icv_number(task, ICV_EXPLICIT_TASK), i < 2);
        OK(ompd_get_generating_task_handle(task, &task));
        keep_task(task);
    }
    ck_assert_int_eq(task_info(task).kind, gompd_task_initial);
    EXPECT(unavailable, ompd_get_generating_task_handle(task, &task));
}

START_TEST(memory_alone_shows_some_functions_and_no_frames)
{
    open_scene(variants[_i]);
    ompd_task_handle_t *undeferred = task_of(TASKING);
    ompd_task_handle_t *task;
    ompd_address_t function;
    ompd_frame_info_t frames[2];
    OK(ompd_get_scheduling_task_handle(undeferred, &task));
    ck_assert_uint_eq(task_info(keep_task(task)).id, scene.deferred);
    OK(ompd_get_task_function(task, &function));
    ck_assert_uint_eq(function.address, SCENE_FUNCTION);
    EXPECT(unavailable, ompd_get_task_function(undeferred, &function));
    EXPECT(unavailable, ompd_get_task_frame(task, &frames[0], &frames[1]));
    EXPECT(unavailable, ompd_get_scheduling_task_handle(task_of(NESTED), &task));
}

START_TEST(an_orphan_has_no_generating_task)
{
    open_scene(variants[0]);
    mock_set(mock, F_THREAD_TASK, scene.threads[TASKING], scene.deferred);
    mock_set(mock, F_TASK_PARENT, scene.deferred, 0);
    ompd_task_handle_t *task;
    EXPECT(unavailable, ompd_get_generating_task_handle(task_of(TASKING), &task));
}

START_TEST(an_idle_worker_shows_nothing_stale)
{
    open_scene(variants[_i]);
    ompd_thread_handle_t *thread = thread_of(IDLE);
    ompd_parallel_handle_t *region;
    ompd_task_handle_t *task;
    ompd_word_t value;
    OK(ompd_get_state(thread, &value, NULL));
    ck_assert_int_eq(value, ompt_state_idle);
    EXPECT(unavailable, ompd_get_curr_parallel_handle(thread, &region));
    EXPECT(unavailable, ompd_get_curr_task_handle(thread, &task));
    EXPECT(unavailable, ompd_get_icv_from_scope(thread, ompd_scope_thread, ICV_THREAD_NUM, &value));
}

#define EXPECT_ORDERED(compare, one, same, other)                                                  \
    do {                                                                                           \
        int orders[3];                                                                             \
        OK(compare(one, same, &orders[0]));                                                        \
        OK(compare(one, other, &orders[1]));                                                       \
        OK(compare(other, one, &orders[2]));                                                       \
        ck_assert(orders[0] == 0 && orders[1] != 0 && orders[2] != 0);                             \
        ck_assert((orders[1] < 0) != (orders[2] < 0));                                             \
    } while (0)

START_TEST(handles_are_ordered)
{
    open_scene(variants[_i]);
    EXPECT_ORDERED(ompd_thread_handle_compare, thread_of(MAIN), thread_of(MAIN), thread_of(IDLE));
    EXPECT_ORDERED(ompd_parallel_handle_compare, region_of(MAIN), region_of(TASKING),
                   region_of(NESTED));
    EXPECT_ORDERED(ompd_task_handle_compare, task_of(NESTED), task_of(NESTED), task_of(NESTING));
}

START_TEST(handles_follow_a_running_target)
{
    open_scene(variants[_i]);
    ompd_thread_handle_t *nesting = thread_of(NESTING);
    ompd_thread_handle_t *nested = thread_of(NESTED);
    ompd_parallel_handle_t *region = region_of(NESTED);
    ompd_task_handle_t *task = task_of(NESTED);
    ompd_word_t value;
    ck_assert_int_eq(icv_number(nesting, ICV_THREAD_NUM), 0);
    mock_end_team(mock, scene.threads[NESTING]);
    mock_poke(mock, mock_tid(mock, scene.threads[NESTED]), 4, 0);
    ck_assert_int_eq(icv_number(nesting, ICV_THREAD_NUM), 1);
    EXPECT(stale_handle, ompd_get_icv_from_scope(region, ompd_scope_parallel, ICV_LEVELS, &value));
    EXPECT(stale_handle, ompd_get_icv_from_scope(task, ompd_scope_task, ICV_BIND, &value));
    EXPECT(stale_handle, ompd_get_state(nested, &value, NULL));

    ompd_addr_t newcomer = mock_thread(mock, SCENE_LWP + SCENE_THREADS);
    mock_start_team(mock, (const ompd_addr_t[]){scene.threads[NESTING], newcomer, 0});
    ck_assert_int_eq(icv_number(region_of(SCENE_THREADS), ICV_LEVELS), 2);
}

START_TEST(states_are_enumerated)
{
    open_scene(variants[0]);
    ompd_word_t state = ompt_state_undefined;
    const char *name;
    int wanted = 0;
    for (ompd_word_t more = 1; more;) {
        OK(ompd_enumerate_states(space, state, &state, &name, &more));
        ck_assert_ptr_eq(strstr(keep_string(name), "ompt_state_"), name);
        wanted += state == ompt_state_idle && strcmp(name, "ompt_state_idle") == 0;
        wanted += state == ompt_state_wait_lock && strcmp(name, "ompt_state_wait_lock") == 0;
    }
    ck_assert_int_eq(wanted, 2);
    EXPECT(bad_input, ompd_enumerate_states(space, 0x999, &state, &name, &state));
}

START_TEST(a_state_is_proved_or_withheld)
{
    open_scene(variants[_i]);
    ompd_word_t state;
    ompd_wait_id_t wait;
    /* It may be working, or waiting for a lock. */
    EXPECT(needs_state_tracking, ompd_get_state(thread_of(MAIN), &state, &wait));
    ompd_addr_t taskwait = mock_alloc(mock, mock->layout[F_TASKWAIT].size);
    mock_set(mock, F_TASKWAIT_IN_TASKWAIT, taskwait, true);
    mock_set(mock, F_TASK_TASKWAIT, mock_implicit_task(mock, scene.outer, MAIN), taskwait);
    OK(ompd_get_state(thread_of(MAIN), &state, &wait));
    ck_assert_int_eq(state, ompt_state_wait_taskwait);
}

START_TEST(a_sound_target_is_read_only_where_it_is_mapped)
{
    build_scene(variants[_i]);
    survey_all(mock, false, NULL);
    OK(gompd_set_tool_callbacks(&mock_tool_callbacks));
    survey_all(mock, true, NULL);
    ck_assert_uint_gt(mock_tool.reads, 1000);
    ck_assert_uint_eq(mock_tool.unmapped_reads, 0);
}

TCase *handle_tests(void)
{
    TCase *group = tcase_create("handles");
    tcase_add_loop_test(group, thread_ids_map_both_ways, 0, VARIANTS);
    tcase_add_test(group, other_ids_name_no_thread);
    tcase_add_loop_test(group, regions_nest_up_to_serial_code, 0, VARIANTS);
    tcase_add_loop_test(group, tasks_lead_to_the_initial_task, 0, VARIANTS);
    tcase_add_loop_test(group, memory_alone_shows_some_functions_and_no_frames, 0, VARIANTS);
    tcase_add_test(group, an_orphan_has_no_generating_task);
    tcase_add_loop_test(group, an_idle_worker_shows_nothing_stale, 0, VARIANTS);
    tcase_add_loop_test(group, handles_are_ordered, 0, VARIANTS);
    tcase_add_loop_test(group, handles_follow_a_running_target, 0, VARIANTS);
    tcase_add_test(group, states_are_enumerated);
    tcase_add_loop_test(group, a_state_is_proved_or_withheld, 0, VARIANTS);
    tcase_add_loop_test(group, a_sound_target_is_read_only_where_it_is_mapped, 0, VARIANTS);
    return group;
}
