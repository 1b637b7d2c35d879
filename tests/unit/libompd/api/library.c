/* Starting the library, opening address spaces, and what every function does with bad input. */
#include "suite.h"

#include <stdlib.h>
#include <string.h>

START_TEST(versions_need_no_initializing)
{
    ompd_word_t version;
    const char *text;
    OK(ompd_finalize());
    EXPECT(unsupported, ompd_finalize());
    OK(ompd_get_api_version(&version));
    OK(ompd_get_version_string(&text));
    ck_assert_int_eq(version, 202411);
    ck_assert_ptr_nonnull(strstr(text, "gompd"));
    EXPECT(bad_input, ompd_get_api_version(NULL));
    EXPECT(bad_input, ompd_get_version_string(NULL));
}

START_TEST(initialize_takes_four_versions_and_a_usable_table)
{
    static const ompd_word_t versions[] = {201811, 202011, 202111, 202411};
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        OK(ompd_initialize(versions[i], &mock_callbacks));
    EXPECT(unsupported, ompd_initialize(0, &mock_callbacks));
    EXPECT(unsupported, ompd_initialize(202112, &mock_callbacks));
    EXPECT(bad_input, ompd_initialize(202111, NULL));
    EXPECT(bad_input, ompd_initialize(202111, &(ompd_callbacks_t){0}));
    open_scene(variants[0]);
}

START_TEST(handles_can_be_released_after_finalize)
{
    open_scene(variants[0]);
    task_of(TASKING);
    OK(ompd_finalize());
    ompd_address_space_handle_t *other;
    ck_assert_int_ne(ompd_process_initialize(mock, &other), ompd_rc_ok);
}

START_TEST(handles_go_stale_with_their_address_space)
{
    open_scene(variants[0]);
    ompd_thread_handle_t *thread = thread_of(MAIN);
    OK(ompd_rel_address_space_handle(space));
    space = NULL;
    ompd_parallel_handle_t *region;
    EXPECT(stale_handle, ompd_get_curr_parallel_handle(thread, &region));
}

START_TEST(an_address_space_describes_itself)
{
    static const char *const machines[] = {"x86_64", "i686", "s390x"};
    open_scene(variants[_i]);
    gompd_runtime_info_t info = {.size = sizeof info};
    ompd_word_t version;
    const char *text;
    OK(gompd_get_runtime_info(space, &info));
    ck_assert_int_eq(info.gcc_major, mock->options.gcc_major);
    ck_assert_int_eq(info.layout_source,
                     mock->options.described ? gompd_layout_symbols : gompd_layout_table);
    ck_assert_str_eq(info.architecture, machines[mock->options.machine]);
    ck_assert(!info.has_agent && !info.warning);
    OK(ompd_get_omp_version(space, &version));
    ck_assert_int_eq(version, mock->options.gcc_major < 16 ? 201511 : 202111);
    OK(ompd_get_omp_version_string(space, &text));
    ck_assert_ptr_nonnull(strstr(keep_string(text), version == 201511 ? "4.5" : "5.2"));
    EXPECT(unavailable, gompd_explain_incompatible(mock, NULL, &text));
}

static void expect_refusal(const char *phrase)
{
    const char *sentence;
    EXPECT(incompatible, ompd_process_initialize(mock, &space));
    OK(gompd_explain_incompatible(mock, NULL, &sentence));
    ck_assert_msg(strstr(keep_string(sentence), phrase), "%s", sentence);
}

START_TEST(an_unknown_layout_is_refused)
{
    build_scene((struct mock_options){.machine = _i, .unknown_layout = true});
    expect_refusal("layout");
}

START_TEST(a_wrong_description_is_refused)
{
    build_scene((struct mock_options){.machine = _i, .described = true});
    ompd_addr_t offset = mock_symbol(mock, "gompd_query_address_gomp_task_final_task");
    mock_poke(mock, offset, sizeof(uint64_t), mock_peek(mock, offset, sizeof(uint64_t)) - 1);
    expect_refusal("gompd_query_");
}

START_TEST(a_program_without_openmp_is_refused)
{
    build_scene(variants[0]);
    mock->symbol_count = 0;
    expect_refusal("no OpenMP runtime");
}

