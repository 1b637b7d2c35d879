/* SPDX-License-Identifier: MIT */
#include "mpi_call.h"

#include <string.h>

#include "render/render.h"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Every MPI function has a second name, PMPI_..., at the same address. */
static const char *mpi_name(const struct report_frame *frame)
{
    const char *name = frame->function;
    if (!name || frame->owner)
        return NULL;
    if (name[0] == 'P' || name[0] == 'p')
        name++;
    if (starts_with(name, "MPI_") || starts_with(name, "MPIX_"))
        return name;
    /* Fortran's bindings are in lower case, and so is many a program's own mpi_setup. */
    const char *slash = frame->module ? strrchr(frame->module, '/') : NULL;
    bool in_library = frame->module && starts_with(slash ? slash + 1 : frame->module, "libmpi");
    return in_library && starts_with(name, "mpi_") ? name : NULL;
}

size_t mpi_call_frame(const struct report_thread *thread)
{
    /* The outermost is the program's call, and the others are how the library carries it out.  A
       Fortran name is used only if the binding has not reached the C function yet. */
    size_t found = thread->frame_count;
    bool is_c = false;
    for (size_t i = 0; i < thread->frame_count; i++) {
        const char *name = mpi_name(thread->frames[i]);
        if (name && (name[0] == 'M' || !is_c)) {
            found = i;
            is_c = name[0] == 'M';
        }
    }
    return found;
}

const char *render_mpi_call(const struct report_thread *thread)
{
    size_t index = mpi_call_frame(thread);
    return index < thread->frame_count ? mpi_name(thread->frames[index]) : NULL;
}
