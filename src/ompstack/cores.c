/* SPDX-License-Identifier: MIT */
#include "cores.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ompstack/common/complain.h"
#include "ompstack/common/look.h"

/* ET_NONE for anything but an ELF file. */
static unsigned elf_type(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return ET_NONE;
    struct stat status;
    elf_version(EV_CURRENT);
    bool is_file = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    Elf *elf = is_file ? elf_begin(descriptor, ELF_C_READ, NULL) : NULL;
    GElf_Ehdr header;
    unsigned type = elf && gelf_getehdr(elf, &header) ? header.e_type : ET_NONE;
    elf_end(elf);
    close(descriptor);
    return type;
}

/* A last operand that is neither is taken for what is the more usual in its place. */
static bool ends_with_executable(const struct options *options)
{
    if (options->operand_count == 1)
        return false;
    unsigned type = elf_type(options->operands[options->operand_count - 1]);
    return type == ET_NONE ? options->operand_count == 2 : type != ET_CORE;
}

void cores_command(const struct options *options, struct output *output)
{
    size_t count = options->operand_count - (ends_with_executable(options) ? 1 : 0);
    const char *executable = options->operands[count];
    for (size_t i = 0; i < count; i++) {
        struct failure failure;
        struct report *report = look_at_core(options->operands[i], executable, options, &failure);
        if (report) {
            output_add(output, report);
            report_free(report);
        } else {
            complain("%s", failure.message);
            output_note_missing(output);
        }
    }
}
