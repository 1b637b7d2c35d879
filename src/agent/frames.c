#include "frames.h"

#include <sys/mman.h>

enum { FRAMES_IN_CHUNK = 640 };

/* Frames for a chain that outgrows those in TLS. */
struct agent_chunk {
    struct agent_chunk *previous;
    struct agent_frame frames[FRAMES_IN_CHUNK];
};

static bool is_body(const struct agent_frame *frame)
{
    return frame->kind <= FRAME_TARGET;
}

/* A call beneath a body is not marked.  It counts again only when that body returns to it, which
   shows that it was not left. */
void agent_doubt_frames(void)
{
    struct agent_frame *frame = agent_self.record.top;
    for (; frame && !is_body(frame); frame = frame->outer)
        frame->is_doubtful = 1;
    /* The bodies beneath a marked one were marked with it. */
    for (; frame && !(is_body(frame) && frame->is_doubtful); frame = frame->outer)
        if (is_body(frame))
            frame->is_doubtful = 1;
}

/* The frame after the last that has been used; NULL without memory. */
static struct agent_frame *unused_frame(struct agent_frame *last)
{
    struct agent_chunk *chunk = agent_self.chunks;
    struct agent_frame *end =
        chunk ? chunk->frames + FRAMES_IN_CHUNK : agent_self.frames + FRAMES_IN_TLS;
    if (last + 1 != end)
        return last + 1;
    chunk = agent_try_map(sizeof *chunk);
    if (!chunk)
        return NULL;
    chunk->previous = agent_self.chunks;
    agent_self.chunks = chunk;
    return chunk->frames;
}

static bool is_left(const struct agent_frame *frame, const void *cfa)
{
    return frame && frame->cfa && (uintptr_t)frame->cfa <= (uintptr_t)cfa;
}

/* A call that was left is dropped.  A body stays, since libgomp still takes it to be running. */
struct agent_frame *agent_find_room(const void *cfa)
{
    struct agent_thread *record = &agent_self.record;
    if (is_left(record->top, cfa))
        agent_doubt_frames();
    while (is_left(record->top, cfa) && !is_body(record->top))
        record->top = record->top->outer;
    PUBLISH();

    struct agent_frame *top = record->top;
    if (!top)
        return agent_self.frames;
    if (top->inner)
        return top->inner;
    struct agent_frame *frame = unused_frame(top);
    if (!frame) {
        /* The program goes on, and libompd does without this thread's chain. */
        record->is_chain_lost = 1;
        return agent_self.frames;
    }
    frame->outer = top;
    top->inner = frame;
    return frame;
}

/* Those above it were left.  It may have been dropped itself, while its stack was switched out. */
void agent_pop_within(const struct agent_frame *frame)
{
    const struct agent_frame *found = agent_self.record.top;
    while (found && found != frame)
        found = found->outer;
    if (found)
        agent_self.record.top = found->outer;
}

void agent_release_frames(void)
{
    agent_self.record.top = NULL;
    PUBLISH();
    agent_self.frames[FRAMES_IN_TLS - 1].inner = NULL;
    while (agent_self.chunks) {
        struct agent_chunk *chunk = agent_self.chunks;
        agent_self.chunks = chunk->previous;
        munmap(chunk, sizeof *chunk);
    }
}
