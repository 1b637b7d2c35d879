/* Reading and writing JSON reports.  To spare escapes, the texts here have ' for ". */
#include <check.h>
#include <string.h>

#include "report/json/read.h"
#include "report/json/write.h"

#define REPORT(members) "{'format': 1, 'processes': [{'pid': 7, " members "}]}"
#define THREAD(members) REPORT("'threads': [{'lwp': 7, " members "}]")

static VECTOR(struct report) processes;
static struct failure failure;
static struct arena texts;

static void release(void)
{
    FOR_EACH (process, processes)
        arena_release(&process->arena);
    free(processes.items);
    memset(&processes, 0, sizeof processes);
    arena_release(&texts);
}

static void keep(struct report *process, void *data)
{
    (void)data;
    VECTOR_ADD(processes, *process);
    process->arena = (struct arena){0};
}

static const char *quoted(const char *text)
{
    char *copy = arena_duplicate(&texts, text, strlen(text) + 1, 1);
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return copy;
}

static bool read_text(const char *text)
{
    FILE *file = fmemopen((void *)quoted(text), strlen(text), "r");
    bool whole = read_reports(file, keep, NULL, &failure);
    fclose(file);
    return whole;
}

/* It lasts until the next is read. */
static struct report *read_one(const char *text)
{
    size_t before = processes.count;
    ck_assert_msg(read_text(text), "%s", failure.message);
    ck_assert_uint_eq(processes.count, before + 1);
    return &processes.items[before];
}

static const char *written(const struct report *process)
{
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    json_report_begin(memory);
    json_report_add(memory, process, 0);
    json_report_end(memory, NULL);
    fclose(memory);
    const char *kept = arena_copy(&texts, text);
    free(text);
    return kept;
}

#define assert_has(text, part)                                                                     \
    ck_assert_msg(strstr(text, quoted(part)), "no %s in: %.2000s", part, text)

/* ---- Documents ---- */

static const struct {
    const char *text;
    size_t count;
} accepted[] = {
    {"{'format': 1, 'processes': []}", 0},
    {"\xef\xbb\xbf \r\n" REPORT("'rank': null") "\r\n", 1},
    {REPORT("'a': 1") REPORT("'b': 2") "\n\xef\xbb\xbf" REPORT("'c': 3"), 3},
    {"{'processes': [{'pid': 7}, {'pid': 7}], 'note': '}', 'format': 1}", 2},
    {"{'job': {'processes': [[], {'format': 9}]}, 'format': 1, 'processes': [{'pid': 7}]}", 1},
    {REPORT("'later': {'pid': 8, 'more': [1e999, -0.5, {}, '\\u0000']}"), 1},
    {"{'form\\u0061t': 1, 'processes': [{'\\u0070id': 7}]}", 1},
};

START_TEST(a_form_is_accepted)
{
    ck_assert_msg(read_text(accepted[_i].text), "%s", failure.message);
    ck_assert_uint_eq(processes.count, accepted[_i].count);
    FOR_EACH (process, processes)
        ck_assert_int_eq(process->pid, 7);
}

