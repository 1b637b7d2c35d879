/* SPDX-License-Identifier: MIT */
#include "frames.h"

#include <fnmatch.h>
#include <string.h>

#include "mpi_calls.h"
#include "python.h"
#include "util/text.h"

const char *frame_function(const struct report_frame *frame)
{
    return frame->owner ? frame->owner : frame->function;
}

const struct report_frame *region_address(const struct report_region *region)
{
    const struct report_frame *frame = region->body ? region->body : region->call_site;
    return frame && frame->offset && !frame->function && !region->file ? frame : NULL;
}

const struct report_frame *frames_find(const struct report_thread *thread, const char *part)
{
    FOR_EACH (frame, thread->frames)
        if ((*frame)->function && strstr((*frame)->function, part))
            return *frame;
    return NULL;
}

bool frame_is_of_library_header(const struct report_frame *frame)
{
    return frame->file
           && (strstr(frame->file, "/usr/include/") || strstr(frame->file, "/include/c++/"));
}

static bool is_users(const struct report_frame *frame)
{
    bool from_header = !frame->owner && frame_is_of_library_header(frame);
    return frame->function && frame->origin != ORIGIN_OPENMP && frame->origin != ORIGIN_SYSTEM
           && !from_header;
}

report_index_t frames_top_index(const struct report_thread *thread)
{
    size_t call = frames_mpi_index(thread);
    size_t first = call < thread->frames.count ? thread->frames.count : 0;
    while (first > call + 1 && thread->frames.items[first - 1]->origin != ORIGIN_MPI)
        first--;
    report_index_t unnamed = REPORT_NONE;
    for (size_t i = first; i < thread->frames.count; i++) {
        const struct report_frame *frame = thread->frames.items[i];
        /* What lies beyond a runtime or an interpreter is no substitute. */
        if (unnamed >= 0 && frame->origin != ORIGIN_PROGRAM)
            break;
        if (is_users(frame))
            return (report_index_t)i;
        if (unnamed < 0 && !frame->function && frame->offset && frame->origin == ORIGIN_PROGRAM)
            unnamed = (report_index_t)i;
    }
    return unnamed;
}

const struct report_frame *frames_top(const struct report_thread *thread)
{
    report_index_t index = frames_top_index(thread);
    report_index_t runner = thread->python_frames.count ? thread->python_frames.items->runner : -1;
    size_t end = runner >= 0 ? MIN((size_t)runner, thread->frames.count) : thread->frames.count;
    for (size_t i = (size_t)index; index >= 0 && i < end; i++)
        if (is_users(thread->frames.items[i]) && !frame_serves_python(thread->frames.items[i]))
            return thread->frames.items[i];
    if (thread->python_frames.count || thread_waits(thread, WAIT_GIL))
        return python_own_frame(thread);
    return index >= 0 ? thread->frames.items[index] : NULL;
}

size_t frames_signal_index(const struct report_thread *thread)
{
    size_t index = 0;
    while (index < thread->frames.count && !thread->frames.items[index]->is_signal_frame)
        index++;
    return index;
}

struct mpi_name {
    const char *name; /* NULL if the frame is no MPI function's */
    bool is_binding;  /* Fortran's */
};

/* These do all the work of an MPI function, which leaves for them by a tail call. */
static const char *mpi_name_of_body(const char *name)
{
    static const char prefix[] = "internal_";
    if (same_text(name, "ompi_mpi_finalize"))
        return "MPI_Finalize";
    if (!starts_with(name, prefix))
        return NULL;
    char *full = text_format("MPI_%s", name + strlen(prefix));
    const struct mpi_call *call = mpi_call_find(full);
    free(full);
    return call ? call->name : NULL;
}

