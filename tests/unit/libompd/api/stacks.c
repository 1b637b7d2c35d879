/* What registers and frames add to memory: each kind of wait, and what lies beneath a task. */
#include "suite.h"

enum { TEAM_SIZE = 3, CONTENDED = -1 };

#define BODY "solve._omp_fn.0"
#define TASK_BODY "solve._omp_fn.1"
#define INNER_TASK_BODY "solve._omp_fn.2"
/* Stacks, innermost first, down to the region's body. */
#define ON_PRIMARY(...) ((const char *[]){__VA_ARGS__, "GOMP_parallel", "solve", "main", NULL})
#define ON_WORKER(...) ((const char *[]){__VA_ARGS__, "gomp_thread_start", "start_thread", NULL})

static ompd_addr_t threads[TEAM_SIZE + 1];
static ompd_addr_t team;

static void start_team_of_release(int gcc_major)
{
    OK(gompd_set_tool_callbacks(&mock_tool_callbacks));
    mock = mock_new((struct mock_options){.gcc_major = gcc_major});
    for (size_t i = 0; i < TEAM_SIZE; i++)
        threads[i] = mock_thread(mock, SCENE_LWP + i);
    team = mock_start_team(mock, threads);
}

static void start_team(void)
{
    start_team_of_release(12);
}

static ompd_addr_t make(enum gompd_field type)
{
    return mock_alloc(mock, mock->layout[type].size);
}

static ompd_addr_t current_task(size_t number)
{
    return mock_get(mock, F_THREAD_TASK, threads[number]);
}

/* Opens the process. */
static gompd_wait_info_t wait_of(size_t number)
{
    gompd_wait_info_t wait = {.size = sizeof wait};
    open_built_scene();
    OK(gompd_get_wait(space, SCENE_LWP + number, &wait));
    return wait;
}

/* Member 1 sleeps on `word` in `entry`.  Checks all that every such wait has in common. */
static gompd_wait_info_t expect_wait(const char *entry, ompd_addr_t word, gompd_wait_kind_t kind,
                                     ompt_state_t state)
{
    mock_sleep_on(mock, threads[1], word);
    const struct mock_stack *stack = mock_set_stack(mock, threads[1], ON_WORKER(entry, BODY));
    gompd_wait_info_t wait = wait_of(1);
    ck_assert_int_eq(wait.kind, kind);
    ck_assert_int_eq(wait.state, state);
    ck_assert_uint_eq(wait.address, word);
    ck_assert_int_eq(wait.blocked, kind != gompd_wait_internal);
    ck_assert_uint_eq(wait.call_site, stack->frames[2].pc);
    return wait;
}

/* ---- Barriers ---- */

static const struct {
    const char *entry;
    gompd_barrier_kind_t barrier;
    ompt_state_t state;
} barriers[] = {
    {"GOMP_barrier", gompd_barrier_call, ompt_state_wait_barrier},
    {"GOMP_loop_end", gompd_barrier_workshare, ompt_state_wait_barrier_implicit_workshare},
    {"GOMP_sections_end", gompd_barrier_workshare, ompt_state_wait_barrier_implicit_workshare},
    {"GOMP_single_copy_start", gompd_barrier_workshare, ompt_state_wait_barrier_implicit_workshare},
};

static ompd_addr_t barrier_word(void)
{
    return mock_at(mock, F_BARRIER_GENERATION, mock_at(mock, F_TEAM_BARRIER, team));
}

START_TEST(the_call_tells_one_barrier_from_another)
{
    start_team();
    gompd_wait_info_t wait =
        expect_wait(barriers[_i].entry, barrier_word(), gompd_wait_barrier, barriers[_i].state);
    ck_assert_int_eq(wait.barrier, barriers[_i].barrier);
}

START_TEST(an_entry_point_that_jumped_away_is_still_known)
{
    start_team();
    mock_wait_at_barrier(mock, threads[1], false);
    mock_set_stack(mock, threads[1],
                   ON_WORKER("gomp_team_barrier_wait", MOCK_JUMPED("GOMP_barrier"), BODY));
    ck_assert_int_eq(wait_of(1).barrier, gompd_barrier_call);
}

START_TEST(a_worker_with_no_body_is_at_the_regions_end)
{
    start_team();
    /* The counters alone cannot tell, since both kinds of barrier have a thread. */
    mock_wait_at_barrier(mock, threads[1], true);
    mock_wait_at_barrier(mock, threads[2], false);
    mock_set_stack(mock, threads[1], ON_WORKER("gomp_team_barrier_wait_final"));
    gompd_wait_info_t wait = wait_of(1);
    ck_assert_int_eq(wait.state, ompt_state_wait_barrier_implicit_parallel);
    ck_assert_uint_eq(wait.call_site, 0);
}

