/* Finding libgomp's variables in a stripped library, from the functions that read them. */
#include <string.h>

#include "bare.h"
#include "suite.h"

/* The counts of threads and CPUs are in .data, and the spin counts in .bss, which follows it. */
enum { CODE = 0x11000, FUNCTION_SIZE = 0x800, DATA = 0x18000, BSS = 0x19000 };
enum { ICVS = DATA, CPUS = DATA + 0x40, THREADS = DATA + 0x48 };
enum {
    SPINS = BSS,
    THROTTLED = BSS + 8,
    CANCEL = BSS + 0x10,
    LOCK = BSS + 0x20,
    ONCE = BSS + 0x40
};
enum { DEVICES = BSS + 0x44, LEVELS = BSS + 0x50 };

#define LEA "48 8d 05"
#define LOAD_BYTE "0f b6 05"
#define LOAD_INT "8b 05"
#define LOAD_LONG "48 8b 05"
#define EXCHANGE "87 05"
#define CALL "e8"
#define JUMP "e9"

static const char *names[8];
static size_t name_count;
static ompd_addr_t pc;

static ompd_addr_t function_at(size_t index)
{
    return CODE + index * FUNCTION_SIZE;
}

static ompd_rc_t look_up(ompd_address_space_context_t *context, ompd_thread_context_t *thread,
                         const char *name, ompd_address_t *address, const char *file)
{
    (void)context;
    (void)thread;
    (void)file;
    for (size_t i = 0; i < name_count; i++)
        if (strcmp(names[i], name) == 0)
            address->address = function_at(i);
    return address->address ? ompd_rc_ok : ompd_rc_error;
}

static void set_up(void)
{
    bare_open(&gompd_x86_64);
    gompd_tool.standard.symbol_addr_lookup = look_up;
    bare.target->facts.gcc_at_least = 12;
    name_count = 0;
}

/* Begins the next function, whose name is "" if it is not exported. */
static void begin(const char *name)
{
    pc = function_at(name_count);
    names[name_count++] = name;
}

/* Adds an instruction whose operand is relative to its own end, and ends the function after it. */
static void add(const char *opcode, ompd_addr_t operand)
{
    pc = bare_put_code(pc, opcode) + sizeof(int32_t);
    bare_put_integer(pc - sizeof(int32_t), sizeof(int32_t), operand - pc);
    bare_put_code(pc, "c3");
}

/* 0 if it is not found. */
static ompd_addr_t found(enum gompd_global global)
{
    ompd_addr_t address = 0;
    ck_assert_int_eq(gompd_globals_find(bare.target), ompd_rc_ok);
    gompd_global_address(bare.target, global, &address);
    return address;
}

START_TEST(an_accessor_gives_its_variable)
{
    begin("omp_get_max_threads");
    add(LEA, ICVS);
    begin("omp_get_cancellation");
    add(LOAD_BYTE, CANCEL);
    begin("GOMP_critical_end");
    add(EXCHANGE, LOCK);
    ck_assert_uint_eq(found(G_ICV), ICVS);
    ck_assert_uint_eq(found(G_CANCEL), CANCEL);
    ck_assert_uint_eq(found(G_CRITICAL_LOCK), LOCK);
    ck_assert_uint_eq(found(G_ATOMIC_LOCK), 0);
}

START_TEST(a_variable_of_another_width_is_not_taken)
{
    begin("omp_get_cancellation");
    add(LOAD_LONG, CANCEL);
    ck_assert_uint_eq(found(G_CANCEL), 0);
}

START_TEST(the_icvs_may_be_chosen_by_a_helper)
{
    begin("");
    add(LEA, ICVS);
    begin("omp_get_max_threads");
    add(CALL, function_at(0));
    ck_assert_uint_eq(found(G_ICV), ICVS);
}

START_TEST(a_lock_may_only_be_passed_on)
{
    begin("GOMP_atomic_end");
    add(LEA, LOCK);
    ck_assert_uint_eq(found(G_ATOMIC_LOCK), LOCK);
}

START_TEST(the_limit_on_levels_is_a_global_up_to_gcc_10)
{
    bare.target->facts.gcc_at_least = _i;
    begin("omp_get_max_active_levels");
    add(LOAD_INT, LEVELS);
    ck_assert_uint_eq(found(G_MAX_ACTIVE_LEVELS), _i == 10 ? LEVELS : 0);
}

START_TEST(the_slow_lock_gives_the_spin_counts_if_they_lie_as_expected)
{
    bool is_plausible = _i;
    begin("");
    add(LOAD_LONG, is_plausible ? SPINS : DATA);
    add(LOAD_LONG, THREADS);
    add(LOAD_LONG, CPUS);
    add(LOAD_LONG, THROTTLED);
    begin("GOMP_critical_start");
    add(JUMP, function_at(0));
    ck_assert_uint_eq(found(G_SPIN_COUNT), is_plausible ? SPINS : 0);
    ck_assert_uint_eq(found(G_MANAGED_THREADS), is_plausible ? THREADS : 0);
    ck_assert_uint_eq(found(G_AVAILABLE_CPUS), is_plausible ? CPUS : 0);
    ck_assert_uint_eq(found(G_THROTTLED_SPIN_COUNT), is_plausible ? THROTTLED : 0);
}

START_TEST(the_count_of_devices_needs_its_once_control)
{
    bool has_control = _i;
    begin("");
    if (has_control)
        add(LEA, ONCE);
    add(LOAD_INT, DEVICES);
    begin("omp_get_num_devices");
    add(JUMP, function_at(0));
    ck_assert_uint_eq(found(G_NUM_DEVICES), has_control ? DEVICES : 0);
    ck_assert_uint_eq(found(G_DEVICES_ONCE), has_control ? ONCE : 0);
}

int main(void)
{
    Suite *suite = suite_create("globals");
    TCase *tests = tcase_create("accessors");
    tcase_add_checked_fixture(tests, set_up, bare_close);
    tcase_set_timeout(tests, 120);
    tcase_add_test(tests, an_accessor_gives_its_variable);
    tcase_add_test(tests, a_variable_of_another_width_is_not_taken);
    tcase_add_test(tests, the_icvs_may_be_chosen_by_a_helper);
    tcase_add_test(tests, a_lock_may_only_be_passed_on);
    tcase_add_loop_test(tests, the_limit_on_levels_is_a_global_up_to_gcc_10, 10, 12);
    tcase_add_loop_test(tests, the_slow_lock_gives_the_spin_counts_if_they_lie_as_expected, 0, 2);
    tcase_add_loop_test(tests, the_count_of_devices_needs_its_once_control, 0, 2);
    suite_add_tcase(suite, tests);
    return run_suite(suite);
}
