/* The calls of gompd.h. */
#include "suite.h"

START_TEST(threads_are_listed_and_described)
{
    static const struct {
        gompd_role_t role;
        int level;
        int number;
    } expected[] = {
        [MAIN] = {gompd_role_initial, 1, 0},
        [NESTING] = {gompd_role_pool_worker, 2, 0},
        [TASKING] = {gompd_role_pool_worker, 1, 2},
        [NESTED] = {gompd_role_nested_worker, 2, 1},
        [SERIAL] = {gompd_role_initial, 0, 0},
        [IDLE] = {gompd_role_pool_worker, GOMPD_UNKNOWN, GOMPD_UNKNOWN},
    };
    open_scene(variants[_i]);
    struct ids threads = {0};
    OK(gompd_for_each_thread(space, add_thread, &threads));
    ck_assert_uint_eq(threads.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        gompd_thread_info_t info = {.size = sizeof info};
        ck_assert_uint_eq(threads.items[i], SCENE_LWP + i);
        OK(gompd_get_thread_info(thread_of(i), &info));
        ck_assert_uint_eq(info.pthread, mock_pthread(scene.threads[i]));
        ck_assert_int_eq(info.role, expected[i].role);
        ck_assert_int_eq(info.level, expected[i].level);
        ck_assert_int_eq(info.thread_num, expected[i].number);
        ck_assert_int_eq(info.idle, i == IDLE);
    }
    ompd_word_t number;
    OK(gompd_get_thread_num_in(thread_of(NESTED), region_of(MAIN), &number));
    ck_assert_int_eq(number, NESTING);
    EXPECT(unavailable, gompd_get_thread_num_in(thread_of(MAIN), region_of(NESTED), &number));
}

static int check_pool(const gompd_pool_info_t *pool, void *owners)
{
    bool is_main = pool->owner == SCENE_LWP + MAIN;
    ck_assert_int_eq(pool->workers, is_main ? 2 : 1);
    ck_assert_int_eq(pool->docked, is_main ? 0 : 1);
    return add_id(owners, pool->owner);
}

START_TEST(pools_are_listed)
{
    open_scene(variants[_i]);
    struct ids owners = {0};
    OK(gompd_for_each_pool(space, check_pool, &owners));
    ck_assert_uint_eq(owners.count, 2);
    ck_assert_int_ge(find_id(&owners, SCENE_LWP + SERIAL), 0);
}

START_TEST(regions_are_listed_parents_first)
{
    open_scene(variants[_i]);
    struct ids regions = {0};
    ompd_parallel_handle_t *region;
    OK(gompd_for_each_region(space, add_region, &regions));
    ck_assert_uint_eq(regions.count, 4);
    for (size_t i = 0; i < regions.count; i++) {
        OK(gompd_get_region_by_id(space, regions.items[i], &region));
        gompd_region_info_t info = region_info(keep_region(region));
        ck_assert_uint_eq(info.id, regions.items[i]);
        ck_assert(info.level ? find_id(&regions, info.parent) >= 0 : !info.parent);
        ck_assert_int_lt(find_id(&regions, info.parent), i);
        ck_assert_int_eq(info.arrived_end, info.level == 2);
        ck_assert_int_eq(info.tasks_queued, info.level == 1 ? SCENE_QUEUED : 0);
        ck_assert_int_eq(info.in_transition, 0);
    }
    EXPECT(unavailable, gompd_get_region_by_id(space, 0xdead0000, &region));
    ck_assert_uint_eq(mock_tool.unmapped_reads, 0);
}

static int add_presence(const gompd_member_info_t *member, ompd_thread_handle_t *thread, void *ids)
{
    ck_assert((thread != NULL) == (member->presence == gompd_member_present));
    return add_id(ids, member->thread_num * 10 + member->presence);
}