/* ---- Locks ---- */

static const struct {
    const char *entry;
    const char *global; /* that is the lock, or NULL for one of the program's */
    gompd_wait_kind_t kind;
    ompt_state_t state;
} locks[] = {
    {"GOMP_critical_start", "default_lock", gompd_wait_critical, ompt_state_wait_critical},
    {"GOMP_critical_name_start", NULL, gompd_wait_critical, ompt_state_wait_critical},
    {"GOMP_atomic_start", "atomic_lock", gompd_wait_atomic, ompt_state_wait_atomic},
    {"omp_set_lock", NULL, gompd_wait_lock, ompt_state_wait_lock},
    {"omp_set_nest_lock", NULL, gompd_wait_nest_lock, ompt_state_wait_lock},
    {"GOMP_target_ext", NULL, gompd_wait_internal, ompt_state_overhead},
};

START_TEST(each_kind_of_lock_is_told)
{
    start_team();
    ompd_addr_t lock = locks[_i].global ? mock_symbol(mock, locks[_i].global) : make(F_NEST_LOCK);
    mock_poke(mock, lock, sizeof(int32_t), CONTENDED);
    ck_assert_uint_eq(expect_wait(locks[_i].entry, lock, locks[_i].kind, locks[_i].state).holder,
                      0);
}

START_TEST(a_teams_own_lock_blocks_nobody)
{
    start_team();
    ompd_addr_t lock = mock_at(mock, F_TEAM_TASK_LOCK, team);
    mock_poke(mock, lock, sizeof(int32_t), CONTENDED);
    expect_wait("GOMP_task", lock, gompd_wait_internal, ompt_state_overhead);
}

enum owner { IMPLICIT_TASK, EXPLICIT_TASK, ENDED_TASK, OWNERS };

START_TEST(a_nest_lock_names_the_thread_of_its_task)
{
    start_team();
    if (_i == EXPLICIT_TASK)
        mock_run_task(mock, threads[2], MOCK_UNDEFERRED, 0);
    ompd_addr_t lock = make(F_NEST_LOCK);
    ompd_addr_t task = _i == ENDED_TASK ? make(F_TASK) : current_task(2);
    mock_set(mock, F_NEST_LOCK_LOCK, lock, CONTENDED);
    mock_set(mock, F_NEST_LOCK_COUNT, lock, 2);
    mock_set(mock, F_NEST_LOCK_OWNER, lock, mock_at(mock, F_TASK_ICV, task));
    gompd_wait_info_t wait =
        expect_wait("omp_set_nest_lock", lock, gompd_wait_nest_lock, ompt_state_wait_lock);
    ck_assert_uint_eq(wait.holder, _i == ENDED_TASK ? 0 : SCENE_LWP + 2);
}

/* ---- Loops ---- */

static ompd_addr_t share_static_loop(void)
{
    ompd_addr_t work_share = mock_share_loop(mock, threads[0]);
    mock_set(mock, F_WORK_SHARE_SCHED, work_share, gompd_schedule_static);
    mock_set(mock, F_WORK_SHARE_INCR, work_share, 1);
    return work_share;
}

START_TEST(an_ordered_wait_names_whose_turn_it_is)
{
    static const gompd_lwp_t holders[] = {SCENE_LWP, 0 /* its own */, SCENE_LWP + 2,
                                          0 /* damage */};
    start_team();
    ompd_addr_t work_share = share_static_loop();
    ompd_addr_t turns = mock_at(mock, F_WORK_SHARE_INLINE_ORDERED_TEAM_IDS, work_share);
    mock_set(mock, F_WORK_SHARE_ORDERED_TEAM_IDS, work_share, turns);
    mock_poke(mock, turns, sizeof(uint32_t), _i);
    gompd_wait_info_t wait =
        expect_wait("GOMP_ordered_start", mock_at(mock, F_THREAD_RELEASE, threads[1]),
                    gompd_wait_ordered, ompt_state_wait_ordered);
    ck_assert_uint_eq(wait.holder, holders[_i]);
}