static struct mpi_name mpi_name(const struct report_frame *frame)
{
    const char *name = frame->function;
    if (!name || frame->owner)
        return (struct mpi_name){0};
    /* Every MPI function has a second name, PMPI_..., at the same address. */
    if (name[0] == 'P' || name[0] == 'p')
        name++;
    bool is_upper = starts_with(name, "MPI_") || starts_with(name, "MPIX_");
    if (is_upper && (frame->origin != ORIGIN_MPI || strpbrk(name, "abcdefghijklmnopqrstuvwxyz")))
        return (struct mpi_name){name, false};
    /* Many a program has an mpi_setup of its own. */
    if (frame->origin != ORIGIN_MPI)
        return (struct mpi_name){0};
    if (!is_upper && !starts_with(name, "mpi_"))
        return (struct mpi_name){mpi_name_of_body(frame->function), false};
    const struct mpi_call *call = mpi_call_of_binding(name);
    return (struct mpi_name){call ? call->name : name, true};
}

size_t frames_mpi_index(const struct report_thread *thread)
{
    /* The outermost is the program's call, and the others are how the library carries it out.  A
       Fortran name is used only if the binding has not reached the C function yet. */
    size_t found = thread->frames.count;
    bool is_c = false;
    for (size_t i = 0; i < thread->frames.count; i++) {
        struct mpi_name name = mpi_name(thread->frames.items[i]);
        if (name.name && (!name.is_binding || !is_c)) {
            found = i;
            is_c = !name.is_binding;
        }
    }
    return found;
}

bool frames_mpi_calls_back(const struct report_thread *thread)
{
    size_t call = frames_mpi_index(thread);
    size_t caller = call + 1;
    while (caller < thread->frames.count && thread->frames.items[caller]->origin == ORIGIN_MPI)
        caller++;
    if (caller >= thread->frames.count)
        return false;
    const char *module = thread->frames.items[caller]->module;
    bool linked_in = same_text(thread->frames.items[call]->module, module);
    for (size_t i = 0; i < call && !linked_in; i++)
        if (same_text(thread->frames.items[i]->module, module))
            return true;
    return false;
}

const char *frames_mpi_call(const struct report_thread *thread)
{
    size_t index = frames_mpi_index(thread);
    return index < thread->frames.count ? mpi_name(thread->frames.items[index]).name : NULL;
}

const char *thread_mpi_call(const struct report_thread *thread)
{
    return thread_waits(thread, WAIT_MPI) && thread->wait->mpi.call ? thread->wait->mpi.call
                                                                    : frames_mpi_call(thread);
}

const struct report_thread *report_thread_in_mpi(const struct report *report)
{
    FOR_EACH (thread, report->threads)
        if (!thread->helper && thread_mpi_call(thread))
            return thread;
    return NULL;
}

bool report_waits_in_mpi(const struct report *report)
{
    bool is_calm = report->verdict == VERDICT_IDLE || report->verdict == VERDICT_RUNNING
                   || report->verdict == VERDICT_UNKNOWN;
    /* The first release's reports keep the verdict and the words that they were stored with. */
    if (!is_calm || !report->facts || report->exit_thread || !report_thread_in_mpi(report))
        return false;
    FOR_EACH (thread, report->threads)
        if (thread_in_team(report, thread) && !thread->blocked && !thread_mpi_call(thread))
            return false;
    return true;
}

bool file_is_fortran(const char *file)
{
    const char *extension = file ? strrchr(file, '.') : NULL;
    return extension
           && fnmatch(".f?(or|pp|tn|[0-9][0-9])", extension, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* The innermost region, from `index` outwards, that another thread started at a known frame. */
static const struct report_region *
joined_region(const struct report *report, const struct report_thread *thread, report_index_t index)
{
    for (; index >= 0; index = report->regions.items[index].parent) {
        const struct report_region *region = &report->regions.items[index];
        if (region->primary != thread->lwp && region->start_frame >= 0)
            return region;
    }
    return NULL;
}

void frames_walk(const struct report *report, const struct report_thread *thread,
                 frame_visitor_t visit, void *data)
{
    report_index_t within = thread->region;
    size_t first = 0;
    for (;;) {
        const struct report_region *region = joined_region(report, thread, within);
        const struct report_thread *starter =
            region ? report_find_thread(report, region->primary) : NULL;
        size_t end = thread->frames.count;
        while (starter && end > first && thread->frames.items[end - 1]->runtime)
            end--;
        for (size_t i = first; i < end; i++)
            visit(thread, i, data);
        if (!starter)
            return;
        thread = starter;
        first = (size_t)region->start_frame;
        within = region->parent;
    }
}
