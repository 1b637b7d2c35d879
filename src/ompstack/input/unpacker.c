/* SPDX-License-Identifier: MIT */
#include "unpacker.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "gzip_check.h"
#include "libarchive.h"
#include "util/memory.h"
#include "util/numbers.h"

enum { INPUT_SIZE = 64 << 10, BZIP2_BLOCK_LIMIT = 48 << 20 /* unpacked */ };

struct unpacker {
    FILE *file;
    const char *name;
    struct archive *archive;
    struct gzip_check gzip;
    bool input_has_ended; /* and libarchive has been told */
    int input_error;
    bool changes_nothing;
    enum unpacker_state state;
    struct failure failure;
    const char *output; /* what libarchive has given, and the caller has not taken */
    size_t output_size;
    char input[INPUT_SIZE];
};

static la_ssize_t give_input(struct archive *archive, void *data, const void **bytes)
{
    (void)archive;
    struct unpacker *unpacker = data;
    size_t size = fread(unpacker->input, 1, sizeof unpacker->input, unpacker->file);
    if (ferror(unpacker->file))
        unpacker->input_error = errno;
    gzip_check_add(&unpacker->gzip, unpacker->input, size);
    if (unpacker->input_error || unpacker->gzip.damage)
        return ARCHIVE_FATAL;
    unpacker->input_has_ended = size == 0;
    *bytes = unpacker->input;
    return (la_ssize_t)size;
}

/* libarchive has one code for all errors.  One that follows the input's end is for want of more. */
static void note_error(struct unpacker *unpacker)
{
    const char *name = unpacker->name;
    struct failure *failure = &unpacker->failure;
    const char *reason = unpacker->gzip.damage;
    if (!reason)
        reason = libarchive.error_string(unpacker->archive);
    unpacker->state = unpacker->input_has_ended ? UNPACKER_CUT_OFF : UNPACKER_FAILED;
    if (unpacker->input_error)
        failure_set(failure, FAILURE_OTHER, "cannot read %s: %s. Check the file, or copy it again.",
                    name, strerror(unpacker->input_error));
    else if (unpacker->input_has_ended)
        failure_set(failure, FAILURE_OTHER,
                    "%s is cut off: its compressed data end early. Copy it again, and check that "
                    "the disk was not full when it was written.",
                    name);
    else if (reason && strstr(reason, "Frame requires too much memory"))
        failure_set(failure, FAILURE_OTHER,
                    "%s was compressed with a larger window than libarchive allows. Unpack it with "
                    "zstd -dc --long=31, into a file or a pipe.",
                    name);
    else
        failure_set(failure, FAILURE_OTHER,
                    "%s is damaged, and cannot be unpacked (%s). Copy or compress it again.", name,
                    reason ? reason : "no reason is given");
}

/* A libarchive that was built without a format would run a program for it, and tells so only once
   the format is enabled.  So each is first tried on a spare reader. */
static void enable_built_in_filters(struct archive *archive)
{
    int (*const filters[])(struct archive *) = {
        libarchive.read_support_filter_zstd, libarchive.read_support_filter_xz,
        libarchive.read_support_filter_lz4, libarchive.read_support_filter_gzip,
        libarchive.read_support_filter_bzip2};
    struct archive *spare = must_have(libarchive.read_new());
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        if (filters[i](spare) == ARCHIVE_OK)
            filters[i](archive);
    libarchive.read_free(spare);
}

static void read_start(struct unpacker *unpacker)
{
    struct archive *archive = unpacker->archive;
    struct archive_entry *entry;
    int result = libarchive.read_open(archive, unpacker, NULL, give_input, NULL);
    if (result == ARCHIVE_OK)
        result = libarchive.read_next_header(archive, &entry);
    bool is_tar = (libarchive.format(archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
    if (result < ARCHIVE_WARN) {
        note_error(unpacker);
    } else if (is_tar) {
        unpacker->state = UNPACKER_FAILED;
        /* A block of zeros is also how a tar archive ends. */
        failure_set(&unpacker->failure, FAILURE_OTHER, "%s %s", unpacker->name,
                    result == ARCHIVE_EOF
                        ? "is not a core file or a report: it begins with zeros. Copy it again."
                        : "is a tar archive. Take its files out with tar -xf, and give those.");
    } else {
        unpacker->state = result == ARCHIVE_EOF ? UNPACKER_ENDED : UNPACKER_READING;
        /* The input itself counts as a filter. */
        unpacker->changes_nothing = libarchive.filter_count(archive) == 1;
    }
}

struct unpacker *unpacker_open(FILE *file, const char *name)
{
    struct unpacker *unpacker = allocate(1, sizeof *unpacker);
    unpacker->file = file;
    unpacker->name = name;
    unpacker->archive = must_have(libarchive.read_new());
    gzip_check_init(&unpacker->gzip);
    enable_built_in_filters(unpacker->archive);
    libarchive.read_support_format_raw(unpacker->archive);
    libarchive.read_support_format_empty(unpacker->archive);
    libarchive.read_support_format_tar(unpacker->archive);
    read_start(unpacker);
    return unpacker;
}

void unpacker_close(struct unpacker *unpacker)
{
    libarchive.read_free(unpacker->archive);
    gzip_check_release(&unpacker->gzip);
    free(unpacker);
}

/* archive_read_data would drop the good bytes that precede an error. */
static void take_output(struct unpacker *unpacker)
{
    const void *block = NULL;
    size_t size = 0;
    la_int64_t offset;
    int result = libarchive.read_data_block(unpacker->archive, &block, &size, &offset);
    unpacker->output = block;
    unpacker->output_size = result == ARCHIVE_OK ? size : 0;
    if (result == ARCHIVE_EOF)
        unpacker->state = UNPACKER_ENDED;
    else if (result != ARCHIVE_OK)
        note_error(unpacker);
}

size_t unpacker_read(struct unpacker *unpacker, void *buffer, size_t size)
{
    size_t done = 0;
    while (done < size && unpacker->state == UNPACKER_READING) {
        size_t count = MIN(size - done, unpacker->output_size);
        if (count == 0) {
            take_output(unpacker);
            continue;
        }
        memcpy((char *)buffer + done, unpacker->output, count);
        unpacker->output += count;
        unpacker->output_size -= count;
        done += count;
    }
    return done;
}

void unpacker_seek_damage(struct unpacker *unpacker)
{
    size_t skipped = 0;
    while (!unpacker->changes_nothing && unpacker->state == UNPACKER_READING
           && skipped < BZIP2_BLOCK_LIMIT) {
        take_output(unpacker);
        skipped += unpacker->output_size;
    }
}

enum unpacker_state unpacker_state(const struct unpacker *unpacker, struct failure *failure)
{
    if (unpacker->state == UNPACKER_CUT_OFF || unpacker->state == UNPACKER_FAILED)
        *failure = unpacker->failure;
    return unpacker->state;
}

bool unpacker_changes_nothing(const struct unpacker *unpacker)
{
    return unpacker->changes_nothing;
}
