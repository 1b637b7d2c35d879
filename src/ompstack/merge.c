/* SPDX-License-Identifier: MIT */
#include "merge.h"

#include <errno.h>
#include <string.h>

#include "diagnose/diagnose.h"
#include "input/libarchive.h"
#include "input/unpacker.h"
#include "ompstack/common/complain.h"
#include "report/json/read.h"
#include "util/memory.h"

struct merge {
    struct output *output;
    bool diagnose;
    size_t process_count;
};

static void add_process(struct report *process, void *data)
{
    struct merge *merge = data;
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

static bool merge_packed(struct merge *merge, FILE *file, const char *name, struct failure *failure)
{
    struct unpacker *unpacker = unpacker_open(file, name);
    FILE *plain =
        must_have(fopencookie(unpacker, "r", (cookie_io_functions_t){.read = read_unpacked}));
    bool whole = merge_plain(merge, plain, name, failure);
    enum unpacker_state state = unpacker_state(unpacker, failure);
    fclose(plain);
    unpacker_close(unpacker);
    return whole && state == UNPACKER_ENDED;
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