START_TEST(a_member_that_has_exited_is_no_thread)
{
    open_scene(variants[_i]);
    mock_poke(mock, mock_tid(mock, scene.threads[TASKING]), 4, 0);
    struct ids members = {0};
    ompd_thread_handle_t *thread;
    OK(gompd_for_each_member(region_of(MAIN), add_presence, &members));
    ck_assert_uint_eq(members.count, 3);
    ck_assert_uint_eq(members.items[1], 10 + gompd_member_present);
    ck_assert_uint_eq(members.items[2], 20 + gompd_member_exited);
    EXPECT(unavailable, ompd_get_thread_in_parallel(region_of(MAIN), TASKING, &thread));
}

static int check_dependence(const gompd_dependence_info_t *dependence, void *ids)
{
    ck_assert(dependence->address == MOCK_DEPEND_ITEM && !dependence->is_in);
    return add_id(ids, dependence->predecessor);
}

static ompd_task_handle_t *task_by_id(gompd_id_t id)
{
    ompd_task_handle_t *task;
    OK(gompd_get_task_by_id(space, id, &task));
    return keep_task(task);
}

START_TEST(tasks_are_listed_and_described)
{
    open_scene(variants[_i]);
    struct ids running = {0};
    struct ids pending = {0};
    struct ids predecessors = {0};
    OK(gompd_for_each_running_task(region_of(MAIN), add_task, &running));
    OK(gompd_for_each_pending_task(region_of(MAIN), add_task, &pending));
    ck_assert_uint_eq(running.count, 3 + 2);
    ck_assert_uint_eq(pending.count, SCENE_QUEUED + SCENE_BLOCKED);
    for (size_t i = 0; i < SCENE_QUEUED; i++) {
        gompd_task_info_t info = task_info(task_by_id(scene.queued[i]));
        ck_assert_int_ge(find_id(&pending, info.id), 0);
        ck_assert_int_eq(info.state, gompd_task_queued);
        ck_assert_uint_eq(info.function, SCENE_FUNCTION + i);
        ck_assert_int_eq(info.priority, mock_get(mock, F_TASK_PRIORITY, scene.queued[i]));
    }
    ck_assert_int_eq(task_info(task_of(MAIN)).children, SCENE_QUEUED + SCENE_BLOCKED);
    ck_assert_int_eq(task_info(task_by_id(scene.deferred)).state, gompd_task_suspended);
    ck_assert_int_eq(task_info(task_by_id(scene.blocked[1])).state, gompd_task_blocked);
    OK(gompd_for_each_dependence(task_by_id(scene.blocked[1]), check_dependence, &predecessors));
    ck_assert(predecessors.count == 1 && predecessors.items[0] == scene.blocked[0]);
    ompd_task_handle_t *task;
    EXPECT(unavailable, gompd_get_task_by_id(space, 0xdead0000, &task));
    ck_assert_uint_eq(mock_tool.unmapped_reads, 0);
}

#define EXPECT_EARLY_STOP(iterate, handle, visit)                                                  \
    do {                                                                                           \
        struct ids ids = {.limit = 1};                                                             \
        OK(iterate(handle, visit, &ids));                                                          \
        ck_assert_uint_eq(ids.count, 1);                                                           \
    } while (0)

START_TEST(a_visitor_can_stop)
{
    open_scene(variants[0]);
    EXPECT_EARLY_STOP(gompd_for_each_thread, space, add_thread);
    EXPECT_EARLY_STOP(gompd_for_each_pool, space, check_pool);
    EXPECT_EARLY_STOP(gompd_for_each_region, space, add_region);
    EXPECT_EARLY_STOP(gompd_for_each_member, region_of(MAIN), add_presence);
    EXPECT_EARLY_STOP(gompd_for_each_running_task, region_of(MAIN), add_task);
    EXPECT_EARLY_STOP(gompd_for_each_pending_task, region_of(MAIN), add_task);
}

static int copy_task(ompd_task_handle_t *task, void *copy)
{
    OK(gompd_copy_task_handle(task, copy));
    return 1;
}

START_TEST(a_copy_outlives_the_visit)
{
    open_scene(variants[0]);
    ompd_task_handle_t *task = NULL;
    OK(gompd_for_each_pending_task(region_of(MAIN), copy_task, &task));
    ck_assert_uint_eq(task_info(keep_task(task)).region, scene.outer);
}