START_TEST(a_wrong_context_is_the_tools_to_report)
{
    ompd_address_space_handle_t *handle;
    build_scene(variants[0]);
    EXPECT(bad_input, ompd_process_initialize(mock, NULL));
    ompd_rc_t rc = ompd_process_initialize(NULL, &handle);
    ck_assert(rc == ompd_rc_stale_handle || rc == ompd_rc_bad_input);
}

START_TEST(address_spaces_share_nothing)
{
    open_scene(variants[0]);
    struct scene other = scene_new(variants[_i]);
    ompd_addr_t extra = mock_thread(other.mock, SCENE_LWP - 1);
    mock_start_team(other.mock, (const ompd_addr_t[]){other.threads[MAIN], extra, 0});
    ompd_address_space_handle_t *first = space;
    ompd_address_space_handle_t *second;
    OK(ompd_process_initialize(other.mock, &second));
    for (int i = 0; i < 4; i++) {
        space = i % 2 ? first : second;
        ck_assert_int_eq(icv_number(region_of(MAIN), ICV_LEVELS), space == first ? 1 : 2);
        ck_assert_int_eq(icv_number(region_of(MAIN), ICV_TEAM_SIZE), space == first ? 3 : 2);
    }
    OK(ompd_rel_address_space_handle(second));
    free(other.mock);
    ck_assert_int_eq(icv_number(task_of(TASKING), ICV_FINAL_TASK), 1);
}

START_TEST(devices_and_tool_data_are_unsupported)
{
    open_scene(variants[0]);
    ompd_address_space_handle_t *device;
    uint64_t id = 0;
    ompd_word_t value;
    ompd_address_t pointer;
    EXPECT(unsupported,
           ompd_device_initialize(space, mock, OMPD_DEVICE_KIND_CUDA, sizeof id, &id, &device));
    EXPECT(unsupported, ompd_get_tool_data(task_of(MAIN), ompd_scope_task, &value, &pointer));
}

static int never_visits(void)
{
    ck_abort();
    return 1;
}

/* Room for any function's output, with its size first. */
static union {
    ompd_size_t size;
    char bytes[512];
} output = {sizeof output};

