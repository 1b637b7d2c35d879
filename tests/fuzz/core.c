/* Fuzzes ompstack's reading of a core file, and all that a report does with what was read.  The
   seeds are skeletons; for depth, put cores from this machine into the working corpus. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ompstack/common/look.h"
#include "render/render.h"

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
    struct report *report = look_at_core(path, NULL, &(struct options){.force = true}, &failure);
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
