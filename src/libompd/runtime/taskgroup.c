#include "taskgroup.h"

#include "queue.h"

static ompd_rc_t innermost_group(struct gompd_space *space, const struct gompd_task *task,
                                 ompd_addr_t *group)
{
    ompd_addr_t record;
    TRY(gompd_task_record(space, task, &record));
    *group = 0;
    return record ? gompd_getValue(space->target, F_TASK_TASKGROUP, record, group) : ompd_rc_ok;
}

struct member_search {
    ompd_addr_t task;
    bool found;
};

static ompd_rc_t match_member(ompd_addr_t task, void *data)
{
    struct member_search *search = data;
    search->found |= task == search->task;
    return ompd_rc_ok;
}

ompd_rc_t gompd_task_began_group(struct gompd_space *space, const struct gompd_task *task,
                                 ompd_addr_t group, bool *began)
{
    if (task->kind == gompd_task_deferred) {
        struct member_search search = {.task = task->address};
        TRY(gompd_queue_walk(space, GOMPD_QUEUE_TASKGROUP,
                             gompd_at(space->target, F_TASKGROUP_TASKGROUP_QUEUE, group),
                             match_member, &search));
        *began = !search.found;
        return ompd_rc_ok;
    }
    /* An undeferred task is in no queue, but its parent stands still beneath it. */
    ompd_addr_t inherited = 0;
    if (task->kind == gompd_task_undeferred) {
        struct gompd_task parent;
        TRY(gompd_task_parent(space, task, &parent));
        TRY(innermost_group(space, &parent, &inherited));
    }
    *began = inherited != group;
    return ompd_rc_ok;
}

ompd_rc_t gompd_taskgroup_waiter(struct gompd_space *space, const struct gompd_task *task,
                                 struct gompd_task *waiter)
{
    /* The end of a taskgroup runs that group's tasks, or else the waiter's children. */
    ompd_addr_t group;
    TRY(innermost_group(space, task, &group));
    struct gompd_task ancestor;
    TRY(gompd_task_parent(space, task, &ancestor));
    ompd_addr_t own = 0;
    if (group)
        TRY(innermost_group(space, &ancestor, &own));
    for (size_t depth = 0; depth < GOMPD_MAX_TASK_DEPTH && own == group; depth++) {
        bool began = true;
        if (group)
            TRY(gompd_task_began_group(space, &ancestor, group, &began));
        if (began) {
            *waiter = ancestor;
            return ompd_rc_ok;
        }
        struct gompd_task child = ancestor;
        TRY(gompd_task_parent(space, &child, &ancestor));
        TRY(innermost_group(space, &ancestor, &own));
    }
    return ompd_rc_unavailable;
}