/* Calls a function with a NULL handle, then with a NULL last argument. */
#define CHECK(function, handle, ...)                                                               \
    do {                                                                                           \
        EXPECT(stale_handle, function(NULL, ##__VA_ARGS__, (void *)&output));                      \
        EXPECT(bad_input, function(handle, ##__VA_ARGS__, NULL));                                  \
    } while (0)

#define CHECK_ITERATOR(function, handle)                                                           \
    do {                                                                                           \
        EXPECT(stale_handle, function(NULL, (void *)never_visits, NULL));                          \
        EXPECT(bad_input, function(handle, NULL, NULL));                                           \
    } while (0)

START_TEST(standard_functions_check_their_arguments)
{
    open_scene(variants[0]);
    ompd_thread_handle_t *thread = thread_of(MAIN);
    ompd_parallel_handle_t *region = region_of(MAIN);
    ompd_task_handle_t *task = task_of(TASKING);
    void *out = &output;
    gompd_lwp_t lwp = SCENE_LWP;
    CHECK(ompd_get_device_thread_id_kinds, space, out, out);
    CHECK(ompd_get_omp_version, space);
    CHECK(ompd_get_omp_version_string, space);
    CHECK(ompd_get_thread_handle, space, OMPD_THREAD_ID_LWP, sizeof lwp, &lwp);
    CHECK(ompd_get_thread_in_parallel, region, 0);
    CHECK(ompd_thread_handle_compare, thread, thread);
    CHECK(ompd_get_thread_id, thread, OMPD_THREAD_ID_LWP, sizeof lwp);
    CHECK(ompd_get_device_from_thread, thread);
    CHECK(ompd_get_curr_parallel_handle, thread);
    CHECK(ompd_get_enclosing_parallel_handle, region);
    CHECK(ompd_get_task_parallel_handle, task);
    CHECK(ompd_parallel_handle_compare, region, region);
    CHECK(ompd_get_curr_task_handle, thread);
    CHECK(ompd_get_generating_task_handle, task);
    CHECK(ompd_get_scheduling_task_handle, task);
    CHECK(ompd_get_task_in_parallel, region, 0);
    CHECK(ompd_task_handle_compare, task, task);
    CHECK(ompd_get_task_function, task);
    CHECK(ompd_get_task_frame, task, out);
    CHECK(ompd_enumerate_states, space, ompt_state_undefined, out, out);
    CHECK(ompd_get_display_control_vars, space);
    CHECK(ompd_enumerate_icvs, space, 0, out, out, out);
    CHECK(ompd_get_icv_from_scope, space, ompd_scope_address_space, ICV_CANCEL);
    CHECK(ompd_get_icv_string_from_scope, space, ompd_scope_address_space, ICV_CANCEL);
    EXPECT(stale_handle, ompd_get_state(NULL, out, NULL));
    EXPECT(bad_input, ompd_get_state(thread, NULL, NULL));
    EXPECT(bad_input, ompd_get_thread_handle(space, OMPD_THREAD_ID_LWP, sizeof lwp, NULL, out));
    EXPECT(stale_handle, ompd_thread_handle_compare(thread, NULL, out));
    EXPECT(stale_handle, ompd_parallel_handle_compare(region, NULL, out));
    EXPECT(stale_handle, ompd_task_handle_compare(task, NULL, out));
    EXPECT(stale_handle, ompd_rel_address_space_handle(NULL));
    EXPECT(stale_handle, ompd_rel_thread_handle(NULL));
    EXPECT(stale_handle, ompd_rel_parallel_handle(NULL));
    EXPECT(stale_handle, ompd_rel_task_handle(NULL));
    EXPECT(bad_input, ompd_rel_display_control_vars(NULL));
}

START_TEST(extensions_check_their_arguments)
{
    open_scene(variants[0]);
    ompd_thread_handle_t *thread = thread_of(MAIN);
    ompd_parallel_handle_t *region = region_of(MAIN);
    ompd_task_handle_t *task = task_of(TASKING);
    CHECK(gompd_get_runtime_info, space);
    CHECK(gompd_is_runtime_code, space, mock->code);
    CHECK(gompd_get_thread_info, thread);
    CHECK(gompd_get_thread_num_in, thread, region);
    CHECK(gompd_get_wait, space, SCENE_LWP);
    CHECK(gompd_get_region_info, region);
    CHECK(gompd_get_region_outline, region, 0);
    CHECK(gompd_get_region_by_id, space, scene.outer);
    CHECK(gompd_get_task_info, task);
    CHECK(gompd_get_task_by_id, space, scene.deferred);
    CHECK(gompd_get_loop_info, thread);
    CHECK(gompd_copy_thread_handle, thread);
    CHECK(gompd_copy_parallel_handle, region);
    CHECK(gompd_copy_task_handle, task);
    CHECK_ITERATOR(gompd_for_each_thread, space);
    CHECK_ITERATOR(gompd_for_each_pool, space);
    CHECK_ITERATOR(gompd_for_each_region, space);
    CHECK_ITERATOR(gompd_for_each_member, region);
    CHECK_ITERATOR(gompd_for_each_running_task, region);
    CHECK_ITERATOR(gompd_for_each_pending_task, region);
    CHECK_ITERATOR(gompd_for_each_dependence, task);
    EXPECT(stale_handle, gompd_freeze(NULL));
    EXPECT(stale_handle, gompd_thaw(NULL));
    EXPECT(bad_input, gompd_get_task_info(task, &(gompd_task_info_t){0}));
    EXPECT(bad_input, gompd_explain_incompatible(mock, NULL, NULL));
    EXPECT(bad_input, gompd_process_initialize_module(mock, "libgomp.so.1", NULL));
}

TCase *library_tests(void)
{
    TCase *group = tcase_create("library");
    tcase_add_test(group, versions_need_no_initializing);
    tcase_add_test(group, initialize_takes_four_versions_and_a_usable_table);
    tcase_add_test(group, handles_can_be_released_after_finalize);
    tcase_add_test(group, handles_go_stale_with_their_address_space);
    tcase_add_loop_test(group, an_address_space_describes_itself, 0, VARIANTS);
    tcase_add_loop_test(group, an_unknown_layout_is_refused, 0, MOCK_MACHINES);
    tcase_add_loop_test(group, a_wrong_description_is_refused, 0, MOCK_MACHINES);
    tcase_add_test(group, a_program_without_openmp_is_refused);
    tcase_add_test(group, a_wrong_context_is_the_tools_to_report);
    tcase_add_loop_test(group, address_spaces_share_nothing, 0, VARIANTS);
    tcase_add_test(group, devices_and_tool_data_are_unsupported);
    tcase_add_test(group, standard_functions_check_their_arguments);
    tcase_add_test(group, extensions_check_their_arguments);
    return group;
}
