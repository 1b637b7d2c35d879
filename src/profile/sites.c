/* SPDX-License-Identifier: MIT */
#include "sites.h"

#include "report/python.h"
#include "util/hash.h"
#include "util/text.h"

/* The C library, Python's standard library and the like.  A Python frame has no module. */
static bool is_standard(const struct report_frame *frame)
{
    return frame->origin == ORIGIN_SYSTEM
           || (!frame->module && frame->file && python_code_of(frame->file) == PYTHON_FRAMEWORK);
}

static bool is_programs(const struct report_frame *frame)
{
    return !is_standard(frame) && frame->origin != ORIGIN_MPI && frame->origin != ORIGIN_OPENMP
           && !frame_serves_python(frame) && (frame->owner || !frame_is_of_library_header(frame));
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

/* The innermost frame of the program's that has a name, or else the innermost of the program's. */
static size_t own_index(sampled_stack_t frames, size_t first)
{
    size_t unnamed = frames.count;
    for (size_t i = first; i < frames.count; i++) {
        if (!is_programs(frames.items[i]))
            continue;
        if (frames.items[i]->function)
            return i;
        unnamed = MIN(unnamed, i);
    }
    return unnamed;
}

/* Code without a name in a file that has line numbers is the linker's, such as a PLT entry. */
static bool is_stub(const struct report_frame *frame, const struct report_frame *caller)
{
    return caller->line && frame->module && same_text(frame->module, caller->module);
}

/* What lies within frame `own`: code without names, or else the standard function that it
   called. */
static const char *call_within(sampled_stack_t frames, size_t own)
{
    for (size_t i = 0; i < own; i++)
        if (is_programs(frames.items[i])
            && !(own < frames.count && is_stub(frames.items[i], frames.items[own])))
            return name_of(frames.items[i]);
    for (size_t i = own < frames.count ? own : MIN(own, 1); i > 0; i--)
        if (is_standard(frames.items[i - 1]))
            return name_of(frames.items[i - 1]);
    return NULL;
}

/* The innermost frame of the user's own Python code, unless a construct lies within it. */
static size_t script_index(sampled_stack_t frames)
{
    for (size_t i = 0; i < frames.count && !frames.items[i]->construct; i++)
        if (!frames.items[i]->module && python_code_of(frames.items[i]->file) == PYTHON_USER)
            return i;
    return frames.count;
}

static bool imports_within(sampled_stack_t frames, size_t script)
{
    for (size_t i = 0; i < script; i++)
        if (is_standard(frames.items[i]) && same_text(frames.items[i]->function, "_find_and_load"))
            return true;
    return false;
}

struct site site_of(sampled_stack_t frames)
{
    struct report_thread thread = {.frames = {frames.items, frames.count}};
    const char *mpi_call = frames_mpi_call(&thread);
    size_t own = own_index(frames, mpi_call ? frames_mpi_index(&thread) + 1 : 0);
    struct site site = {.line.call = mpi_call ? mpi_call : call_within(frames, own)};
    /* An import has thousands of small lines, and an extension's function has none to look up. */
    size_t script = script_index(frames);
    if (script < frames.count && imports_within(frames, script)) {
        site.line.call = mpi_call ? mpi_call : "import";
        own = script;
    } else if (script < frames.count && own < script && !frames.items[own]->line) {
        site.line.call = mpi_call ? mpi_call : name_of(frames.items[own]);
        own = script;
    }
    if (own < frames.count) {
        site.line.function = name_of(frames.items[own]);
        site.line.file = frames.items[own]->file;
        site.line.line = frames.items[own]->line;
    }
    site.key = hash_text(hash_text(hash_text(site.line.line, site.line.function), site.line.file),
                         site.line.call);

    for (size_t i = 0; i < frames.count && !site.statement; i++) {
        const struct report_frame *frame = frames.items[i];
        if (frame->construct)
            site.statement = statement_of(frame, i ? frames.items[i - 1] : NULL);
    }
    return site;
}