START_TEST(a_doacross_wait_names_the_source_under_a_static_schedule)
{
    enum { STRIDE = 64 };
    bool is_static = _i;
    start_team();
    ompd_addr_t work_share = share_static_loop();
    ompd_addr_t doacross = make(F_DOACROSS);
    ompd_addr_t array = mock_alloc(mock, TEAM_SIZE * STRIDE);
    if (!is_static)
        mock_set(mock, F_WORK_SHARE_SCHED, work_share, gompd_schedule_dynamic);
    mock_set(mock, F_WORK_SHARE_ORDERED_TEAM_IDS, work_share, doacross);
    mock_set(mock, F_DOACROSS_ELT_SZ, doacross, STRIDE);
    mock_set(mock, F_DOACROSS_NCOUNTS, doacross, 1);
    mock_set(mock, F_DOACROSS_ARRAY, doacross, array);
    gompd_wait_info_t wait = expect_wait("GOMP_doacross_wait", array + 2 * STRIDE,
                                         gompd_wait_doacross, ompt_state_wait_ordered);
    ck_assert_uint_eq(wait.holder, is_static ? SCENE_LWP + 2 : 0);
}

START_TEST(the_closing_call_tells_sections_from_a_loop)
{
    bool is_sections = _i;
    start_team();
    ompd_addr_t work_share = mock_share_loop(mock, threads[0]);
    ompd_addr_t previous = make(F_WORK_SHARE);
    mock_set(mock, F_WORK_SHARE_CHUNK_SIZE, work_share, 1);
    mock_set(mock, F_WORK_SHARE_INCR, work_share, 1);
    mock_set(mock, F_WORK_SHARE_NEXT, work_share, 101);
    mock_set(mock, F_WORK_SHARE_NEXT_WS, previous, work_share);
    for (size_t i = 0; i < TEAM_SIZE; i++)
        mock_set(mock, F_STATE_LAST_WORK_SHARE, mock_at(mock, F_THREAD_TS, threads[i]), previous);
    expect_wait(is_sections ? "GOMP_sections_end" : "GOMP_loop_end", barrier_word(),
                gompd_wait_barrier, ompt_state_wait_barrier_implicit_workshare);
    gompd_loop_info_t loop = {.size = sizeof loop};
    OK(gompd_get_loop_info(thread_of(0), &loop));
    ck_assert_int_eq(loop.is_sections, is_sections);
    ck_assert_int_eq(loop.next, 100);
}

START_TEST(a_plain_loop_is_not_ordered_in_any_release)
{
    start_team_of_release(_i);
    mock_share_loop(mock, threads[0]);
    open_built_scene();
    gompd_loop_info_t loop = {.size = sizeof loop};
    OK(gompd_get_loop_info(thread_of(0), &loop));
    ck_assert_int_eq(loop.ordered, 0);
}

#define BEGINS_LOOP "GOMP_loop_dynamic_start"
#define BEGINS_SECTIONS "GOMP_sections_start"

/* The thread is in "work", which the region's body has called. */
static const struct {
    const char *calls[2][2]; /* the caller, and what it calls */
    ompd_word_t is_sections;
} beginnings[] = {
    {{{BODY, BEGINS_SECTIONS}}, 1},
    {{{BODY, BEGINS_LOOP}}, 0},
    {{{"work", BEGINS_SECTIONS}}, 1},
    {{{BODY, BEGINS_SECTIONS}, {"solve", BEGINS_LOOP}}, 1},
    {{{BODY, BEGINS_LOOP}, {"elsewhere", BEGINS_SECTIONS}}, 0},
    {{{BODY, BEGINS_SECTIONS}, {BODY, BEGINS_LOOP}}, GOMPD_UNKNOWN},
    {{{BODY, BEGINS_SECTIONS}, {"work", BEGINS_LOOP}}, GOMPD_UNKNOWN},
    {{{"elsewhere", BEGINS_LOOP}}, GOMPD_UNKNOWN},
};

START_TEST(the_calls_in_the_running_functions_tell_sections_from_a_loop)
{
    start_team();
    ompd_addr_t work_share = mock_share_loop(mock, threads[0]);
    mock_set(mock, F_WORK_SHARE_CHUNK_SIZE, work_share, 1);
    mock_set(mock, F_WORK_SHARE_INCR, work_share, 1);
    mock_set_stack(mock, threads[0], ON_PRIMARY("work", BODY));
    for (size_t i = 0; i < COUNT_OF(beginnings[_i].calls) && beginnings[_i].calls[i][0]; i++)
        mock_add_call(mock, beginnings[_i].calls[i][0], beginnings[_i].calls[i][1]);
    open_built_scene();

    gompd_loop_info_t loop = {.size = sizeof loop};
    OK(gompd_get_loop_info(thread_of(0), &loop));
    ck_assert_int_eq(loop.is_sections, beginnings[_i].is_sections);
}

