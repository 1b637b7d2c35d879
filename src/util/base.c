#include "base.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "failure.h"
#include "ompstack/common/options.h"

enum { FIRST_CAPACITY = 8 };

void *must_have(void *allocation)
{
    if (!allocation) {
        struct failure failure;
        failure_no_memory(&failure);
        complain("%s", failure.message);
        exit(STATUS_NO_REPORT);
    }
    return allocation;
}

void *allocate(size_t count, size_t size)
{
    return must_have(calloc(MAX(count, 1), size));
}

char *text_copy(const char *text)
{
    return must_have(strdup(text));
}

char *text_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must_have(length < 0 ? NULL : text);
}

void *array_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    *capacity = MAX(MAX(needed, 2 * *capacity), FIRST_CAPACITY);
    return must_have(reallocarray(items, *capacity, size));
}

static int compare_keys(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void keyed_sort(void *items, size_t count, size_t size)
{
    const char *bytes = items;
    for (size_t i = 1; i < count; i++) {
        if (compare_keys(bytes + (i - 1) * size, bytes + i * size) > 0) {
            qsort(items, count, size, compare_keys);
            return;
        }
    }
}

void *keyed_floor(const void *items, size_t count, size_t size, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * size) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low ? (char *)items + (low - 1) * size : NULL;
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_directory(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? text_format("%.*s", (int)(slash - path), path) : text_copy(".");
}

int open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

size_t read_at(int fd, uint64_t offset, size_t size, void *buffer)
{
    size_t done = 0;
    while (done < size && offset <= (uint64_t)INT64_MAX - size) {
        ssize_t count = pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            break;
    }
    return done;
}

uint64_t decode_unsigned(const void *bytes, size_t size, bool big_endian)
{
    const uint8_t *byte = bytes;
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | byte[big_endian ? i : size - 1 - i];
    return value;
}

uint64_t clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

void sleep_ns(uint64_t duration)
{
    struct timespec left = {(time_t)(duration / NS_PER_SECOND), (long)(duration % NS_PER_SECOND)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}
