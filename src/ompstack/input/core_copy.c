/* SPDX-License-Identifier: MIT */
#include "core_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "ompstack/common/complain.h"
#include "target/core/core_file.h"
#include "util/clock.h"
#include "util/memory.h"
#include "util/numbers.h"
#include "util/text.h"

enum { HOLE_SIZE = 4096, CHUNK_SIZE = 64 * HOLE_SIZE, MIB = 1 << 20, PROGRESS_WIDTH = 50 };

#define PROGRESS_INTERVAL (200 * NS_PER_MS)

struct copy {
    const char *name; /* of the core */
    const char *directory;
    int fd;
    uint64_t size;
    uint64_t size_limit;
    bool shows_progress;
    uint64_t progress_due;
};

/* NFS and most parallel file systems lack O_TMPFILE.  There the file has a name while empty. */
static int open_unnamed(const char *directory)
{
    int fd = open(directory, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0)
        return fd;
    char *path = text_format("%s/ompstack-XXXXXX", directory);
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

static bool refuse_directory(const struct copy *copy, struct failure *failure)
{
    bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return failure_set(failure, FAILURE_OTHER, "cannot unpack %s in %s: %s. %s", copy->name,
                       copy->directory, strerror(errno),
                       is_full ? "Free some space, or set TMPDIR to a directory that has more."
                               : "Set TMPDIR to a directory that you can write to.");
}

/* ulimit -f is checked here, since the kernel's answer would be SIGXFSZ. */
static bool check_size(const struct copy *copy, uint64_t size, struct failure *failure)
{
    struct rlimit limit;
    if (size > copy->size_limit)
        return failure_set(failure, FAILURE_OTHER,
                           "%s unpacks to more than the limit of %" PRIu64 " bytes. Raise it with "
                           "--max-core-size, if %s has room; a plain core file has no limit.",
                           copy->name, copy->size_limit, copy->directory);
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return failure_set(failure, FAILURE_OTHER,
                           "%s unpacks to more than the %" PRIu64 " bytes that a file may have. "
                           "Raise ulimit -f.",
                           copy->name, (uint64_t)limit.rlim_cur);
    return true;
}

/* Where the run of blocks from `at` ends that are all blank, or all not. */
static size_t end_of_run(const char *bytes, size_t at, size_t size, bool blank)
{
    static const char zeros[HOLE_SIZE];
    while (at < size && (memcmp(bytes + at, zeros, MIN(size - at, HOLE_SIZE)) == 0) == blank)
        at += HOLE_SIZE;
    return MIN(at, size);
}

static bool append_sparsely(struct copy *copy, const char *bytes, size_t size)
{
    for (size_t at = 0; (at = end_of_run(bytes, at, size, true)) < size;) {
        size_t end = end_of_run(bytes, at, size, false);
        while (at < end) {
            ssize_t count = pwrite(copy->fd, bytes + at, end - at, (off_t)(copy->size + at));
            if (count < 0)
                return false;
            at += (size_t)count;
        }
    }
    copy->size += size;
    return true;
}

/* The file may end in a hole.  NFS tells of a full disk only when a descriptor is closed. */
static bool finish_writing(const struct copy *copy)
{
    if (ftruncate(copy->fd, (off_t)copy->size) != 0)
        return false;
    int spare = dup(copy->fd);
    return spare >= 0 && close(spare) == 0;
}

static void show_progress(struct copy *copy)
{
    if (!copy->shows_progress || clock_ns() < copy->progress_due)
        return;
    copy->progress_due = clock_ns() + PROGRESS_INTERVAL;
    fprintf(stderr, "\rompstack: unpacking the core: %" PRIu64 " MiB", copy->size / MIB);
}

static void erase_progress(const struct copy *copy)
{
    if (copy->progress_due)
        fprintf(stderr, "\r%*s\r", PROGRESS_WIDTH, "");
}

static bool copy_chunks(struct copy *copy, struct unpacker *source, char *chunk,
                        struct failure *failure)
{
    size_t size = unpacker_read(source, chunk, CHUNK_SIZE);
    enum unpacker_state state = unpacker_state(source, failure);
    if (state == UNPACKER_FAILED || (state == UNPACKER_CUT_OFF && size == 0))
        return false;
    if (!core_file_check_start(copy->name, chunk, size, failure)) {
        unpacker_seek_damage(source);
        unpacker_state(source, failure);
        return false;
    }
    copy->fd = open_unnamed(copy->directory);
    if (copy->fd < 0)
        return refuse_directory(copy, failure);
    for (; size; size = unpacker_read(source, chunk, CHUNK_SIZE)) {
        if (!check_size(copy, copy->size + size, failure))
            return false;
        if (!append_sparsely(copy, chunk, size))
            return refuse_directory(copy, failure);
        show_progress(copy);
    }
    if (!finish_writing(copy))
        return refuse_directory(copy, failure);
    return unpacker_state(source, failure) != UNPACKER_FAILED;
}

int core_copy(struct unpacker *source, const char *name, uint64_t size_limit,
              struct failure *failure)
{
    const char *directory = getenv("TMPDIR");
    struct copy copy = {.name = name,
                        .directory = directory && directory[0] ? directory : P_tmpdir,
                        .fd = -1,
                        .size_limit = size_limit,
                        .shows_progress = isatty(STDERR_FILENO)};
    char *chunk = allocate(CHUNK_SIZE, 1);
    bool is_copied = copy_chunks(&copy, source, chunk, failure);
    free(chunk);
    erase_progress(&copy);
    if (!is_copied && copy.fd >= 0)
        close(copy.fd);
    if (is_copied && unpacker_state(source, failure) == UNPACKER_CUT_OFF)
        complain("%s", failure->message);
    return is_copied ? copy.fd : -1;
}
