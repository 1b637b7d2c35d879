/* SPDX-License-Identifier: MIT */
#include "cores.h"

#include <errno.h>
#include <unistd.h>

#include "input/core_operand.h"
#include "ompstack/common/complain.h"
#include "ompstack/common/look.h"
#include "util/text.h"

struct operands {
    char **cores;
    size_t core_count;
    const char *executable; /* may be NULL */
};

/* The executable comes last, or first as for GDB.  The second of two operands is taken for it even
   if it is no program, so that a slip in its path gets the right message. */
static struct operands sort_operands(char **words, size_t count)
{
    if (count == 1)
        return (struct operands){words, count, NULL};
    if (core_operand_kind(words[0]) == OPERAND_PROGRAM)
        return (struct operands){words + 1, count - 1, words[0]};
    enum operand_kind last = core_operand_kind(words[count - 1]);
    if (last == OPERAND_PROGRAM || (last == OPERAND_OTHER && count == 2))
        return (struct operands){words, count - 1, words[count - 1]};
    return (struct operands){words, count, NULL};
}

/* As in `gdb python3 core`, where GDB searches PATH. */
static bool may_be_meant_as_executable(const struct operands *operands, size_t index)
{
    const char *word = operands->cores[index];
    return index == 0 && operands->core_count > 1 && !operands->executable && !same_text(word, "-")
           && access(word, F_OK) != 0 && errno == ENOENT;
}

/* An unpacked copy is gone when this returns, so many cores need room for only one. */
static struct report *look_at_operand(const char *operand, const char *executable,
                                      const struct options *options, struct failure *failure)
{
    if (options_pid(operand) && access(operand, F_OK) != 0) {
        failure_set(failure, FAILURE_OTHER,
                    "there is no file %s. If that is a process id, give it without any file.",
                    operand);
        return NULL;
    }
    struct core_file file;
    struct report *report = NULL;
    if (core_operand_open(&file, operand, options->max_core_size, failure))
        report = look_at_core(&file, executable, options, failure);
    core_operand_close(&file);
    return report;
}

void cores_command(const struct options *options, struct output *output)
{
    struct operands operands = sort_operands(options->operands, options->operand_count);
    for (size_t i = 0; i < operands.core_count; i++) {
        struct failure failure;
        struct report *report =
            look_at_operand(operands.cores[i], operands.executable, options, &failure);
        if (report) {
            output_add(output, report);
            report_free(report);
        } else {
            if (may_be_meant_as_executable(&operands, i))
                complain("there is no file %s. If that is the executable, give its path, or leave "
                         "it out: the core names it.",
                         operands.cores[i]);
            else
                complain("%s", failure.message);
            output_note_missing(output);
        }
    }
}
