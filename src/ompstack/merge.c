/* SPDX-License-Identifier: MIT */
#include "merge.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "diagnose/diagnose.h"
#include "input/libarchive.h"
#include "input/unpacker.h"
#include "ompstack/common/complain.h"
#include "report/json/read.h"
#include "util/memory.h"

struct merge {
    struct output *output; /* NULL in a trial */
    bool diagnose;
    size_t process_count;
};

static void add_process(struct report *process, void *data)
{
    struct merge *merge = data;
    if (!merge->output)
        return;
    if (merge->diagnose)
        diagnose_report(process);
    output_add(merge->output, process);
    merge->process_count++;
}

static bool merge_plain(struct merge *merge, FILE *file, const char *name, struct failure *failure)
{
    return read_reports(file, add_process, merge, failure)
           || failure_set(failure, FAILURE_OTHER, "%s %s", name, failure->message);
}

static ssize_t read_unpacked(void *unpacker, char *buffer, size_t size)
{
    return (ssize_t)unpacker_read(unpacker, buffer, size);
}

static FILE *open_reader(void *source, cookie_read_function_t *read)
{
    return must_have(fopencookie(source, "r", (cookie_io_functions_t){.read = read}));
}

static bool merge_unpacked(struct merge *merge, struct unpacker *unpacker, const char *name,
                           struct failure *failure)
{
    FILE *plain = open_reader(unpacker, read_unpacked);
    bool whole = merge_plain(merge, plain, name, failure);
    fclose(plain);
    if (!whole)
        unpacker_seek_damage(unpacker);
    return unpacker_state(unpacker, failure) == UNPACKER_ENDED && whole;
}

/* A pipe can be read only once, so its bytes are kept, compressed as they are. */
struct recording {
    FILE *source;
    VECTOR(char) bytes;
    bool is_needless;
};

static ssize_t read_and_record(void *data, char *buffer, size_t size)
{
    struct recording *recording = data;
    size = fread(buffer, 1, size, recording->source);
    for (size_t i = 0; i < size && !recording->is_needless; i++)
        VECTOR_ADD(recording->bytes, buffer[i]);
    return ferror(recording->source) ? -1 : (ssize_t)size;
}

static bool merge_recorded(struct merge *merge, const struct recording *recording, const char *name,
                           struct failure *failure)
{
    FILE *file = must_have(fmemopen(recording->bytes.items, recording->bytes.count, "r"));
    struct unpacker *unpacker = unpacker_open(file, name);
    bool whole = merge_unpacked(merge, unpacker, name, failure);
    unpacker_close(unpacker);
    fclose(file);
    return whole;
}

/* The checksum comes last, so compressed data get a trial before any of their processes counts. */
static bool merge_packed(struct merge *merge, FILE *file, const char *name, struct failure *failure)
{
    struct recording recording = {.source = file};
    FILE *recorded = open_reader(&recording, read_and_record);
    struct unpacker *unpacker = unpacker_open(recorded, name);
    bool is_plain = unpacker_changes_nothing(unpacker);
    recording.is_needless = is_plain;
    struct merge trial = {0};
    bool whole = merge_unpacked(is_plain ? merge : &trial, unpacker, name, failure);
    enum unpacker_state state = unpacker_state(unpacker, failure);
    unpacker_close(unpacker);
    fclose(recorded);
    if (!is_plain && (state == UNPACKER_ENDED || state == UNPACKER_CUT_OFF))
        whole = merge_recorded(merge, &recording, name, failure);
    free(recording.bytes.items);
    return whole;
}

static bool merge_file(struct merge *merge, const char *path)
{
    bool is_input = strcmp(path, "-") == 0;
    FILE *file = is_input ? stdin : fopen(path, "re");
    if (!file) {
        complain("cannot open %s: %s; give the reports that `ompstack --json` wrote", path,
                 strerror(errno));
        return false;
    }
    struct failure failure;
    const char *name = is_input ? "standard input" : path;
    /* A report as ompstack writes it is not worth loading libarchive for. */
    int first = ungetc(getc(file), file);
    bool whole = first != '{' && first != EOF && libarchive_load()
                     ? merge_packed(merge, file, name, &failure)
                     : merge_plain(merge, file, name, &failure);
    if (!whole)
        complain("%s", failure.message);
    if (!is_input)
        fclose(file);
    return whole;
}

void merge_command(const struct options *options, struct output *output)
{
    struct merge merge = {.output = output, .diagnose = options->diagnose};
    bool whole = true;
    for (size_t i = 0; i < options->operand_count; i++)
        whole &= merge_file(&merge, options->operands[i]);
    if (!whole)
        output_note_missing(output);
    else if (merge.process_count == 0)
        complain("the reports hold no process; see the messages of the ompstack that wrote them");
}
