/* gompd_getAddress, gompd_getSize and gompd_getValue, over each source of a layout.  What they
   should give comes from mock/structs.def, which the library has never seen. */
#include <stdlib.h>
#include <string.h>

#include "../mock/mock.h"
#include "query/layout.h"
#include "suite.h"

#define EXPECT(code, call) ck_assert_int_eq(call, ompd_rc_##code)
#define OK(call) EXPECT(ok, call)

enum { FIRST_RELEASE = 7, RELEASES = 10, SOURCES = 3, LARGEST_STRUCT = 2048 };
enum { LIBGOMP_FIELDS = F_agent_descriptor, UNTOUCHED = 77 };

static const gompd_layout_source_t sources[SOURCES] = {gompd_layout_table, gompd_layout_types,
                                                       gompd_layout_symbols};

static mock_t *mock;
static struct gompd_target *target;
static char why[GOMPD_SENTENCE_SIZE];

static void set_up(void)
{
    mock_tool = (struct mock_tool){0};
    OK(ompd_initialize(202111, &mock_callbacks));
    OK(gompd_set_tool_callbacks(&mock_tool_callbacks));
}

static void close_target(void)
{
    gompd_target_close(target);
    free(mock);
    target = NULL;
    mock = NULL;
    ck_assert_uint_eq(mock_tool.blocks, 0);
}

static void open_mock(gompd_layout_source_t expected)
{
    ck_assert_msg(gompd_target_open(mock, NULL, why, &target) == ompd_rc_ok, "%s", why);
    ck_assert_int_eq(gompd_facts(target)->layout_source, expected);
}

/* `variant` is a machine and a source.  Where the tables are not that source, they are wrong. */
static void open_variant(int variant, int gcc_major)
{
    gompd_layout_source_t source = sources[variant % SOURCES];
    mock = mock_new((struct mock_options){.machine = variant / SOURCES,
                                          .gcc_major = gcc_major,
                                          .unknown_layout = source != gompd_layout_table,
                                          .typed = source == gompd_layout_types,
                                          .described = source == gompd_layout_symbols});
    open_mock(source);
}

static void check_field(enum gompd_field field, ompd_addr_t base)
{
    ompd_addr_t address = UNTOUCHED;
    ompd_size_t size = UNTOUCHED;
    bool present = mock->layout[field].present;
    ompd_rc_t expected = present ? ompd_rc_ok : ompd_rc_unavailable;
    bool right = gompd_getAddress(target, field, base, &address) == expected
                 && gompd_getSize(target, field, &size) == expected
                 && address == (present ? mock_at(mock, field, base) : UNTOUCHED)
                 && size == (present ? mock->layout[field].size : UNTOUCHED);
    if (!right)
        ck_abort_msg("GCC %d, %s: %s's %s has offset %ju and size %ju, not %ju and %ju",
                     mock->options.gcc_major, gompd_facts(target)->architecture,
                     gompd_fields[gompd_fields[field].type].name, gompd_fields[field].name,
                     (uintmax_t)mock->layout[field].offset, (uintmax_t)mock->layout[field].size,
                     (uintmax_t)(address - base), (uintmax_t)size);
}

START_TEST(every_field_lies_where_the_compiler_put_it)
{
    for (int major = FIRST_RELEASE; major < FIRST_RELEASE + RELEASES; major++) {
        open_variant(_i, major);
        ompd_addr_t base = mock_alloc(mock, LARGEST_STRUCT);
        for (int field = 0; field < LIBGOMP_FIELDS; field++)
            check_field(field, base);
        close_target();
    }
}

static bool is_scalar(enum gompd_field field)
{
    ompd_size_t size = mock->layout[field].size;
    return gompd_fields[field].type != field && (size == 1 || size == 4 || size == 8);
}

START_TEST(a_value_is_its_own_bytes_in_the_targets_order)
{
    /* Each byte differs, and the sign bit is clear at every width. */
    const uint64_t pattern = 0x0807060504030201;
    for (int major = FIRST_RELEASE; major < FIRST_RELEASE + RELEASES; major++) {
        open_variant(_i, major);
        ompd_addr_t base = mock_alloc(mock, LARGEST_STRUCT);
        for (int field = 0; field < LIBGOMP_FIELDS; field++) {
            if (!is_scalar(field))
                continue;
            uint64_t value = 0;
            memset(mock_bytes(mock, base), 0xff, LARGEST_STRUCT);
            mock_set(mock, field, base, pattern);
            if (gompd_getValue(target, field, base, &value) != ompd_rc_ok
                || value != (pattern & UINT64_MAX >> (64 - 8 * mock->layout[field].size)))
                ck_abort_msg("GCC %d: %s is %#jx", major, gompd_fields[field].name,
                             (uintmax_t)value);
        }
        close_target();
    }
}

static int64_t value_of(enum gompd_field field, ompd_addr_t base)
{
    uint64_t value;
    OK(gompd_getValue(target, field, base, &value));
    return (int64_t)value;
}

