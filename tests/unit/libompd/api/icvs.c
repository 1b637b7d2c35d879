/* ICVs and control variables.  tests/live holds the parsing against real releases of libgomp. */
#include "suite.h"

#include <string.h>

#define ENVIRONMENT(...) .environment = ((const char *const[]){__VA_ARGS__, NULL})

static bool is_enumerated(ompd_icv_id_t wanted)
{
    bool found = false;
    int more = 1;
    for (ompd_icv_id_t id = 0; more;) {
        const char *name;
        ompd_scope_t scope;
        OK(ompd_enumerate_icvs(space, id, &id, &name, &scope, &more));
        mock_callbacks.free_memory((void *)name);
        found = found || id == wanted;
    }
    return found;
}

static void expect_withheld(enum gompd_icv_id id)
{
    const char *text;
    EXPECT(unavailable, ompd_get_icv_string_from_scope(space, ompd_scope_address_space, id, &text));
    ck_assert(!is_enumerated(id));
}

static void *owner_of(ompd_scope_t scope)
{
    if (scope == ompd_scope_thread)
        return thread_of(TASKING);
    if (scope == ompd_scope_parallel)
        return region_of(TASKING);
    return scope == ompd_scope_task ? (void *)task_of(TASKING) : space;
}

START_TEST(all_that_is_enumerated_can_be_read)
{
    open_scene(variants[_i]);
    ompd_icv_id_t id = 0;
    const char *name;
    ompd_scope_t scope;
    int more = 1;
    size_t count = 0;
    for (; more; count++) {
        ompd_word_t value;
        OK(ompd_enumerate_icvs(space, id, &id, &name, &scope, &more));
        keep_string(name);
        /* tests/live has these, which are listed although they may be withheld. */
        if (gompd_icv_find(id)->is_occasional)
            continue;
        void *owner = owner_of(scope);
        bool is_text = id == 2 || id == 9 || id == 12 || id == 13;
        ck_assert_int_eq(ompd_get_icv_from_scope(owner, scope, id, &value),
                         is_text ? ompd_rc_incompatible : ompd_rc_ok);
        icv_text(owner, id);
    }
    ck_assert_uint_ge(count, 38);
    EXPECT(bad_input, ompd_enumerate_icvs(space, id, &id, &name, &scope, &more));
    EXPECT(bad_input, ompd_enumerate_icvs(space, UINT64_MAX, &id, &name, &scope, &more));
}

START_TEST(ids_and_scopes_are_checked)
{
    open_scene(variants[0]);
    ompd_word_t value;
    const char *text;
    EXPECT(bad_input, ompd_get_icv_from_scope(space, ompd_scope_address_space, 0, &value));
    EXPECT(bad_input, ompd_get_icv_from_scope(space, ompd_scope_address_space, ICV_END, &value));
    EXPECT(bad_input, ompd_get_icv_string_from_scope(space, ompd_scope_address_space, 99, &text));
    EXPECT(incompatible, ompd_get_icv_from_scope(space, ompd_scope_address_space, 1, &value));
    EXPECT(incompatible, ompd_get_icv_string_from_scope(space, ompd_scope_global, 4, &text));
}

START_TEST(a_release_has_only_its_own_icvs)
{
    open_scene((struct mock_options){.gcc_major = _i});
    ck_assert(is_enumerated(ICV_AFFINITY_FORMAT) == (_i >= 9));
    ck_assert(is_enumerated(ICV_NEST) == (_i <= 10));
    ck_assert(is_enumerated(ICV_DEF_ALLOCATOR) == (_i >= 11));
    ck_assert(is_enumerated(ICV_NTEAMS) == (_i >= 12));
    ck_assert_int_eq(icv_number(task_of(MAIN), ICV_MAX_ACTIVE_LEVELS), _i <= 10 ? INT32_MAX : 1);
}

START_TEST(values_keep_their_sign_and_width)
{
    open_scene(variants[_i]);
    ompd_thread_handle_t *thread = thread_of(TASKING);
    ompd_task_handle_t *task = task_of(TASKING);
    ompd_addr_t icvs = mock_at(mock, F_TASK_ICV, scene.undeferred);
    ompd_word_t value;
    mock_set(mock, F_ICV_RUN_SCHED_VAR, icvs, 0x80000003);
    mock_set(mock, F_ICV_RUN_SCHED_CHUNK_SIZE, icvs, 70000);
    mock_set(mock, F_ICV_DEFAULT_DEVICE_VAR, icvs, -4);
    ck_assert_str_eq(icv_text(task, ICV_RUN_SCHED), "monotonic:guided,70000");
    ck_assert_str_eq(icv_text(thread, ICV_DEFAULT_DEVICE), "-4");
    ck_assert_int_eq(icv_number(task, ICV_THREAD_LIMIT), INT32_MAX);
    ck_assert_str_eq(icv_text(thread, ICV_PLACE_PARTITION), "{0:2,3},{4:2}");
    mock_set(mock, F_ICV_DEFAULT_DEVICE_VAR, icvs, INT32_MIN);
    EXPECT(unavailable,
           ompd_get_icv_from_scope(thread, ompd_scope_thread, ICV_DEFAULT_DEVICE, &value));
}