/* ---- Tasks ---- */

START_TEST(a_taskwait_is_told_from_a_wait_for_dependences)
{
    bool has_depend = _i;
    start_team();
    ompd_addr_t taskwait = make(F_TASKWAIT);
    mock_set(mock, F_TASK_TASKWAIT, current_task(1), taskwait);
    mock_set(mock, has_depend ? F_TASKWAIT_IN_DEPEND_WAIT : F_TASKWAIT_IN_TASKWAIT, taskwait, true);
    mock_set(mock, F_TASKWAIT_N_DEPEND, taskwait, has_depend);
    expect_wait(has_depend ? "GOMP_taskwait_depend" : "GOMP_taskwait",
                mock_at(mock, F_TASKWAIT_TASKWAIT_SEM, taskwait),
                has_depend ? gompd_wait_dependences : gompd_wait_taskwait,
                ompt_state_wait_taskwait);
}

START_TEST(a_wait_for_a_taskgroup_is_told)
{
    start_team();
    ompd_addr_t group = mock_begin_taskgroup(mock, threads[1]);
    expect_wait("GOMP_taskgroup_end", mock_at(mock, F_TASKGROUP_TASKGROUP_SEM, group),
                gompd_wait_taskgroup, ompt_state_wait_taskgroup);
}

START_TEST(a_wait_for_an_event_is_told)
{
    start_team();
    ompd_addr_t event = mock_alloc(mock, sizeof(int32_t));
    mock_set(mock, F_TASK_COMPLETION_SEM, current_task(1), event);
    expect_wait("GOMP_task", event, gompd_wait_event, ompt_state_wait_taskwait);
}

static ompd_task_handle_t *beneath(ompd_task_handle_t *task)
{
    ompd_task_handle_t *scheduling;
    OK(ompd_get_scheduling_task_handle(task, &scheduling));
    return keep_task(scheduling);
}

static ompd_addr_t run_deferred(size_t number, const char *body)
{
    return mock_run_task(mock, threads[number], MOCK_TIED, mock_function(mock, body));
}

START_TEST(a_taskwait_runs_a_child_on_its_parent)
{
    start_team();
    ompd_addr_t parent = run_deferred(1, TASK_BODY);
    run_deferred(1, INNER_TASK_BODY);
    mock_set_stack(mock, threads[1],
                   ON_WORKER(INNER_TASK_BODY, "GOMP_taskwait", TASK_BODY, "gomp_barrier_tasks"));
    open_built_scene();
    gompd_task_info_t suspended = task_info(beneath(task_of(1)));
    ck_assert(suspended.id == parent && suspended.thread == SCENE_LWP + 1);
    ck_assert_uint_eq(task_info(beneath(beneath(task_of(1)))).id,
                      mock_implicit_task(mock, team, 1));
}

/* The group's child runs on member 2, and member 1 has picked up the grandchild. */
START_TEST(a_taskgroups_end_runs_a_grandchild_on_the_task_that_began_it)
{
    start_team();
    ompd_addr_t waiter = run_deferred(1, TASK_BODY);
    mock_begin_taskgroup(mock, threads[1]);
    mock_set(mock, F_THREAD_TASK, threads[2], run_deferred(1, INNER_TASK_BODY));
    run_deferred(1, INNER_TASK_BODY);
    mock_set_stack(
        mock, threads[1],
        ON_WORKER(INNER_TASK_BODY, "GOMP_taskgroup_end", TASK_BODY, "gomp_barrier_tasks"));
    open_built_scene();
    ck_assert_uint_eq(task_info(beneath(task_of(1))).id, waiter);
}

START_TEST(with_priorities_what_lies_beneath_is_withheld)
{
    start_team();
    mock_set_global(mock, G_MAX_TASK_PRIORITY, 9);
    run_deferred(1, TASK_BODY);
    run_deferred(1, INNER_TASK_BODY);
    mock_set_stack(mock, threads[1],
                   ON_WORKER(INNER_TASK_BODY, "GOMP_taskwait", TASK_BODY, "gomp_barrier_tasks"));
    open_built_scene();
    ompd_task_handle_t *scheduling;
    ck_assert_int_ne(ompd_get_scheduling_task_handle(task_of(1), &scheduling), ompd_rc_ok);
}

