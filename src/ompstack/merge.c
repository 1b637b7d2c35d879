/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <string.h>

#include "commands.h"
#include "ompstack/common/complain.h"
#include "report/json/read.h"
#include "util/failure.h"

struct merge {
    struct output *output;
    size_t process_count;
};

static void add_process(const struct report *process, void *data)
{
    struct merge *merge = data;
    output_add(merge->output, process);
    merge->process_count++;
}

static bool merge_file(struct merge *merge, const char *path)
{
    bool is_input = strcmp(path, "-") == 0;
    struct stream stream = {.file = is_input ? stdin : fopen(path, "re")};
    if (!stream.file) {
        complain("cannot open %s: %s; give the reports that `ompstack --json` wrote", path,
                 strerror(errno));
        return false;
    }
    bool whole = read_reports(&stream, add_process, merge);
    if (!whole)
        complain("%s %s", is_input ? "standard input" : path, stream.error);
    if (!is_input)
        fclose(stream.file);
    stream_release(&stream);
    return whole;
}

void job_merge(const struct options *options, struct output *output)
{
    struct merge merge = {.output = output};
    bool whole = true;
    for (size_t i = 0; i < options->operand_count; i++)
        whole &= merge_file(&merge, options->operands[i]);
    if (!whole)
        output_note_missing(output);
    else if (merge.process_count == 0)
        complain("the reports hold no process; see the messages of the ompstack that wrote them");
}