START_TEST(a_shorter_struct_is_not_overrun)
{
    open_scene(variants[0]);
    gompd_region_info_t info = {.size = offsetof(gompd_region_info_t, team_size), .team_size = 77};
    OK(gompd_get_region_info(region_of(NESTED), &info));
    ck_assert(info.level == 2 && info.team_size == 77);
    ck_assert_uint_eq(info.size, offsetof(gompd_region_info_t, team_size));
}

START_TEST(an_outline_lacks_only_what_needs_every_member)
{
    open_scene(variants[0]);
    gompd_region_info_t expected = region_info(region_of(NESTED));
    expected.in_transition = GOMPD_UNKNOWN;
    gompd_region_info_t outline = {.size = sizeof outline};
    OK(gompd_get_region_outline(region_of(NESTED), 1, &outline));
    ck_assert_mem_eq(&outline, &expected, sizeof outline);
    EXPECT(bad_input, gompd_get_region_outline(region_of(NESTED), -1, &outline));
}

START_TEST(a_frozen_target_is_read_once)
{
    open_scene(variants[0]);
    ompd_thread_handle_t *thread = thread_of(TASKING);
    EXPECT(bad_input, gompd_thaw(space));
    OK(gompd_freeze(space));
    OK(gompd_freeze(space));
    ck_assert_int_eq(icv_number(thread, ICV_DYN), 0);
    OK(gompd_thaw(space));
    size_t reads = mock_tool.reads;
    ck_assert_int_eq(icv_number(thread, ICV_DYN), 0);
    ck_assert_uint_eq(mock_tool.reads, reads);
    OK(gompd_thaw(space));
    mock_set(mock, F_ICV_DYN_VAR, mock_at(mock, F_TASK_ICV, scene.undeferred), true);
    ck_assert_int_eq(icv_number(thread, ICV_DYN), 1);
    /* Releasing it frozen must free what it keeps. */
    OK(gompd_freeze(space));
    icv_number(thread, ICV_DYN);
}

START_TEST(waits_need_registers)
{
    gompd_wait_info_t wait = {.size = sizeof wait};
    open_scene(variants[_i]);
    EXPECT(needs_state_tracking, gompd_get_wait(space, SCENE_LWP + NESTED, &wait));
    OK(ompd_rel_address_space_handle(space));
    OK(gompd_set_tool_callbacks(&mock_tool_callbacks));
    open_built_scene();
    OK(gompd_get_wait(space, SCENE_LWP + NESTED, &wait));
    ck_assert(wait.kind == gompd_wait_barrier && wait.blocked == 1);
    ck_assert_int_eq(wait.state, ompt_state_wait_barrier_implicit_parallel);
    mock_poke(mock, wait.address, 4, 8);
    OK(gompd_get_wait(space, SCENE_LWP + NESTED, &wait));
    ck_assert_int_eq(wait.blocked, 0);
    OK(gompd_get_wait(space, SCENE_LWP + IDLE, &wait));
    ck_assert_int_eq(wait.kind, gompd_wait_dock);
}

TCase *extension_tests(void)
{
    TCase *group = tcase_create("extension");
    tcase_add_loop_test(group, threads_are_listed_and_described, 0, VARIANTS);
    tcase_add_loop_test(group, pools_are_listed, 0, VARIANTS);
    tcase_add_loop_test(group, regions_are_listed_parents_first, 0, VARIANTS);
    tcase_add_loop_test(group, a_member_that_has_exited_is_no_thread, 0, VARIANTS);
    tcase_add_loop_test(group, tasks_are_listed_and_described, 0, VARIANTS);
    tcase_add_test(group, a_visitor_can_stop);
    tcase_add_test(group, a_copy_outlives_the_visit);
    tcase_add_test(group, a_shorter_struct_is_not_overrun);
    tcase_add_test(group, an_outline_lacks_only_what_needs_every_member);
    tcase_add_test(group, a_frozen_target_is_read_once);
    tcase_add_loop_test(group, waits_need_registers, MOCK_X86_64, MOCK_S390X);
    return group;
}
