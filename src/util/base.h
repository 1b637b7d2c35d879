/* Allocation, growing arrays, paths and the clock.
   SPDX-License-Identifier: MIT */
#ifndef UTIL_BASE_H
#define UTIL_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (UINT64_C(1) << (n))

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

/* These exit when memory runs out, which lets a stopped target go.  Callers bound every size that
   comes from the target. */
void *must_have(void *allocation) __attribute__((returns_nonnull));
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull)); /* zeroed */
char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

void *array_grow(void *items, size_t *capacity, size_t needed, size_t size)
    __attribute__((returns_nonnull));

/* Makes room for `more` items. */
#define ARRAY_RESERVE(array, more)                                                                 \
    ((array).items = array_grow((array).items, &(array).capacity, (array).count + (more),          \
                                sizeof(__typeof__(*(array).items))))

#define ARRAY_ADD(array, ...)                                                                      \
    (ARRAY_RESERVE(array, 1), (array).items[(array).count] = (__VA_ARGS__), (array).count++)

#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(*(array).items) *(item) = (array).items, *item##_stop = ARRAY_END(array);      \
         (item) != item##_stop; (item)++)
#define ARRAY_END(array) ((array).count ? (array).items + (array).count : (array).items)

/* For arrays of structs whose first member is a uint64_t, the key. */
void keyed_sort(void *items, size_t count, size_t size);
void *keyed_floor(const void *items, size_t count, size_t size, uint64_t key);

#define ARRAY_SORT(array) keyed_sort((array).items, (array).count, sizeof *(array).items)
/* The last item whose key is at most `key`, or NULL. */
#define ARRAY_FLOOR(array, key)                                                                    \
    ((__typeof__((array).items))keyed_floor((array).items, (array).count, sizeof *(array).items,   \
                                            key))

bool starts_with(const char *text, const char *prefix);
const char *path_base(const char *path);
char *path_directory(const char *path);

/* Never a device or a pipe, whose opening could have effects or block: paths come from targets. */
int open_regular(const char *path);
/* How many bytes could be read. */
size_t read_at(int fd, uint64_t offset, size_t size, void *buffer);

uint64_t decode_unsigned(const void *bytes, size_t size, bool big_endian);

uint64_t clock_ns(void);
void sleep_ns(uint64_t duration);

#endif
