/* SPDX-License-Identifier: MIT */
#include "helpers.h"

#include "descriptors.h"
#include "inspect/snapshot/memory.h"
#include "inspect/snapshot/runtimes.h"
#include "util/text.h"

static bool may_be_helper(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    return thread->runtime < 0 && (int64_t)thread->lwp != snapshot->report->pid;
}

/* Under `ompstack run` a thread starts in the preloaded library, whose argument begins with the
   real routine.  glibc keeps the argument just after the routine. */
static ompd_addr_t read_start_routine(const struct session *session, ompd_addr_t member)
{
    ompd_addr_t routine = word_at(session, member);
    const struct loaded_file *file = file_at(session, routine);
    if (file && same_text(path_base(file->path), "gompd-run.so"))
        return word_at(session, word_at(session, member + session->pointer_size));
    return routine;
}

static void copy(const struct snapshot *snapshot)
{
    const struct session *session = snapshot->session;
    bool is_needed = false;
    FOR_EACH (thread, snapshot->threads)
        is_needed |= may_be_helper(snapshot, thread);
    struct descriptor_layout layout;
    uint64_t offset;
    if (!is_needed || !descriptor_layout_read(session, &layout)
        || !descriptor_offset(session, "_thread_db_pthread_start_routine", &offset))
        return;
    struct descriptor_walk walk = descriptor_walk_start(snapshot, &layout);
    while (descriptor_walk_next(&walk))
        if (may_be_helper(snapshot, walk.thread))
            snapshot_thread(snapshot, walk.thread->inner_lwp)->start_routine =
                read_start_routine(session, walk.descriptor + offset);
}

/* The file of the thread's start routine: by glibc's record, or else by an uncut stack. */
static const char *starting_module(const struct snapshot *snapshot, const struct seen_thread *seen)
{
    const struct loaded_file *file = file_at(snapshot->session, seen->start_routine);
    if (seen->start_routine)
        return file ? file->path : NULL;
    const struct report_thread *thread = reported_thread(snapshot, seen);
    for (size_t i = thread->frames_cut ? 0 : thread->frames.count; i-- > 0;)
        if (thread->frames.items[i]->origin != ORIGIN_SYSTEM)
            return thread->frames.items[i]->module;
    return NULL;
}

/* In a callback or a signal handler, it is the program's thread like any other. */
static bool runs_programs_code(const struct report_thread *thread)
{
    FOR_EACH (frame, thread->frames)
        if ((*frame)->origin != ORIGIN_SYSTEM && !module_serves_helpers((*frame)->module))
            return true;
    return false;
}

static void describe(const struct snapshot *snapshot)
{
    const char *last_module = NULL; /* a pool's threads come in a row */
    const struct helper_library *library = NULL;
    FOR_EACH (seen, snapshot->threads) {
        const char *module = may_be_helper(snapshot, seen) ? starting_module(snapshot, seen) : NULL;
        if (module != last_module)
            library = helper_library_of(module);
        last_module = module;
        struct report_thread *thread = reported_thread(snapshot, seen);
        if (library && !runs_programs_code(thread)) {
            thread->helper = library->name;
            thread->calls_back = library->calls_back;
        }
    }
}

const struct inspect_reader libc_helpers_reader = {copy, describe};