static const struct {
    const char *text;
    const char *message;
    size_t count; /* of the processes before the fault */
} refused[] = {
    {" \n", "is empty", 0},
    {"\xef\xbb", "is not an ompstack report", 0},
    {"{'processes': 5}", "it has no 'format'", 0},
    {"{'processes': [{'pid': 7}]}", "it has no 'format'", 0},
    {"{'format': 1.5, 'processes': []}", "not a positive whole number", 0},
    {"{'processes': [{'pid': 7}, {'pid': [{}]}], 'format': 2}", "format 2, which is newer", 0},
    {"{'processes': [{'pid': 7},\n{'pid': [{}]}],\n'format': 1}", "line 2: 'pid' should be", 1},
    {"{'processes': [{'pid': 7},\n{'pid' 7}],\n'format': 1}", "line 2: parse error", 0},
    {"{'format': 1, 'processes': [{'pid': 7}, 3]}", "a list of objects", 1},
    {"{'format': 1, 'processes': {}}", "'processes' should be a list", 0},
    {"{'format': 1, 'processes': [], 'processes': []}", "only once", 0},
    {REPORT("'a': 1") "\nSegmentation fault\n", "line 2: ", 1},
    {REPORT("'a': 1") "\n{'format': 1,\n", "is cut off at line 3", 1},
    {REPORT("\n'program': 'a,\n'rank': 1"), "line 2: lexical error", 0},
    {REPORT("'program': 'a\\u0000b'"), "'program' should be a string", 0},
    {REPORT("'program': '\xff'"), "UTF8", 0},
    {REPORT("'rank': -1"), "'rank' should be a whole number", 0},
    {REPORT("'rank': 9223372036854775808"), "'rank' should be a whole number", 0},
    {REPORT("'rank': 1.0"), "'rank' should be a whole number", 0},
    {REPORT("'samples': 2147483648"), "'samples' should be a whole number", 0},
    {REPORT("'signal': 2147483648"), "should not be huge", 0},
    {REPORT("'torn': 0"), "true or false", 0},
    {REPORT("'pause_ms': 1e999"), "a number", 0},
    {REPORT("'pause_ms': '1'"), "a number", 0},
    {REPORT("'time': '2030-01-31'"), "a time such as", 0},
    {REPORT("'fault_address': 16"), "an address such as", 0},
    {REPORT("'fault_address': '0x10000000000000000'"), "an address such as", 0},
    {REPORT("'verdict': 'fine'"), "one of the names", 0},
    {REPORT("'notes': [null]"), "'notes' should be a string", 0},
    {REPORT("'notes': {}"), "'notes' should be a list", 0},
    {REPORT("'tasks': [], 'tasks': []"), "only once", 0},
    {REPORT("'tasks': [{'id': 2}, {'id': 2}]"), "in the order of their ids", 0},
    {REPORT("'regions': [{'parent': 2}, {}]"), "after its parent", 0},
    {REPORT("'tasks': [{}, {}], 'dependences': [{'task': 2}, {'task': 1}]"), "their tasks", 0},
    {REPORT("'threads': [{'lwp': 7}, {'lwp': 7}]"), "an 'lwp' of its own", 0},
    {REPORT("'threads': [{}]"), "an 'lwp' of its own", 0},
    {THREAD("'cpus': [1, 0]"), "ascending", 0},
    {THREAD("'wait': []"), "'wait' should be an object", 0},
    {THREAD("'loop': {'end': 18446744073709551616}"), "of 64 bits", 0},
    {THREAD("'loop': {'end': -9223372036854775809}"), "of 64 bits", 0},
    {THREAD("'loop': {'step': 9223372036854775808}"), "of 64 bits", 0},
    {THREAD("'icvs': {'a': []}"), "'icvs' should be", 0},
};

START_TEST(a_fault_is_named)
{
    ck_assert(!read_text(refused[_i].text));
    assert_has(failure.message, refused[_i].message);
    ck_assert_uint_eq(processes.count, refused[_i].count);
}

START_TEST(a_report_cut_anywhere_is_called_cut_off)
{
    const char *whole = THREAD("'name': '\\u00e9\xc3\xa9', 'blocked': true, 'cpu_ms': 1234");
    for (int length = 1; whole[length]; length++) {
        ck_assert(!read_text(arena_format(&texts, "%.*s", length, whole)));
        assert_has(failure.message, "is cut off at line 1");
    }
}

/* The file is read in chunks of a power of two, whose ends must not show. */
START_TEST(a_chunk_may_end_anywhere)
{
    const char *two = REPORT("'host': 'abc'") "\n\xef\xbb\xbf" REPORT("\n'rank': 123") "\n\nx";
    const size_t boundary = 1 << 16;
    char *text = arena_allocate(&texts, 1, boundary + strlen(two) + 1);
    for (size_t lines = boundary - strlen(two); lines <= boundary; lines++) {
        memcpy((char *)memset(text, '\n', lines) + lines, two, strlen(two) + 1);
        processes.count = 0;
        ck_assert(!read_text(text));
        assert_has(failure.message, arena_format(&texts, "line %zu: ", lines + 5));
        ck_assert_uint_eq(processes.count, 2);
        ck_assert_str_eq(processes.items[0].host, "abc");
        ck_assert_int_eq(processes.items[1].rank, 123);
        FOR_EACH (process, processes)
            arena_release(&process->arena);
    }
}

