/* Targets that have scribbled on libgomp's memory. */
#include "suite.h"

#include <stdlib.h>
#include <string.h>

#include "../mock/survey.h"

/* A sound scene takes a few thousand, and a walk that met its limit would take millions. */
enum { MAX_READS = 100000 };

enum { WILD = 0xdead0000, RANDOM_ROUNDS = 150, RECIPE_SIZE = 20 };

static void survive(void)
{
    OK(gompd_set_tool_callbacks(&mock_tool_callbacks));
    for (int frozen = 0; frozen < 2; frozen++) {
        mock_tool.reads = 0;
        survey_all(mock, frozen, NULL);
        ck_assert_uint_lt(mock_tool.reads, MAX_READS);
    }
}

/* ---- One team ---- */

enum team_damage { HUGE_TEAM, EMPTY_TEAM, OWN_PARENT, WILD_MEMBERS, WILD_TEAM, TEAM_DAMAGES };

static void damage_inner_team(enum team_damage damage)
{
    ompd_addr_t outer = mock_at(mock, F_TEAM_PREV_TS, scene.inner);
    switch (damage) {
    case HUGE_TEAM:
    case EMPTY_TEAM:
        mock_set(mock, F_TEAM_NTHREADS, scene.inner, damage == HUGE_TEAM ? 4000000000 : 0);
        mock_set(mock, F_BARRIER_TOTAL, mock_at(mock, F_TEAM_BARRIER, scene.inner),
                 mock_get(mock, F_TEAM_NTHREADS, scene.inner));
        break;
    case OWN_PARENT:
        mock_set(mock, F_STATE_TEAM, outer, scene.inner);
        mock_set(mock, F_STATE_TEAM_ID, outer, 0);
        mock_set(mock, F_STATE_LEVEL, outer, 2);
        break;
    case WILD_MEMBERS:
        mock_set(mock, F_TEAM_ORDERED_RELEASE, scene.inner, WILD);
        break;
    default:
        mock_set(mock, F_STATE_TEAM, mock_at(mock, F_THREAD_TS, scene.threads[NESTING]), WILD);
        mock_set(mock, F_STATE_TEAM, mock_at(mock, F_THREAD_TS, scene.threads[NESTED]), WILD);
    }
}

START_TEST(a_damaged_team_hides_no_other)
{
    build_scene(variants[_i / TEAM_DAMAGES]);
    damage_inner_team(_i % TEAM_DAMAGES);
    open_built_scene();
    struct ids regions = {0};
    struct ids pending = {0};
    EXPECT(incomplete, gompd_for_each_region(space, add_region, &regions));
    ck_assert_uint_eq(regions.count, 3);
    ck_assert_int_ge(find_id(&regions, scene.outer), 0);
    ck_assert_int_eq(icv_number(region_of(TASKING), ICV_TEAM_SIZE), 3);
    gompd_for_each_pending_task(region_of(MAIN), add_task, &pending);
    ck_assert_uint_eq(pending.count, SCENE_QUEUED + SCENE_BLOCKED);

    ompd_parallel_handle_t *region;
    ompd_word_t size;
    ompd_rc_t rc = ompd_get_curr_parallel_handle(thread_of(NESTING), &region);
    if (rc == ompd_rc_ok)
        rc =
            ompd_get_icv_from_scope(keep_region(region), ompd_scope_parallel, ICV_TEAM_SIZE, &size);
    ck_assert_int_ne(rc, ompd_rc_ok);
    survive();
}

START_TEST(the_main_threads_damaged_team_hides_no_other)
{
    build_scene(variants[_i]);
    mock_set(mock, F_TEAM_NTHREADS, scene.outer, 4000000000);
    open_built_scene();
    struct ids regions = {0};
    ompd_rc_t rc = gompd_for_each_region(space, add_region, &regions);
    ck_assert(rc == ompd_rc_ok || rc == ompd_rc_incomplete);
    ck_assert_int_lt(find_id(&regions, scene.outer), 0);
    ck_assert_int_ge(find_id(&regions, region_info(region_of(SERIAL)).id), 0);
    survive();
}

/* ---- Tasks ---- */

enum link { RING, TREE_LEFT, TREE_RIGHT, DEPENDERS, LINKS };

