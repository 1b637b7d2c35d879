/* SPDX-License-Identifier: MIT */
#include "merge.h"

#include <errno.h>
#include <string.h>

#include "diagnose/diagnose.h"
#include "ompstack/common/complain.h"
#include "report/json/read.h"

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
    bool whole = read_reports(file, add_process, merge, &failure);
    if (!whole)
        complain("%s %s", is_input ? "standard input" : path, failure.message);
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
