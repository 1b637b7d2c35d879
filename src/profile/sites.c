/* SPDX-License-Identifier: MIT */
#include "sites.h"

#include "report/python.h"
#include "util/hash.h"
#include "util/text.h"

static bool is_programs(const struct report_frame *frame)
{
    return frame->origin != ORIGIN_SYSTEM && frame->origin != ORIGIN_MPI
           && frame->origin != ORIGIN_OPENMP && !frame_serves_python(frame)
           && (frame->owner || !frame_is_of_library_header(frame));
}

/* Code without names is charged to its file, since each of its addresses would be a line. */
static const char *name_of(const struct report_frame *frame)
{
    return frame->function ? frame_function(frame)
           : frame->module ? path_base(frame->module)
                           : NULL;
}

/* Without line numbers, the function that the body has called tells its parts apart. */
static uint64_t statement_of(const struct report_frame *body, const struct report_frame *callee)
{
    const char *called = callee && !body->line ? callee->function : NULL;
    return hash_text(hash_number(hash_text(0, body->function), body->line), called);
}

struct site site_of(sampled_stack_t frames)
{
    struct report_thread thread = {.frames = {frames.items, frames.count}};
    struct site site = {.line.call = frames_mpi_call(&thread)};
    size_t own = site.line.call ? frames_mpi_index(&thread) + 1 : 0;
    while (own < frames.count && !is_programs(frames.items[own]))
        own++;
    if (own < frames.count) {
        site.line.function = name_of(frames.items[own]);
        site.line.file = frames.items[own]->file;
        site.line.line = frames.items[own]->line;
    }
    size_t callee = own < frames.count ? own : MIN(frames.count, 1);
    if (!site.line.call && callee > 0 && frames.items[callee - 1]->origin == ORIGIN_SYSTEM)
        site.line.call = name_of(frames.items[callee - 1]);
    site.key = hash_text(hash_text(hash_text(site.line.line, site.line.function), site.line.file),
                         site.line.call);

    for (size_t i = 0; i < frames.count && !site.statement; i++) {
        const struct report_frame *frame = frames.items[i];
        if (!frame->construct)
            continue;
        site.in_task = same_text(frame->construct, "task");
        site.statement = statement_of(frame, i ? frames.items[i - 1] : NULL);
    }
    return site;
}