START_TEST(a_list_shrinks_with_each_level)
{
    static const uint64_t counts[] = {6, 5, 4};
    build_scene((struct mock_options){.machine = _i % MOCK_MACHINES,
                                      .stripped = _i < MOCK_MACHINES,
                                      ENVIRONMENT("OMP_NUM_THREADS=6,5,4")});
    ompd_addr_t list = mock_alloc(mock, sizeof counts);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        mock_poke_word(mock, list, i, counts[i]);
    mock_set_global(mock, G_NTHREADS_LIST, list);
    mock_set_global(mock, G_NTHREADS_LIST_LEN, COUNT_OF(counts));
    open_built_scene();
    ompd_word_t value;
    EXPECT(incomplete,
           ompd_get_icv_from_scope(thread_of(SERIAL), ompd_scope_thread, ICV_NTHREADS, &value));
    ck_assert_int_eq(value, 6);
    ck_assert_str_eq(icv_text(thread_of(SERIAL), ICV_NTHREADS), "6,5,4");
    ck_assert_str_eq(icv_text(thread_of(MAIN), ICV_NTHREADS), "6,4");
    ck_assert_int_eq(icv_number(thread_of(NESTED), ICV_NTHREADS), 6);
}

static const struct {
    enum mock_machine machine;
    int gcc_major;
    const char *environment[3];
    enum gompd_icv_id id;
    const char *text; /* NULL: withheld */
} parsings[] = {
    {MOCK_X86_64, 12, {"OMP_STACKSIZE=8G"}, ICV_STACKSIZE, "8589934592"},
    {MOCK_X86_64, 12, {"OMP_STACKSIZE=8k"}, ICV_STACKSIZE, "0"},
    {MOCK_X86_64, 12, {"OMP_STACKSIZE=16k"}, ICV_STACKSIZE, "16384"},
    {MOCK_I686, 12, {"OMP_STACKSIZE=8G"}, ICV_STACKSIZE, "0"},
    {MOCK_I686, 12, {"OMP_STACKSIZE=-1b"}, ICV_STACKSIZE, "4294967295"},
    {MOCK_S390X, 12, {"OMP_STACKSIZE=18446744073709551616b"}, ICV_STACKSIZE, "0"},
    {MOCK_X86_64, 12, {"OMP_STACKSIZE=100", "OMP_STACKSIZE=200"}, ICV_STACKSIZE, "102400"},
    {MOCK_X86_64, 13, {"OMP_STACKSIZE=100", "OMP_STACKSIZE=200"}, ICV_STACKSIZE, "204800"},
    {MOCK_X86_64, 12, {"OMP_STACKSIZE_ALL=100"}, ICV_STACKSIZE, "0"},
    {MOCK_X86_64, 13, {"OMP_STACKSIZE_ALL=100"}, ICV_STACKSIZE, "102400"},
    {MOCK_X86_64, 13, {"OMP_STACKSIZE_ALL=100", "GOMP_STACKSIZE=300"}, ICV_STACKSIZE, "307200"},
    {MOCK_X86_64, 12, {"OMP_WAIT_POLICY=\tACTIVE "}, ICV_WAIT_POLICY, "active"},
    {MOCK_X86_64, 12, {"OMP_WAIT_POLICY=active"}, ICV_GOMP_SPIN_COUNT, "30000000000"},
    {MOCK_X86_64, 12, {"OMP_WAIT_POLICY=active"}, ICV_GOMP_THROTTLED_SPIN_COUNT, "1000"},
    {MOCK_X86_64, 12, {"OMP_WAIT_POLICY=passive"}, ICV_GOMP_SPIN_COUNT, "0"},
    {MOCK_I686, 12, {"GOMP_SPINCOUNT=3 T"}, ICV_GOMP_SPIN_COUNT, "3000000000000"},
    {MOCK_I686, 12, {"GOMP_SPINCOUNT=99999999t"}, ICV_GOMP_SPIN_COUNT, "18446744073709551615"},
    {MOCK_X86_64, 13, {NULL}, ICV_GOMP_SPIN_COUNT, "300000"},
    {MOCK_X86_64, 14, {NULL}, ICV_GOMP_SPIN_COUNT, NULL},
    {MOCK_X86_64, 12, {"OMP_TARGET_OFFLOAD=mandatory"}, ICV_TARGET_OFFLOAD, "mandatory"},
    {MOCK_X86_64, 12, {"GOMP_DEBUG=2147483648"}, ICV_GOMP_DEBUG, "0"},
};

