#include "suite.h"

#include <stdlib.h>

enum { MAX_KEPT = 256, TIMEOUT_SECONDS = 300 };

const struct mock_options variants[VARIANTS] = {
    {.machine = MOCK_X86_64, .stripped = true},
    {.machine = MOCK_I686},
    {.machine = MOCK_S390X},
    {.gcc_major = 7},
    {.gcc_major = 10, .machine = MOCK_I686, .stripped = true},
    {.gcc_major = 11},
    {.gcc_major = 16, .machine = MOCK_S390X, .loaded_late = true, .stripped = true},
    {.unknown_layout = true, .described = true},
    {.unknown_layout = true, .described = true, .machine = MOCK_S390X},
};

struct scene scene;
mock_t *mock;
ompd_address_space_handle_t *space;

static struct {
    ompd_scope_t scope; /* global for a string */
    void *pointer;
} kept[MAX_KEPT];
static size_t kept_count;

void build_scene(struct mock_options options)
{
    scene = scene_new(options);
    mock = scene.mock;
}

void open_built_scene(void)
{
    OK(ompd_process_initialize(mock, &space));
}

void open_scene(struct mock_options options)
{
    build_scene(options);
    open_built_scene();
}

static void *keep(ompd_scope_t scope, void *pointer)
{
    ck_assert(pointer && kept_count < MAX_KEPT);
    kept[kept_count].scope = scope;
    return kept[kept_count++].pointer = pointer;
}

ompd_thread_handle_t *keep_thread(ompd_thread_handle_t *thread)
{
    return keep(ompd_scope_thread, thread);
}

ompd_parallel_handle_t *keep_region(ompd_parallel_handle_t *region)
{
    return keep(ompd_scope_parallel, region);
}

ompd_task_handle_t *keep_task(ompd_task_handle_t *task)
{
    return keep(ompd_scope_task, task);
}

const char *keep_string(const char *string)
{
    return keep(ompd_scope_global, (void *)string);
}

ompd_rc_t find_thread(gompd_lwp_t lwp, ompd_thread_handle_t **thread)
{
    return ompd_get_thread_handle(space, OMPD_THREAD_ID_LWP, sizeof lwp, &lwp, thread);
}

ompd_thread_handle_t *thread_of(enum scene_thread thread)
{
    ompd_thread_handle_t *handle;
    OK(find_thread(SCENE_LWP + thread, &handle));
    return keep_thread(handle);
}

ompd_parallel_handle_t *region_of(enum scene_thread thread)
{
    ompd_parallel_handle_t *region;
    OK(ompd_get_curr_parallel_handle(thread_of(thread), &region));
    return keep_region(region);
}

ompd_task_handle_t *task_of(enum scene_thread thread)
{
    ompd_task_handle_t *task;
    OK(ompd_get_curr_task_handle(thread_of(thread), &task));
    return keep_task(task);
}

ompd_word_t icv_number(void *handle, enum gompd_icv_id id)
{
    ompd_word_t value;
    OK(ompd_get_icv_from_scope(handle, gompd_icv_find(id)->scope, id, &value));
    return value;
}

const char *icv_text(void *handle, enum gompd_icv_id id)
{
    const char *text;
    OK(ompd_get_icv_string_from_scope(handle, gompd_icv_find(id)->scope, id, &text));
    return keep_string(text);
}

gompd_lwp_t lwp_of(ompd_thread_handle_t *thread)
{
    gompd_lwp_t lwp;
    OK(ompd_get_thread_id(thread, OMPD_THREAD_ID_LWP, sizeof lwp, &lwp));
    return lwp;
}

gompd_region_info_t region_info(ompd_parallel_handle_t *region)
{
    gompd_region_info_t info = {.size = sizeof info};
    OK(gompd_get_region_info(region, &info));
    return info;
}

gompd_task_info_t task_info(ompd_task_handle_t *task)
{
    gompd_task_info_t info = {.size = sizeof info};
    OK(gompd_get_task_info(task, &info));
    return info;
}

int add_id(struct ids *ids, gompd_id_t id)
{
    ck_assert_msg(find_id(ids, id) < 0, "%#jx is visited twice", (uintmax_t)id);
    ck_assert_uint_lt(ids->count, COUNT_OF(ids->items));
    ids->items[ids->count++] = id;
    return ids->count == ids->limit;
}

int add_thread(ompd_thread_handle_t *thread, void *ids)
{
    return add_id(ids, lwp_of(thread));
}

/* These two pass over what is too damaged to describe. */
int add_region(ompd_parallel_handle_t *region, void *ids)
{
    gompd_region_info_t info = {.size = sizeof info};
    return gompd_get_region_info(region, &info) == ompd_rc_ok && add_id(ids, info.id);
}

int add_task(ompd_task_handle_t *task, void *ids)
{
    gompd_task_info_t info = {.size = sizeof info};
    return gompd_get_task_info(task, &info) == ompd_rc_ok && add_id(ids, info.id);
}

int find_id(const struct ids *ids, gompd_id_t id)
{
    for (size_t i = 0; i < ids->count; i++)
        if (ids->items[i] == id)
            return (int)i;
    return -1;
}

static void set_up(void)
{
    mock_tool = (struct mock_tool){0};
    OK(ompd_initialize(202111, &mock_callbacks));
}

static void tear_down(void)
{
    while (kept_count) {
        void *pointer = kept[--kept_count].pointer;
        ompd_scope_t scope = kept[kept_count].scope;
        OK(scope == ompd_scope_thread     ? ompd_rel_thread_handle(pointer)
           : scope == ompd_scope_parallel ? ompd_rel_parallel_handle(pointer)
           : scope == ompd_scope_task     ? ompd_rel_task_handle(pointer)
                                          : mock_callbacks.free_memory(pointer));
    }
    if (space)
        OK(ompd_rel_address_space_handle(space));
    free(mock);
    space = NULL;
    mock = NULL;
    ck_assert_uint_eq(mock_tool.blocks, 0);
}

int main(void)
{
    TCase *const groups[] = {library_tests(),   handle_tests(),        icv_tests(),
                             extension_tests(), stack_tests(),         agent_tests(),
                             damage_tests(),    random_damage_tests(), fault_tests()};
    Suite *suite = suite_create("libompd");
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        tcase_add_checked_fixture(groups[i], set_up, tear_down);
        tcase_set_timeout(groups[i], TIMEOUT_SECONDS);
        suite_add_tcase(suite, groups[i]);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
