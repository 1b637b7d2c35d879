/* SPDX-License-Identifier: MIT */
#include "frame_memory.h"

#include "inspect/snapshot/runtimes.h"

bool frame_memory_get(const struct snapshot *snapshot, const struct seen_thread *thread,
                      size_t index, struct frame_memory *frame)
{
    gompd_frame_t own;
    gompd_frame_t caller;
    if (snapshot->is_probe || !session_frame(snapshot->session, thread->lwp, index, &own))
        return false;
    bool has_caller = session_frame(snapshot->session, thread->lwp, index + 1, &caller);
    *frame = (struct frame_memory){.pc = own.pc,
                                   .start = own.sp,
                                   .end = has_caller ? MAX(caller.sp, own.sp) : own.sp,
                                   .is_interrupted = index && own.flags & GOMPD_FRAME_INTERRUPTED};
    return true;
}

bool is_in_c_library(const struct session *session, ompd_addr_t address)
{
    const struct loaded_file *file = file_at(session, address);
    return file && file->origin == ORIGIN_SYSTEM && module_is_c_library(file->path);
}