/* Makes one link lead back to where a walk has been, or with `wild` nowhere. */
static void damage_link(enum link link, bool wild)
{
    ompd_addr_t root = mock_get(mock, F_QUEUE_T, mock_at(mock, F_TEAM_TASK_QUEUE, scene.outer));
    ompd_addr_t leaf = mock_get(mock, F_SPLAY_LEFT, root);
    ompd_addr_t node = mock_at(mock, F_TASK_PNODE, scene.queued[3]);
    if (link == RING)
        mock_set(mock, F_NODE_NEXT, node, wild ? WILD : node);
    else if (link == DEPENDERS)
        mock_set(mock, F_TASK_DEPENDERS, scene.blocked[1],
                 wild ? WILD : mock_get(mock, F_TASK_DEPENDERS, scene.queued[0]));
    else
        mock_set(mock, link == TREE_LEFT ? F_SPLAY_LEFT : F_SPLAY_RIGHT, leaf, wild ? WILD : root);
}

START_TEST(a_bad_link_loses_no_task_before_it)
{
    open_scene(variants[_i / (2 * LINKS)]);
    damage_link(_i % LINKS, _i / LINKS % 2);
    struct ids pending = {0};
    ompd_rc_t rc = gompd_for_each_pending_task(region_of(MAIN), add_task, &pending);
    /* Sound tasks can share a successor, so meeting one again need not be reported. */
    ck_assert(rc == ompd_rc_incomplete || (rc == ompd_rc_ok && _i % (2 * LINKS) == DEPENDERS));
    ck_assert_uint_eq(pending.count, SCENE_QUEUED + SCENE_BLOCKED);
    survive();
}

START_TEST(huge_counts_are_not_believed)
{
    open_scene(variants[_i]);
    ompd_addr_t dependers = mock_get(mock, F_TASK_DEPENDERS, scene.blocked[0]);
    mock_set(mock, F_DEPENDERS_N_ELEM, dependers, 4000000000);
    mock_set(mock, F_DEPENDERS_ALLOCATED, dependers, 4000000000);
    mock_set(mock, F_TASK_DEPEND_COUNT, scene.queued[0], 4000000000);
    mock_set(mock, F_POOL_THREADS_USED, mock_get(mock, F_THREAD_THREAD_POOL, scene.threads[IDLE]),
             4000000000);
    struct ids pending = {0};
    EXPECT(incomplete, gompd_for_each_pending_task(region_of(MAIN), add_task, &pending));
    ck_assert_uint_ge(pending.count, SCENE_QUEUED);
    survive();
}

START_TEST(tasks_that_are_their_own_ancestors)
{
    open_scene(variants[_i]);
    mock_set(mock, F_TASK_PARENT, scene.deferred, scene.undeferred);
    mock_set(mock, F_TASK_KIND, scene.deferred, MOCK_UNDEFERRED);
    ompd_addr_t serial = mock_run_task(mock, scene.threads[SERIAL], MOCK_UNDEFERRED, 0);
    mock_set(mock, F_TASK_PARENT, serial, serial);
    struct ids running = {0};
    EXPECT(incomplete, gompd_for_each_running_task(region_of(MAIN), add_task, &running));
    ck_assert_int_ge(find_id(&running, mock_implicit_task(mock, scene.outer, MAIN)), 0);
    survive();
}

START_TEST(taskgroups_and_work_shares_in_a_cycle)
{
    open_scene(variants[_i]);
    ompd_addr_t group = mock_alloc(mock, mock->layout[F_TASKGROUP].size);
    mock_set(mock, F_TASKGROUP_PREV, group, group);
    mock_set(mock, F_TASK_TASKGROUP, mock_implicit_task(mock, scene.outer, MAIN), group);
    mock_set(mock, F_TASK_TASKGROUP, scene.undeferred, group);
    mock_set(mock, F_WORK_SHARE_NEXT_WS, scene.share, scene.share);
    survive();
}

/* ---- The C library's lists ---- */

START_TEST(threads_beyond_a_bad_link_are_found)
{
    open_scene(variants[_i / 2]);
    ompd_addr_t links = mock_links(scene.threads[NESTED]);
    mock_poke_word(mock, links, 0, _i % 2 ? WILD : links);
    struct ids threads = {0};
    EXPECT(incomplete, gompd_for_each_thread(space, add_thread, &threads));
    ck_assert_uint_eq(threads.count, BYSTANDER);
    survive();
}