START_TEST(a_string_may_be_longer_than_many_chunks)
{
    const int length = 5 << 20;
    const char *text = arena_format(&texts, REPORT("'program': '%*s', 'rank': 3"), length, "x");
    const struct report *process = read_one(text);
    ck_assert_uint_eq(strlen(process->program), length);
    ck_assert_int_eq(process->rank, 3);
}

/* ---- The model ---- */

START_TEST(what_is_absent_or_null_is_not_known)
{
    const struct report *process = read_one(THREAD("'region': null, 'state': 'a_later_one'"));
    const struct report_thread *thread = process->threads.items;
    ck_assert(process->rank == REPORT_NONE && process->time == REPORT_NONE);
    ck_assert(process->pause_ms < 0 && process->verdict == VERDICT_UNKNOWN && !process->program);
    ck_assert(thread->region == REPORT_NONE && thread->thread_num == REPORT_NONE);
    ck_assert(thread->state == STATE_UNKNOWN && !thread->wait && !process->has_fault_address);
}

START_TEST(ids_become_indices_and_threads_are_sorted)
{
    const struct report *process = read_one(
        REPORT("'threads': [{'lwp': 9, 'task': 30}, {'lwp': 8, 'task': 20}],"
               "'tasks': [{'id': 10}, {'id': 30, 'parent': 10, 'region': 1}],"
               "'dependences': [{'task': 30, 'predecessor': 10}, {'task': 20, 'name': 'x'}]"));
    ck_assert(process->threads.items[0].lwp == 8 && process->threads.items[0].task == REPORT_NONE);
    ck_assert(process->threads.items[1].lwp == 9 && process->threads.items[1].task == 1);
    ck_assert(process->tasks.items[1].parent == 0 && process->tasks.items[1].region == REPORT_NONE);
    const struct report_dependence *dependences = process->dependences.items;
    ck_assert(dependences[0].task == 1 && dependences[0].predecessor == 0);
    ck_assert(dependences[1].task == 1 && dependences[1].predecessor == REPORT_NONE);
}

START_TEST(a_start_frame_is_one_of_the_primary_threads)
{
    const struct report *process =
        read_one(REPORT("'threads': [{'lwp': 7, 'frames': [{}, {}]}], 'regions': ["
                        "{'primary': 7, 'start_frame': 1}, {'primary': 7, 'start_frame': 2},"
                        "{'primary': 8, 'start_frame': 0}]"));
    ck_assert_int_eq(process->regions.items[0].start_frame, 1);
    ck_assert_int_eq(process->regions.items[1].start_frame, REPORT_NONE);
    ck_assert_int_eq(process->regions.items[2].start_frame, REPORT_NONE);
}

START_TEST(a_frame_has_an_origin_and_is_kept_once)
{
    const struct report *process =
        read_one(THREAD("'frames': [{'runtime': true, 'module': '/lib/libc.so.6'},"
                        "{'module': '/lib/libc.so.6'}, {'origin': 'openmp'},"
                        "{'module': '/a.out', 'tail_call': true}, {'module': '/lib/libc.so.6'}]"));
    const struct report_frame **frames = process->threads.items[0].frames.items;
    ck_assert_int_eq(frames[0]->origin, ORIGIN_OPENMP);
    ck_assert_int_eq(frames[1]->origin, ORIGIN_SYSTEM);
    ck_assert(frames[2]->runtime && frames[3]->origin == ORIGIN_PROGRAM && frames[3]->inlined);
    ck_assert_ptr_eq(frames[4], frames[1]);
    ck_assert_ptr_eq(frames[0]->module, frames[1]->module);
}

START_TEST(a_list_that_was_read_can_grow)
{
    struct report *process = read_one(REPORT("'warnings': ['a', 'b', 'c', 'd', 'e'], 'host': 'h'"));
    for (int i = 0; i < 10; i++)
        report_warn(process, "more");
    ck_assert_str_eq(process->warnings.items[4], "e");
    ck_assert_str_eq(process->host, "h");
}

START_TEST(later_facts_are_not_claimed)
{
    ck_assert_int_eq(read_one(REPORT("'facts': 1000"))->facts, 0);
}

/* ---- Writing ---- */

static const char *const kept_as_they_are[] = {
    "'first': 0, 'next': 9223372036854775808, 'end': 18446744073709551615, 'step': -1, "
    "'doacross': false, 'unsigned': true",
    "'first': null, 'next': -9223372036854775808, 'end': 9223372036854775807, 'step': null",
};

