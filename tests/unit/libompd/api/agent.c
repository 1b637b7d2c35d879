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

TCase *agent_tests(void)
{
    TCase *group = tcase_create("agent");
    tcase_add_loop_test(group, records_give_states_holders_and_functions, 0, MOCK_MACHINES);
    tcase_add_loop_test(group, damaged_records_leave_what_memory_shows, 0, 2 * MOCK_MACHINES);
    return group;
}
