#include <setjmp.h>
#include <unistd.h>

#include "../tools.h"
#include "util/escape.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/map.h"
#include "util/text.h"

START_TEST(a_vector_sorts_and_finds_floors)
{
    numbers_t numbers = {0};
    FOR_EACH (number, numbers)
        ck_abort();
    ck_assert_ptr_null(VECTOR_FLOOR(numbers, 5));
    for (int64_t i = 0; i < 100; i++)
        ck_assert_uint_eq(VECTOR_ADD(numbers, 1000 - 10 * i), i);
    VECTOR_SORT(numbers);
    ck_assert_ptr_null(VECTOR_FLOOR(numbers, 9));
    ck_assert_int_eq(*VECTOR_FLOOR(numbers, 10), 10);
    ck_assert_int_eq(*VECTOR_FLOOR(numbers, 529), 520);
    ck_assert_int_eq(*VECTOR_FLOOR(numbers, UINT64_MAX), 1000);
    free(numbers.items);
}
END_TEST

START_TEST(a_map_keeps_every_key_and_index)
{
    struct map map = {0};
    ck_assert_int_eq(map_get_index(&map, 0), -1);
    for (uint64_t i = 0; i < 5000; i++)
        map_put_index(&map, i << 40, i);
    for (uint64_t i = 0; i < 5000; i++)
        ck_assert_int_eq(map_get_index(&map, i << 40), i);
    ck_assert(map_add(&map, 1));
    ck_assert(!map_add(&map, 1));
    ck_assert_uint_eq(map.count, 5001);
    map_clear(&map, NULL);
    ck_assert_ptr_null(map_get(&map, 1));
}
END_TEST

START_TEST(lists_in_one_arena_grow_apart)
{
    struct arena arena = {0};
    LIST(int) up = {0}, down = {0};
    for (int i = 0; i < 10000; i++) {
        LIST_ADD(&arena, up, i);
        LIST_ADD(&arena, down, -i);
    }
    for (int i = 0; i < 10000; i++)
        ck_assert(up.items[i] == i && down.items[i] == -i);
    ck_assert_str_eq(arena_format(&arena, "%s-%d", "a", 7), "a-7");
    ck_assert_ptr_null(arena_copy(&arena, NULL));
    arena_release(&arena);
}
END_TEST

static jmp_buf exhausted;

static void jump_back(void)
{
    longjmp(exhausted, 1);
}

START_TEST(a_size_that_overflows_counts_as_no_memory)
{
    struct arena arena = {0};
    memory_on_exhaustion(jump_back);
    if (setjmp(exhausted) == 0) {
        arena_allocate(&arena, SIZE_MAX / 4 + 2, 4);
        ck_abort();
    }
}
END_TEST

START_TEST(a_hash_tells_where_texts_end)
{
    ck_assert(hash_text(hash_text(0, "ab"), "c") != hash_text(hash_text(0, "a"), "bc"));
    ck_assert(hash_text(0, "0123456789") == hash_bytes(0, "0123456789x", 10));
}
END_TEST

static void assert_escaped(enum escape_for use, const char *text, const char *right, size_t columns)
{
    char written[64] = "";
    FILE *stream = fmemopen(written, sizeof written, "w");
    ck_assert_uint_eq(escape_write(stream, use, text, strlen(text)), columns);
    fclose(stream);
    ck_assert_str_eq(written, right);
}

START_TEST(names_stay_text)
{
    assert_escaped(ESCAPE_TERMINAL, "caf\xc3\xa9", "caf\xc3\xa9", 4);
    assert_escaped(ESCAPE_TERMINAL, "caf\xe9", "caf\\xe9", 7);
    assert_escaped(ESCAPE_TERMINAL, "\033[2J", "\\x1b[2J", 7);
    assert_escaped(ESCAPE_TERMINAL, "\xc0\xaf", "\\xc0\\xaf", 8);
    assert_escaped(ESCAPE_DOT, "\"&\\", "\\\"&amp;\\\\", 3);
}
END_TEST

START_TEST(a_failure_can_quote_itself)
{
    struct failure failure;
    failure_set(&failure, FAILURE_GONE, "it has ended");
    ck_assert(!failure_set(&failure, failure.kind, "process 7: %s", failure.message));
    ck_assert_str_eq(failure.message, "process 7: it has ended");
    ck_assert_int_eq(failure.kind, FAILURE_GONE);
}
END_TEST

START_TEST(only_regular_files_are_opened)
{
    char text[8] = "";
    ck_assert_int_eq(open_regular("/dev/null"), -1);
    ck_assert_int_eq(open_regular(STORED_REPORTS), -1);
    int file = open_regular(STORED_REPORTS "/locks.json");
    ck_assert_uint_eq(read_at(file, 2, 6, text), 6);
    ck_assert_str_eq(text, "format");
    ck_assert_uint_eq(read_at(file, UINT64_MAX, 6, text), 0);
    close(file);
}
END_TEST

RUN_TESTS("util", a_vector_sorts_and_finds_floors, a_map_keeps_every_key_and_index,
          lists_in_one_arena_grow_apart, a_size_that_overflows_counts_as_no_memory,
          a_hash_tells_where_texts_end, names_stay_text, a_failure_can_quote_itself,
          only_regular_files_are_opened)