START_TEST(a_bound_has_64_bits)
{
    const char *text = arena_format(&texts, THREAD("'loop': {%s}"), kept_as_they_are[_i]);
    assert_has(written(read_one(text)), kept_as_they_are[_i]);
}

START_TEST(values_are_written_in_one_form)
{
    const char *text = written(read_one(REPORT("'time': '2030-01-01T02:00:00+05:30',"
                                               "'pause_ms': 15e-1, 'fault_address': '0x0'")));
    assert_has(text, "'time': '2029-12-31T20:30:00Z'");
    assert_has(text, "'pause_ms': 1.500");
    assert_has(text, "'fault_address': '0x0'");
}

static const struct {
    const char *bytes;
    const char *json;
    const char *read_back; /* if it differs */
} strings[] = {
    {"a\"b\\c/", "a\\\"b\\\\c/", NULL},
    {"\n\x1b\x7f", "\\u000a\\u001b\\u007f", NULL},
    {"\xc3\xa9\xc2\x9b\xe2\x80\xae", "\\u00e9\\u009b\\u202e", NULL},
    {"\xf0\x9f\x98\x80\xf4\x8f\xbf\xbf", "\\ud83d\\ude00\\udbff\\udfff", NULL},
    {"\xff\xc3", "\\\\xff\\\\xc3", "\\xff\\xc3"},
    {"\xed\xa0\x80", "\\\\xed\\\\xa0\\\\x80", "\\xed\\xa0\\x80"},
};

START_TEST(a_string_is_written_in_ascii)
{
    struct report *process = read_one(REPORT("'rank': 0"));
    process->program = strings[_i].bytes;
    const char *text = written(process);
    assert_has(text, arena_format(&texts, "'program': '%s',", strings[_i].json));
    ck_assert_str_eq(read_one(text)->program,
                     strings[_i].read_back ? strings[_i].read_back : strings[_i].bytes);
}

START_TEST(many_tasks_read_back)
{
    enum { COUNT = 20000 };
    struct report *process = read_one(REPORT("'facts': 1"));
    const struct report_frame body = {.pc = 16, .function = "f._omp_fn.0", .owner = "f"};
    LIST_ALLOCATE(&process->arena, process->tasks, COUNT);
    for (int i = 0; i < COUNT; i++)
        process->tasks.items[i] = (struct report_task){
            .handle = i, .body = &body, .region = REPORT_NONE, .parent = i - 1};
    const char *text = written(process);
    process = read_one(text);
    ck_assert_uint_eq(process->tasks.count, COUNT);
    ck_assert_ptr_eq(process->tasks.items[0].body, process->tasks.items[COUNT - 1].body);
    ck_assert(strcmp(written(process), text) == 0);
}

int main(void)
{
    enum { TIMEOUT_SECONDS = 120 };
    TCase *group = tcase_create("json");
    tcase_set_timeout(group, TIMEOUT_SECONDS);
    tcase_add_checked_fixture(group, NULL, release);
    tcase_add_loop_test(group, a_form_is_accepted, 0, COUNT_OF(accepted));
    tcase_add_loop_test(group, a_fault_is_named, 0, COUNT_OF(refused));
    tcase_add_test(group, a_report_cut_anywhere_is_called_cut_off);
    tcase_add_test(group, a_chunk_may_end_anywhere);
    tcase_add_test(group, a_string_may_be_longer_than_many_chunks);
    tcase_add_test(group, what_is_absent_or_null_is_not_known);
    tcase_add_test(group, ids_become_indices_and_threads_are_sorted);
    tcase_add_test(group, a_start_frame_is_one_of_the_primary_threads);
    tcase_add_test(group, a_frame_has_an_origin_and_is_kept_once);
    tcase_add_test(group, a_list_that_was_read_can_grow);
    tcase_add_test(group, later_facts_are_not_claimed);
    tcase_add_loop_test(group, a_bound_has_64_bits, 0, COUNT_OF(kept_as_they_are));
    tcase_add_test(group, values_are_written_in_one_form);
    tcase_add_loop_test(group, a_string_is_written_in_ascii, 0, COUNT_OF(strings));
    tcase_add_test(group, many_tasks_read_back);
    Suite *suite = suite_create("json");
    suite_add_tcase(suite, group);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
