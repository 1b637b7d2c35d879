/* The tasks that lie on one thread, from its current one down through every region it is in.

   libgomp's memory names the current task and each parent.  Which task a deferred one interrupted
   is kept only on the stack, so that takes frames or the agent. */
#ifndef GOMPD_RUNTIME_TASK_STACK_H
#define GOMPD_RUNTIME_TASK_STACK_H

#include "records.h"
#include "stack.h"

/* One task of a thread's task stack. */
struct gompd_stacked_task {
    struct gompd_task task;
    gompd_lwp_t lwp;
    uint64_t number; /* the thread's, in the task's region */
    bool is_current;
    bool lies_on_next; /* otherwise unknown tasks may lie between */

    const struct gompd_agent_body *record; /* or NULL */

    /* The frames were matched, so a NULL in the next three means that there is none. */
    bool on_stack;
    const struct gompd_body *body;           /* while its function is running */
    const struct gompd_runtime_call *inward; /* its call into the runtime */
    const struct gompd_runtime_call
        *start; /* of a primary's implicit task: what began the region */
};

struct gompd_task_stack {
    struct gompd_memo memo;
    struct gompd_stacked_task *items; /* never empty */
    size_t count;
    size_t capacity;
    struct gompd_map index; /* by task id */
};

/* Whether anything tells of running bodies, which libgomp's memory does not. */
static inline bool gompd_sees_bodies(const struct gompd_space *space)
{
    return space->agent || gompd_tool.extension.get_frame;
}

/* Unavailable for a thread that is not active. */
ompd_rc_t gompd_task_stack_of(struct gompd_space *space, const struct gompd_thread *thread,
                              const struct gompd_task_stack **task_stack);

/* NULL if the task is not among them. */
const struct gompd_stacked_task *gompd_task_stack_find(const struct gompd_task_stack *task_stack,
                                                       const struct gompd_task *task);

/* The index of the first task whose region is at `level` or further out; else the count. */
size_t gompd_task_stack_seek(const struct gompd_task_stack *task_stack, uint64_t level);

/* 0 where it is not proven. */
ompd_rc_t gompd_stacked_task_function(struct gompd_space *space,
                                      const struct gompd_stacked_task *stacked,
                                      ompd_addr_t *function);
ompd_rc_t gompd_stacked_task_frames(const struct gompd_stacked_task *stacked,
                                    ompd_frame_info_t *exit_frame, ompd_frame_info_t *enter_frame);

#endif