START_TEST(only_signed_members_are_extended)
{
    open_variant(_i, 12);
    ompd_addr_t base = mock_alloc(mock, LARGEST_STRUCT);
    memset(mock_bytes(mock, base), 0xff, LARGEST_STRUCT);
    ck_assert_int_eq(value_of(F_TASK_PRIORITY, base), -1);
    ck_assert_int_eq(value_of(F_WORK_SHARE_INCR, base), -1);
    ck_assert_int_eq(value_of(F_ICV_THREAD_LIMIT_VAR, base), UINT32_MAX);
    ck_assert_int_eq(value_of(F_TASK_FINAL_TASK, base), UINT8_MAX);
    ck_assert_uint_eq(value_of(F_TASK_PARENT, base), mock->word == 4 ? UINT32_MAX : UINT64_MAX);
}

START_TEST(absent_unreadable_and_too_large_are_told_apart)
{
    open_variant(_i, 12);
    ompd_addr_t base = mock_alloc(mock, LARGEST_STRUCT);
    uint64_t value = UNTOUCHED;
    EXPECT(unavailable, gompd_getValue(target, F_ICV_NEST_VAR, base, &value));
    EXPECT(unavailable, gompd_getValue(target, F_AGENT_MAGIC, base, &value));
    EXPECT(unavailable, gompd_getValue(target, GOMPD_FIELD_COUNT, base, &value));
    EXPECT(unavailable, gompd_getAddress(target, GOMPD_FIELD_COUNT, base, &value));
    EXPECT(unavailable, gompd_getSize(target, GOMPD_FIELD_COUNT, &value));
    EXPECT(error, gompd_getValue(target, F_TASK_ICV, base, &value));
    EXPECT(error, gompd_getValue(target, F_TASK_DEPEND, base, &value));
    EXPECT(device_read_error, gompd_getValue(target, F_TASK_KIND, 0, &value));
    EXPECT(device_read_error, gompd_getValue(target, F_TASK_KIND, UINT64_MAX - 8, &value));
    ck_assert_uint_eq(mock_tool.unmapped_reads, 0);
    EXPECT(device_read_error, gompd_getValue(target, F_TASK_KIND, mock->base + MOCK_SIZE, &value));
    ck_assert_uint_eq(value, UNTOUCHED);
}

START_TEST(only_a_value_takes_a_read)
{
    open_variant(_i, 12);
    ompd_addr_t task = mock_alloc(mock, LARGEST_STRUCT);
    struct mock_tool before = mock_tool;
    check_field(F_TASK_KIND, task);
    ck_assert_uint_eq(mock_tool.reads, before.reads);
    value_of(F_TASK_KIND, task);
    ck_assert_uint_eq(mock_tool.reads, before.reads + 1);
    ck_assert_uint_eq(mock_tool.lookups, before.lookups);
}

START_TEST(the_agents_fields_go_by_its_own_description)
{
    mock = mock_new((struct mock_options){.machine = _i, .agent = true});
    open_mock(gompd_layout_table);
    for (int field = LIBGOMP_FIELDS; field < GOMPD_FIELD_COUNT; field++)
        check_field(field, mock->base);
}

/* ---- Choosing among the sources ---- */

static void describe(const char *symbol, uint64_t value)
{
    mock_poke(mock, mock_symbol(mock, symbol), sizeof value, value);
}

START_TEST(symbols_come_before_types)
{
    ompd_addr_t address;
    mock = mock_new((struct mock_options){.typed = true, .described = true});
    describe("gompd_query_address_gomp_task_priority", 4);
    open_mock(gompd_layout_symbols);
    OK(gompd_getAddress(target, F_TASK_PRIORITY, mock->base, &address));
    ck_assert_uint_eq(address, mock->base + 4);
}

START_TEST(a_member_outside_its_struct_is_not_believed)
{
    mock = mock_new((struct mock_options){.unknown_layout = true, .described = true});
    describe("gompd_query_address_gomp_task_kind", mock->layout[F_TASK].size - 3);
    EXPECT(incompatible, gompd_target_open(mock, NULL, why, &target));
    ck_assert_msg(strstr(why, "do not describe gomp_task.kind"), "%s", why);
}

START_TEST(a_part_that_agrees_with_the_tables_leaves_it_to_them)
{
    mock = mock_new((struct mock_options){.described = true});
    describe("gompd_query_size_omp_nest_lock_t", 0);
    open_mock(gompd_layout_table);
    check_field(F_NEST_LOCK_OWNER, mock->base);
}

int main(void)
{
    enum { VARIANTS = MOCK_MACHINES * SOURCES };
    Suite *suite = suite_create("fields");
    TCase *tests = tcase_create("accessors");
    tcase_add_checked_fixture(tests, set_up, close_target);
    tcase_set_timeout(tests, 120);
    tcase_add_loop_test(tests, every_field_lies_where_the_compiler_put_it, 0, VARIANTS);
    tcase_add_loop_test(tests, a_value_is_its_own_bytes_in_the_targets_order, 0, VARIANTS);
    tcase_add_loop_test(tests, only_signed_members_are_extended, 0, VARIANTS);
    tcase_add_loop_test(tests, absent_unreadable_and_too_large_are_told_apart, 0, VARIANTS);
    tcase_add_loop_test(tests, only_a_value_takes_a_read, 0, VARIANTS);
    tcase_add_loop_test(tests, the_agents_fields_go_by_its_own_description, 0, MOCK_MACHINES);
    tcase_add_test(tests, symbols_come_before_types);
    tcase_add_test(tests, a_member_outside_its_struct_is_not_believed);
    tcase_add_test(tests, a_part_that_agrees_with_the_tables_leaves_it_to_them);
    suite_add_tcase(suite, tests);
    return run_suite(suite);
}
