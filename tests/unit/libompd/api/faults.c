/* Each allocation and each read fails in turn.  Nothing may leak, and every answer that is still
   given must be the one given without the failure. */
#include "suite.h"

#include "../mock/survey.h"

enum { TABLE_SIZE = 1 << 14 };

static struct answer {
    bool used;
    struct survey_key key;
    uint64_t value;
} answers[TABLE_SIZE];
static size_t answer_count;

static struct answer *find_answer(struct survey_key key)
{
    uint64_t hash = (key.subject + key.item * 1021 + key.line) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    for (;; hash++) {
        struct answer *answer = &answers[hash % TABLE_SIZE];
        if (!answer->used
            || (answer->key.subject == key.subject && answer->key.line == key.line
                && answer->key.item == key.item))
            return answer;
    }
}

/* Check's passing assertions are too slow for millions of answers. */
static void verify(struct survey_key key, uint64_t value)
{
    const struct answer *answer = find_answer(key);
    if (!answer->used || answer->value != value)
        ck_abort_msg("with allocation %zu or read %zu failing, item %ju at survey.c:%d is %#jx, "
                     "not %#jx",
                     mock_tool.failing_allocation, mock_tool.failing_read, (uintmax_t)key.item,
                     key.line, (uintmax_t)value, (uintmax_t)answer->value);
}

static void learn(struct survey_key key, uint64_t value)
{
    struct answer *answer = find_answer(key);
    if (!answer->used) {
        ck_assert_uint_lt(++answer_count, TABLE_SIZE);
        *answer = (struct answer){true, key, value};
    }
    verify(key, value);
}

/* Runs `attempt` with the first, second and every later call of one callback failing. */
static void fail_in_turn(bool reads, void (*attempt)(int), int argument)
{
    size_t *calls = reads ? &mock_tool.reads : &mock_tool.allocations;
    size_t *failing = reads ? &mock_tool.failing_read : &mock_tool.failing_allocation;
    size_t turn = 0;
    do {
        *calls = 0;
        *failing = ++turn;
        attempt(argument);
        if (mock_tool.blocks)
            ck_abort_msg("%zu blocks leak when call %zu fails", mock_tool.blocks, turn);
    } while (*calls >= turn);
    ck_assert(turn > 1 || !reads);
}

static void prepare(struct mock_options options)
{
    static const char *const environment[] = {"OMP_NUM_THREADS=6,2,3", "OMP_STACKSIZE=1M", NULL};
    /* The mock's own variables hold the defaults. */
    options.environment = options.stripped ? environment : NULL;
    build_scene(options);
    OK(gompd_set_tool_callbacks(&mock_tool_callbacks));
    survey_all(mock, false, learn);
    survey_all(mock, true, learn);
    ck_assert_uint_gt(answer_count, 1000);
}

static void attempt_opening(int unused)
{
    (void)unused;
    ompd_address_space_handle_t *handle;
    if (ompd_process_initialize(mock, &handle) != ompd_rc_ok)
        return;
    struct mock_tool after_opening = mock_tool;
    mock_tool.failing_read = mock_tool.failing_allocation = 0;
    survey_part(handle, TASKING, verify);
    survey_part(handle, SCENE_THREADS, verify);
    mock_tool.reads = after_opening.reads;
    mock_tool.allocations = after_opening.allocations;
    ompd_rel_address_space_handle(handle);
}

START_TEST(opening_survives_each_failure)
{
    prepare(variants[_i / 2]);
    fail_in_turn(_i % 2, attempt_opening, 0);
}

static bool frozen;

static void attempt_part(int part)
{
    struct mock_tool armed = mock_tool;
    ompd_address_space_handle_t *handle;
    mock_tool.failing_read = mock_tool.failing_allocation = 0;
    if (ompd_process_initialize(mock, &handle) != ompd_rc_ok || (frozen && gompd_freeze(handle)))
        ck_abort();
    armed.blocks = mock_tool.blocks;
    mock_tool = armed;
    survey_part(handle, part, verify);
    ompd_rel_address_space_handle(handle);
}

START_TEST(questions_survive_each_failure)
{
    prepare((struct mock_options){.stripped = true, .agent = _i / 4 % 2});
    frozen = _i / 2 % 2;
    fail_in_turn(_i % 2, attempt_part, _i / 8);
}

TCase *fault_tests(void)
{
    TCase *group = tcase_create("faults");
    tcase_set_tags(group, "exhaustive");
    tcase_add_loop_test(group, opening_survives_each_failure, 0, 2 * MOCK_MACHINES);
    tcase_add_loop_test(group, questions_survive_each_failure, 0, 8 * SURVEY_PARTS);
    return group;
}
