/* SPDX-License-Identifier: MIT */
#include "openmp.h"

#include <pthread.h>
#include <stddef.h>

#include "agent/records.h"

extern struct agent_descriptor gompd_agent __attribute__((weak, visibility("default")));

/* The user may have preloaded the agent of another release. */
static bool has_agent(void)
{
    return &gompd_agent && gompd_agent.magic == AGENT_MAGIC && gompd_agent.version == AGENT_VERSION;
}

/* The libgomp that holds `address`, or any if that is NULL. */
static bool has_runtime(const void *address)
{
    if (!has_agent())
        return false;
    for (const struct agent_runtime_record *runtime = (void *)gompd_agent.runtimes; runtime;
         runtime = (void *)runtime->next)
        if (runtime->kind == AGENT_RUNTIME_LIBGOMP
            && (!address
                || ((uintptr_t)address >= runtime->start && (uintptr_t)address < runtime->end)))
            return true;
    return false;
}

bool openmp_is_loaded(void)
{
    return has_runtime(NULL);
}

bool openmp_is_runtime_code(const void *address)
{
    return address && has_runtime(address);
}

bool openmp_is_in_construct(void)
{
    if (!has_agent() || gompd_agent.mode == AGENT_NOT_STARTED)
        return false;
    const struct agent_thread *thread =
        (const void *)((uintptr_t)pthread_self() + gompd_agent.thread_offset);
    for (const struct agent_frame *frame = thread->top; frame; frame = frame->outer)
        if (!frame->is_doubtful
            && (frame->kind == FRAME_IMPLICIT || frame->kind == FRAME_TASK
                || frame->kind == FRAME_TEAMS || frame->kind == FRAME_REGION
                || frame->kind == FRAME_REGION_JOIN))
            return true;
    return false;
}
