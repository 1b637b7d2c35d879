/* Fuzzes ompstack's reading of a core file, plain or compressed, and all that a report does with
   what was read.  The seeds are skeletons; for depth, put cores from this machine into the working
   corpus. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ompstack/common/look.h"
#include "ompstack/input/core_operand.h"
#include "render/render.h"

enum { UNPACKED_SIZE_LIMIT = 16 << 20 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("core", 0);
    FILE *sink = fopen("/dev/null", "w");
    if (fd < 0 || !sink || write(fd, data, size) != (ssize_t)size)
        abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);

    struct failure failure = {0};
    struct core_file file;
    struct report *report = NULL;
    if (core_operand_open(&file, path, UNPACKED_SIZE_LIMIT, &failure))
        report = look_at_core(&file, NULL, &(struct options){.force = true}, &failure);
    core_operand_close(&file);
    if (report) {
        render_process(sink, &(struct render_options){.format = RENDER_TEXT}, report);
        render_process(sink, &(struct render_options){.format = RENDER_JSON}, report);
        report_free(report);
    } else if (!failure.message[0]) {
        abort();
    }
    fclose(sink);
    close(fd);
    return 0;
}
