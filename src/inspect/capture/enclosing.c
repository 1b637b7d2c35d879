/* SPDX-License-Identifier: MIT */
#include "enclosing.h"

#include "directive.h"
#include "inspect/snapshot/runtimes.h"
#include "util/hash.h"

static enum lateness construct_at(const struct session *session, const struct report_frame *frame,
                                  struct map *known)
{
    const struct loaded_file *file = file_at(session, frame->pc);
    if (frame->origin != ORIGIN_PROGRAM || !file || !frame->line)
        return LATE_WORK;
    uint64_t key = hash_text(hash_number(file->modified_ns, frame->line), frame->file);
    if (map_get_index(known, key) < 0)
        map_put_index(known, key, directive_enclosing(frame, file->modified_ns));
    return (enum lateness)map_get_index(known, key);
}

enum lateness enclosing_construct(const struct session *session, const struct report_thread *thread,
                                  struct map *known)
{
    FOR_EACH (frame, thread->frames) {
        enum lateness construct = construct_at(session, *frame, known);
        /* Frames beyond the body are outside the thread's region. */
        if (construct != LATE_WORK || (*frame)->owner || (*frame)->runtime)
            return construct;
    }
    return LATE_WORK;
}
