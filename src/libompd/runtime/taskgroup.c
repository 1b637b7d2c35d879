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

/* Every thread that runs one of a group's tasks asks about the same queue. */
struct group_members {
    struct gompd_memo memo;
    struct gompd_map tasks;
};

static ompd_rc_t add_member(ompd_addr_t task, void *data)
{
    return gompd_map_put(data, task, 0);
}

static ompd_rc_t build_members(struct gompd_space *space, const void *input, void *memo)
{
    ompd_addr_t group = *(const ompd_addr_t *)input;
    return gompd_queue_walk(space, GOMPD_QUEUE_TASKGROUP,
                            gompd_at(space->target, F_TASKGROUP_TASKGROUP_QUEUE, group), add_member,
                            &((struct group_members *)memo)->tasks);
}

static void clear_members(struct gompd_memo *memo)
{
    gompd_map_clear(&((struct group_members *)memo)->tasks);
}

ompd_rc_t gompd_task_began_group(struct gompd_space *space, const struct gompd_task *task,
                                 ompd_addr_t group, bool *began)
{
    if (task->kind == gompd_task_deferred) {
        static const struct gompd_memo_type type = {
            GOMPD_MEMO_TASKGROUP, sizeof(struct group_members), build_members, clear_members};
        const struct group_members *members;
        TRY(gompd_memo(space, &type, group, &group, &members));
        *began = !gompd_map_get(&members->tasks, task->address, NULL);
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
