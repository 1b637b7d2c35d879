/* What the agent's records add, and what is left when they are damaged. */
#include "suite.h"

static ompd_word_t state_of(enum scene_thread thread)
{
    ompd_word_t state;
    OK(ompd_get_state(thread_of(thread), &state, NULL));
    return state;
}

START_TEST(records_give_states_holders_and_functions)
{
    OK(gompd_set_tool_callbacks(&mock_no_tool_callbacks));
    open_scene((struct mock_options){.machine = _i, .agent = true});
    ck_assert_int_eq(icv_number(space, ICV_DEBUG), 1);
    ck_assert_int_eq(state_of(MAIN), ompt_state_work_parallel);
    ck_assert_int_eq(state_of(NESTED), ompt_state_wait_barrier_implicit_parallel);
    ck_assert_int_eq(state_of(SERIAL), ompt_state_work_serial);
    ck_assert_int_eq(state_of(IDLE), ompt_state_idle);
    gompd_wait_info_t wait = {.size = sizeof wait};
    OK(gompd_get_wait(space, SCENE_LWP + NESTING, &wait));
    ck_assert_int_eq(wait.state, ompt_state_wait_lock);
    ck_assert(wait.address == scene.lock && wait.holder == SCENE_LWP + MAIN);
    ck_assert_uint_eq(task_info(task_of(TASKING)).function, SCENE_FUNCTION + 1);
    ompd_task_handle_t *wrapped;
    OK(gompd_get_task_by_id(space, scene.blocked[1], &wrapped));
    ck_assert_uint_eq(task_info(keep_task(wrapped)).function, SCENE_FUNCTION);
    ck_assert_uint_eq(mock_tool.unmapped_reads, 0);
}

START_TEST(damaged_records_leave_what_memory_shows)
{
    OK(gompd_set_tool_callbacks(&mock_no_tool_callbacks));
    open_scene((struct mock_options){.machine = _i / 2, .agent = true});
    ompd_addr_t record = mock_agent_thread(scene.threads[MAIN]);
    ompd_addr_t frame = mock_get(mock, F_AGENT_THREAD_TOP, record);
    mock_set(mock, F_AGENT_FRAME_OUTER, frame, _i % 2 ? frame : 0xdead0000);
    mock_set(mock, F_AGENT_THREAD_HELD_COUNT, record, 4000000000);
    gompd_wait_info_t wait = {.size = sizeof wait};
    OK(gompd_get_wait(space, SCENE_LWP + NESTING, &wait));
    ck_assert(wait.address == scene.lock && !wait.holder);
    ck_assert_int_eq(icv_number(region_of(MAIN), ICV_TEAM_SIZE), 3);
    ck_assert_uint_eq(region_info(region_of(MAIN)).unique_id, 0);
}

static int add_held_lock(const gompd_lock_info_t *lock, void *ids)
{
    ck_assert(lock->holder == SCENE_LWP + MAIN && lock->kind == gompd_wait_lock);
    return add_id(ids, lock->address);
}

START_TEST(held_locks_are_listed)
{
    OK(gompd_set_tool_callbacks(&mock_no_tool_callbacks));
    open_scene((struct mock_options){.machine = _i, .agent = true});
    struct ids locks = {0};
    OK(gompd_for_each_held_lock(space, add_held_lock, &locks));
    ck_assert(locks.count == 1 && locks.items[0] == scene.lock);
}

static uint64_t events_of(enum scene_thread thread)
{
    return mock_get(mock, F_AGENT_THREAD_EVENTS, mock_agent_thread(scene.threads[thread]));
}

static uint64_t switch_value(enum gompd_field field)
{
    return mock_get(mock, field, mock_symbol(mock, "gompd_agent"));
}

START_TEST(events_are_armed_for_one_thread_or_for_all)
{
    const unsigned start = 1U << gompd_event_task_start;
    const unsigned finish = 1U << gompd_event_task_finish;
    ompd_callbacks_t callbacks = mock_writing_callbacks();
    OK(ompd_initialize(202111, &callbacks));
    OK(gompd_set_tool_callbacks(&mock_no_tool_callbacks));
    open_scene((struct mock_options){.machine = _i, .agent = true});
    OK(gompd_set_event(space, SCENE_LWP + TASKING, gompd_event_task_start, 1));
    OK(gompd_set_event(space, 0, gompd_event_task_finish, 1));
    ck_assert(events_of(TASKING) == start && events_of(MAIN) == 0);
    ck_assert_uint_eq(switch_value(F_AGENT_EVENTS), finish);
    ck_assert_uint_eq(switch_value(F_AGENT_ARMED), start | finish);
    OK(gompd_set_event(space, 0, gompd_event_task_start, 0));
    ck_assert_uint_eq(events_of(TASKING), 0);
    ck_assert_uint_eq(switch_value(F_AGENT_ARMED), finish);
    EXPECT(unavailable, gompd_set_event(space, SCENE_LWP - 1, gompd_event_task_start, 1));
    OK(gompd_set_hold_workers(space, 1));
    ck_assert_uint_eq(switch_value(F_AGENT_HOLD_WORKERS), 1);
    OK(gompd_freeze(space));
    EXPECT(bad_input, gompd_set_hold_workers(space, 0));
}

START_TEST(a_tool_that_cannot_write_arms_nothing)
{
    OK(gompd_set_tool_callbacks(&mock_no_tool_callbacks));
    open_scene((struct mock_options){.agent = true});
    EXPECT(device_write_error, gompd_set_event(space, 0, gompd_event_task_start, 1));
    EXPECT(device_write_error, gompd_serialize_next_region(space, SCENE_LWP, 1));
}

START_TEST(a_threads_event_is_read_back)
{
    OK(gompd_set_tool_callbacks(&mock_no_tool_callbacks));
    open_scene((struct mock_options){.machine = _i, .agent = true});
    ompd_addr_t record = mock_agent_thread(scene.threads[TASKING]);
    mock_set(mock, F_AGENT_THREAD_EVENT, record, gompd_event_task_start);
    mock_set(mock, F_AGENT_THREAD_EVENT_OBJECT, record, SCENE_FUNCTION);
    gompd_event_info_t info = {.size = sizeof info};
    OK(gompd_get_event_info(space, SCENE_LWP + TASKING, &info));
    ck_assert(info.event == gompd_event_task_start && info.object == SCENE_FUNCTION);
    EXPECT(unavailable, gompd_get_event_info(space, SCENE_LWP + MAIN, &info));
}

TCase *agent_tests(void)
{
    TCase *group = tcase_create("agent");
    tcase_add_loop_test(group, records_give_states_holders_and_functions, 0, MOCK_MACHINES);
    tcase_add_loop_test(group, damaged_records_leave_what_memory_shows, 0, 2 * MOCK_MACHINES);
    tcase_add_loop_test(group, held_locks_are_listed, 0, MOCK_MACHINES);
    tcase_add_loop_test(group, events_are_armed_for_one_thread_or_for_all, 0, MOCK_MACHINES);
    tcase_add_test(group, a_tool_that_cannot_write_arms_nothing);
    tcase_add_loop_test(group, a_threads_event_is_read_back, 0, MOCK_MACHINES);
    return group;
}