START_TEST(loaded_files_in_a_cycle)
{
    enum { MAP = 1, NEXT = 3 };
    build_scene(variants[_i]);
    ompd_addr_t first =
        mock_peek(mock, mock_symbol(mock, "_r_debug") + MAP * mock->word, mock->word);
    mock_poke_word(mock, first, NEXT, first);
    open_built_scene();
    ck_assert_int_eq(icv_number(region_of(NESTED), ICV_LEVELS), 2);
    survive();
}

/* ---- Strings and ICVs ---- */

static void expect_no_text(void *handle, enum gompd_icv_id id)
{
    const char *text;
    ompd_rc_t rc = ompd_get_icv_string_from_scope(handle, gompd_icv_find(id)->scope, id, &text);
    ck_assert(rc == ompd_rc_error || rc == ompd_rc_device_read_error || rc == ompd_rc_unavailable);
}

START_TEST(unterminated_strings_and_endless_lists)
{
    open_scene(variants[_i]);
    ompd_addr_t rest = mock->base + mock->used;
    memset(mock_bytes(mock, rest), 'x', MOCK_SIZE - mock->used);
    mock_set_global(mock, G_AFFINITY_FORMAT, rest);
    mock_set_global(mock, G_PLACES_LIST_LEN, 4000000000);
    mock_set_global(mock, G_NTHREADS_LIST_LEN, 4000000000);
    mock_poke_word(mock, mock->base, 1, rest); /* argv[0] */
    mock_set(mock, F_ICV_RUN_SCHED_VAR, mock_at(mock, F_TASK_ICV, scene.undeferred), 77);
    expect_no_text(space, ICV_AFFINITY_FORMAT);
    expect_no_text(thread_of(MAIN), ICV_PLACE_PARTITION);
    expect_no_text(thread_of(MAIN), ICV_NTHREADS);
    expect_no_text(task_of(TASKING), ICV_RUN_SCHED);
    survive();
}

/* ---- Anything ---- */

START_TEST(random_damage_is_survived)
{
    unsigned seed = _i;
    build_scene(_i < VARIANTS ? variants[_i]
                              : (struct mock_options){.machine = _i - VARIANTS, .agent = true});
    mock_t *sound = malloc(sizeof *sound);
    *sound = *mock;
    OK(gompd_set_tool_callbacks(&mock_tool_callbacks));
    for (int round = 0; round < RANDOM_ROUNDS; round++) {
        uint8_t recipe[RECIPE_SIZE];
        for (size_t i = 0; i < sizeof recipe; i++)
            recipe[i] = (uint8_t)rand_r(&seed);
        *mock = *sound;
        mock_tool.reads = 0;
        survey_damage(&scene, recipe, sizeof recipe);
        survey_all(mock, round % 2, NULL);
        ck_assert_msg(mock_tool.blocks == 0 && mock_tool.reads < MAX_READS,
                      "round %d: %zu blocks leaked, %zu reads", round, mock_tool.blocks,
                      mock_tool.reads);
    }
    free(sound);
}

TCase *damage_tests(void)
{
    TCase *group = tcase_create("damage");
    tcase_add_loop_test(group, a_damaged_team_hides_no_other, 0, 4 * TEAM_DAMAGES);
    tcase_add_loop_test(group, the_main_threads_damaged_team_hides_no_other, 0, 4);
    tcase_add_loop_test(group, a_bad_link_loses_no_task_before_it, 0, MOCK_MACHINES * 2 * LINKS);
    tcase_add_loop_test(group, huge_counts_are_not_believed, 0, MOCK_MACHINES);
    tcase_add_loop_test(group, tasks_that_are_their_own_ancestors, 0, MOCK_MACHINES);
    tcase_add_loop_test(group, taskgroups_and_work_shares_in_a_cycle, 0, MOCK_MACHINES);
    tcase_add_loop_test(group, threads_beyond_a_bad_link_are_found, 0, MOCK_MACHINES * 2);
    tcase_add_loop_test(group, loaded_files_in_a_cycle, 0, MOCK_MACHINES);
    tcase_add_loop_test(group, unterminated_strings_and_endless_lists, 0, MOCK_MACHINES);
    return group;
}

TCase *random_damage_tests(void)
{
    TCase *group = tcase_create("random damage");
    tcase_set_tags(group, "exhaustive");
    tcase_add_loop_test(group, random_damage_is_survived, 0, VARIANTS + MOCK_MACHINES);
    return group;
}
