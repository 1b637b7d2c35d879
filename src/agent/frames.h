/* A thread's chain of frames: one for each body that it runs and each call that it is in.

   A program can leave a construct without returning from it: by longjmp, an exception or a switch
   of stacks.  So frames are not on the stack, nothing that the program does depends on what one
   holds, and those that may have been left are marked for libompd. */
#ifndef GOMPD_AGENT_FRAMES_H
#define GOMPD_AGENT_FRAMES_H

#include "agent.h"

#pragma GCC visibility push(hidden)

/* The rare cases of the functions below. */
struct agent_frame *agent_find_room(const void *cfa);
void agent_pop_within(const struct agent_frame *frame);

/* Marks the frames that a jump from here may leave.  A signal handler may call it. */
void agent_doubt_frames(void);
/* Empties the chain of a thread that ends. */
void agent_release_frames(void);

/* Has the unwinder call agent_personality when an exception, pthread_exit or a cancellation passes
   through this function.  -fexceptions would do as much, but needs libgcc_s. */
#if defined __GCC_HAVE_DWARF2_CFI_ASM && !defined __arm__
#define NOTICE_UNWINDING() __asm__ volatile(".cfi_personality 0x1b, agent_personality")
#else
#define NOTICE_UNWINDING() (void)0
#endif

/* Where the frame of the function with this CFA goes.  Stacks grow down, so a frame on top that is
   no higher up has been left. */
static inline struct agent_frame *agent_next_frame(const void *cfa)
{
    struct agent_frame *top = agent_self.record.top;
    if (!top)
        return agent_self.frames;
    if (UNLIKELY(!top->inner || (uintptr_t)top->cfa <= (uintptr_t)cfa))
        return agent_find_room(cfa);
    return top->inner;
}

/* Completes what agent_next_frame gave, and puts it on top. */
static inline __attribute__((always_inline)) void
agent_publish(struct agent_frame *frame, enum agent_frame_kind kind, struct agent_runtime *runtime,
              const void *object, const void *site, const void *cfa)
{
    NOTICE_UNWINDING();
    frame->runtime = runtime;
    frame->object = object;
    frame->site = site;
    frame->cfa = cfa;
    frame->kind = kind;
    frame->is_doubtful = 0;
    PUBLISH();
    agent_self.record.top = frame;
    PUBLISH();
}

static inline __attribute__((always_inline)) struct agent_frame *
agent_push(enum agent_frame_kind kind, struct agent_runtime *runtime, const void *object,
           const void *site, const void *cfa)
{
    struct agent_frame *frame = agent_next_frame(cfa);
    agent_publish(frame, kind, runtime, object, site, cfa);
    return frame;
}

static inline void agent_pop(const struct agent_frame *frame)
{
    PUBLISH();
    if (UNLIKELY(agent_self.record.top != frame))
        agent_pop_within(frame);
    else
        agent_self.record.top = frame->outer;
    PUBLISH();
}

#pragma GCC visibility pop

#endif
