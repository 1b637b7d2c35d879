/* SPDX-License-Identifier: MIT */
#include "enclosing.h"

#include "directive.h"
#include "inspect/snapshot/runtimes.h"
#include "util/hash.h"

enum question { WHICH_CONSTRUCT, WHICH_BARRIER_LINE, IS_BARRIER_DIRECTIVE };

/* 0, which is LATE_WORK too, if the source does not say. */
static int32_t ask(const struct session *session, const struct report_frame *frame,
                   enum question question, struct map *known)
{
    const struct loaded_file *file = file_at(session, frame->pc);
    if (frame->origin != ORIGIN_PROGRAM || !file || !frame->line)
        return 0;
    uint64_t key =
        hash_number(hash_text(hash_number(file->modified_ns, frame->line), frame->file), question);
    if (map_get_index(known, key) >= 0)
        return map_get_index(known, key);
    uint32_t line = 0;
    int32_t answer =
        question == IS_BARRIER_DIRECTIVE
            ? directive_classify_barrier(frame, file->modified_ns) == STATE_WAIT_BARRIER_EXPLICIT
            : (int32_t)directive_enclosing(frame, file->modified_ns, &line);
    answer = question == WHICH_BARRIER_LINE ? (int32_t)line : answer;
    map_put_index(known, key, answer);
    return answer;
}

/* The innermost frame that has an answer; or NULL. */
static const struct report_frame *find_answer(const struct session *session,
                                              const struct report_thread *thread,
                                              enum question question, struct map *known)
{
    FOR_EACH (frame, thread->frames) {
        if (ask(session, *frame, question, known))
            return *frame;
        /* Frames beyond the body are outside the thread's region. */
        if ((*frame)->owner || (*frame)->runtime)
            break;
    }
    return NULL;
}

enum lateness enclosing_construct(const struct session *session, const struct report_thread *thread,
                                  struct map *known)
{
    const struct report_frame *frame = find_answer(session, thread, WHICH_CONSTRUCT, known);
    return frame ? (enum lateness)ask(session, frame, WHICH_CONSTRUCT, known) : LATE_WORK;
}

static struct report_frame directive_at(const struct report_frame *frame, uint32_t line)
{
    return (struct report_frame){.function = frame->owner ? frame->owner : frame->function,
                                 .file = frame->file,
                                 .line = line,
                                 .origin = frame->origin};
}

struct report_frame enclosing_barrier(const struct session *session,
                                      const struct report_thread *thread, struct map *known)
{
    const struct report_frame *frame = find_answer(session, thread, WHICH_BARRIER_LINE, known);
    return frame ? directive_at(frame, (uint32_t)ask(session, frame, WHICH_BARRIER_LINE, known))
                 : (struct report_frame){0};
}

struct report_frame enclosing_explicit_barrier(const struct session *session,
                                               const struct report_frame *call, struct map *known)
{
    return call && ask(session, call, IS_BARRIER_DIRECTIVE, known) ? directive_at(call, call->line)
                                                                   : (struct report_frame){0};
}