START_TEST(the_environment_is_parsed_for_its_target)
{
    open_scene((struct mock_options){.machine = parsings[_i].machine,
                                     .gcc_major = parsings[_i].gcc_major,
                                     .environment = parsings[_i].environment,
                                     .stripped = true});
    if (parsings[_i].text)
        ck_assert_str_eq(icv_text(space, parsings[_i].id), parsings[_i].text);
    else
        expect_withheld(parsings[_i].id);
}

START_TEST(an_allocator_with_traits_is_withheld)
{
    open_scene(
        (struct mock_options){.gcc_major = 14,
                              .stripped = true,
                              ENVIRONMENT("OMP_ALLOCATOR=omp_low_lat_mem_space:pinned=true")});
    ck_assert(!is_enumerated(ICV_DEF_ALLOCATOR));
}

static ompd_addr_t first_variable(void)
{
    return mock_peek(mock, mock_symbol(mock, "environ"), mock->word);
}

START_TEST(setenv_matters_only_to_a_late_libgomp)
{
    open_scene((struct mock_options){
        .stripped = true, .loaded_late = _i, ENVIRONMENT("OMP_STACKSIZE=4m", "GOMP_DEBUG=1")});
    mock_poke_word(mock, first_variable(), 1, mock_string(mock, "OMP_STACKSIZE=8m"));
    ck_assert_int_eq(icv_number(space, ICV_GOMP_DEBUG), 1);
    if (mock->options.loaded_late)
        expect_withheld(ICV_STACKSIZE);
    else
        ck_assert_int_eq(icv_number(space, ICV_STACKSIZE), 4 << 20);
}

START_TEST(a_wiped_environment_is_not_taken_for_an_empty_one)
{
    open_scene((struct mock_options){.stripped = true, ENVIRONMENT("OMP_STACKSIZE=4m")});
    ompd_addr_t strings = mock_peek(mock, first_variable(), mock->word);
    memset(mock_bytes(mock, strings), 0, mock->base + MOCK_PAGE - strings);
    expect_withheld(ICV_STACKSIZE);
    ompd_word_t value;
    EXPECT(incomplete,
           ompd_get_icv_from_scope(thread_of(MAIN), ompd_scope_thread, ICV_NTHREADS, &value));
    ck_assert_int_eq(value, MOCK_CPUS);
}

START_TEST(control_variables_are_one_vector)
{
    open_scene(variants[_i]);
    const char *const *variables;
    int found = 0;
    OK(ompd_get_display_control_vars(space, &variables));
    for (size_t i = 0; variables[i]; i++) {
        ck_assert_ptr_nonnull(strchr(variables[i], '='));
        found += strcmp(variables[i], "OMP_NUM_THREADS=6") == 0;
        found += strcmp(variables[i], "OMP_PLACES={0:2,3},{4:2}") == 0;
        found += strcmp(variables[i], "OMP_THREAD_LIMIT=4294967295") == 0;
    }
    ck_assert_int_eq(found, 3);
    OK(ompd_rel_display_control_vars(&variables));
    EXPECT(bad_input, ompd_rel_display_control_vars(&variables));
}

TCase *icv_tests(void)
{
    TCase *group = tcase_create("icvs");
    tcase_add_loop_test(group, all_that_is_enumerated_can_be_read, 0, VARIANTS);
    tcase_add_test(group, ids_and_scopes_are_checked);
    tcase_add_loop_test(group, a_release_has_only_its_own_icvs, 7, 17);
    tcase_add_loop_test(group, values_keep_their_sign_and_width, 0, VARIANTS);
    tcase_add_loop_test(group, a_list_shrinks_with_each_level, 0, 2 * MOCK_MACHINES);
    tcase_add_loop_test(group, the_environment_is_parsed_for_its_target, 0, COUNT_OF(parsings));
    tcase_add_test(group, an_allocator_with_traits_is_withheld);
    tcase_add_loop_test(group, setenv_matters_only_to_a_late_libgomp, 0, 2);
    tcase_add_test(group, a_wiped_environment_is_not_taken_for_an_empty_one);
    tcase_add_loop_test(group, control_variables_are_one_vector, 0, VARIANTS);
    return group;
}