START_TEST(frames_give_the_functions_that_memory_lacks)
{
    start_team();
    mock_run_task(mock, threads[0], MOCK_UNDEFERRED, 0xbad);
    const struct mock_stack *stack =
        mock_set_stack(mock, threads[0], ON_PRIMARY(TASK_BODY, "GOMP_task", BODY));
    open_built_scene();
    ck_assert_uint_eq(task_info(task_of(0)).function, mock_function(mock, TASK_BODY));
    gompd_region_info_t region = region_info(region_of(0));
    ck_assert_uint_eq(region.function, mock_function(mock, BODY));
    ck_assert_uint_eq(region.call_site, stack->frames[region.start_frame].pc);
    ck_assert_int_eq(region.start_frame, 4);

    /* A frame's CFA is the stack pointer of the next one out. */
    ompd_frame_info_t exit_frame;
    ompd_frame_info_t enter_frame;
    OK(ompd_get_task_frame(beneath(task_of(0)), &exit_frame, &enter_frame));
    ck_assert_uint_eq(enter_frame.frame_address.address, MOCK_FRAME_SP(2));
    ck_assert_uint_eq(exit_frame.frame_address.address, MOCK_FRAME_SP(4));
}

START_TEST(a_register_keeps_the_body_that_jumped_away)
{
    start_team();
    mock_set_stack(mock, threads[0], ON_PRIMARY("helper", MOCK_JUMPED(BODY)));
    open_built_scene();
    ck_assert_uint_eq(region_info(region_of(0)).function, mock_function(mock, BODY));
}

START_TEST(a_futex_wait_is_read_without_a_runtime)
{
    start_team();
    ompd_addr_t word = mock_alloc(mock, sizeof(uint32_t));
    mock_sleep_on(mock, threads[1], word);
    gompd_wait_info_t wait = {.size = sizeof wait};
    OK(gompd_get_futex_wait(mock, "x86_64", SCENE_LWP + 1, &wait));
    ck_assert(wait.kind == gompd_wait_foreign && wait.address == word && wait.blocked == 1);

    mock_poke(mock, word, sizeof(uint32_t), 1);
    OK(gompd_get_futex_wait(mock, "x86_64", SCENE_LWP + 1, &wait));
    ck_assert(wait.kind == gompd_wait_foreign && wait.value == 1 && wait.blocked == 0);

    OK(gompd_get_futex_wait(mock, "x86_64", SCENE_LWP, &wait));
    ck_assert(wait.kind == gompd_wait_none && wait.blocked == 0);
    ck_assert_int_eq(gompd_get_futex_wait(mock, "i686", SCENE_LWP, &wait), ompd_rc_unsupported);
    ck_assert_int_eq(gompd_get_futex_wait(mock, NULL, SCENE_LWP, &wait), ompd_rc_bad_input);
}

TCase *stack_tests(void)
{
    TCase *group = tcase_create("stacks");
    tcase_add_loop_test(group, the_call_tells_one_barrier_from_another, 0, COUNT_OF(barriers));
    tcase_add_test(group, an_entry_point_that_jumped_away_is_still_known);
    tcase_add_test(group, a_worker_with_no_body_is_at_the_regions_end);
    tcase_add_loop_test(group, each_kind_of_lock_is_told, 0, COUNT_OF(locks));
    tcase_add_test(group, a_teams_own_lock_blocks_nobody);
    tcase_add_test(group, a_futex_wait_is_read_without_a_runtime);
    tcase_add_loop_test(group, a_nest_lock_names_the_thread_of_its_task, 0, OWNERS);
    tcase_add_loop_test(group, an_ordered_wait_names_whose_turn_it_is, 0, TEAM_SIZE + 1);
    tcase_add_loop_test(group, a_doacross_wait_names_the_source_under_a_static_schedule, 0, 2);
    tcase_add_loop_test(group, the_closing_call_tells_sections_from_a_loop, 0, 2);
    tcase_add_loop_test(group, a_plain_loop_is_not_ordered_in_any_release, 7, 17);
    tcase_add_loop_test(group, the_calls_in_the_running_functions_tell_sections_from_a_loop, 0,
                        COUNT_OF(beginnings));
    tcase_add_loop_test(group, a_taskwait_is_told_from_a_wait_for_dependences, 0, 2);
    tcase_add_test(group, a_wait_for_a_taskgroup_is_told);
    tcase_add_test(group, a_wait_for_an_event_is_told);
    tcase_add_test(group, a_taskwait_runs_a_child_on_its_parent);
    tcase_add_test(group, a_taskgroups_end_runs_a_grandchild_on_the_task_that_began_it);
    tcase_add_test(group, with_priorities_what_lies_beneath_is_withheld);
    tcase_add_test(group, frames_give_the_functions_that_memory_lacks);
    tcase_add_test(group, a_register_keeps_the_body_that_jumped_away);
    return group;
}
