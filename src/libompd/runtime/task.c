#include "task.h"

struct gompd_task gompd_implicit_task(const struct gompd_space *space,
                                      const struct gompd_region *region, uint64_t number)
{
    if (region->level == 0)
        return (struct gompd_task){.region = *region, .kind = gompd_task_initial};
    return (struct gompd_task){
        .region = *region,
        .kind = gompd_task_implicit,
        .address = gompd_team_implicit_task(space, region->team, number),
    };
}

uint64_t gompd_task_number(const struct gompd_space *space, const struct gompd_task *task)
{
    if (task->kind == gompd_task_initial)
        return 0;
    return (task->address - gompd_team_implicit_task(space, task->region.team, 0))
           / gompd_sizeof(space->target, F_TASK);
}

static ompd_rc_t implicit_at(struct gompd_space *space, const struct gompd_region *region,
                             ompd_addr_t address, struct gompd_task *task)
{
    uint64_t number = 0;
    if (region->level) {
        struct gompd_team team;
        TRY(gompd_region_team(space, region, &team));
        number = (address - gompd_team_implicit_task(space, team.address, 0))
                 / gompd_sizeof(space->target, F_TASK);
        if (number >= team.size || address != gompd_team_implicit_task(space, team.address, number))
            return ompd_rc_error;
    }
    *task = gompd_implicit_task(space, region, number);
    return ompd_rc_ok;
}

ompd_rc_t gompd_task_at(struct gompd_space *space, const struct gompd_region *region,
                        ompd_addr_t address, struct gompd_task *task)
{
    if (!address)
        return implicit_at(space, region, address, task);
    uint64_t kind;
    uint64_t is_final; /* the last member, read now for whoever asks next */
    struct gompd_task read = {.region = *region, .address = address};
    TRY(READ(space, {F_TASK_PARENT, address, &read.parent}, {F_TASK_FN, address, &read.fn},
             {F_TASK_KIND, address, &kind}, {F_TASK_FINAL_TASK, address, &is_final}));
    if (kind == GOMPD_RAW_IMPLICIT)
        return implicit_at(space, region, address, task);
    if (kind > GOMPD_RAW_DETACHED)
        return ompd_rc_error;
    read.kind = kind == GOMPD_RAW_UNDEFERRED ? gompd_task_undeferred : gompd_task_deferred;
    if (read.kind == gompd_task_undeferred)
        read.fn = 0; /* never set */
    *task = read;
    return ompd_rc_ok;
}

ompd_rc_t gompd_task_check_begun(struct gompd_space *space, const struct gompd_task *task)
{
    if (task->kind != gompd_task_implicit || gompd_task_number(space, task))
        return ompd_rc_ok;
    /* The kind is stored last.  Reading from the parent on serves whoever asks next. */
    ompd_addr_t parent;
    uint64_t kind;
    TRY(READ(space, {F_TASK_PARENT, task->address, &parent}, {F_TASK_KIND, task->address, &kind}));
    return kind == GOMPD_RAW_IMPLICIT ? ompd_rc_ok : ompd_rc_unavailable;
}

ompd_rc_t gompd_task_current(struct gompd_space *space, const struct gompd_thread *thread,
                             struct gompd_task *task)
{
    struct gompd_region region;
    TRY(gompd_thread_region(space, thread, &region));
    struct gompd_task implicit = gompd_implicit_task(space, &region, thread->at.number);
    if (thread->task == implicit.address) {
        TRY(gompd_task_check_begun(space, &implicit));
        *task = implicit;
        return ompd_rc_ok;
    }
    /* The task and the team change one after the other as a region starts and ends. */
    struct gompd_task found;
    ompd_rc_t rc = gompd_task_at(space, &region, thread->task, &found);
    if (rc == ompd_rc_error || (rc == ompd_rc_ok && found.kind == gompd_task_implicit))
        return ompd_rc_unavailable;
    TRY(rc);
    found.implicit = implicit.address;
    *task = found;
    return ompd_rc_ok;
}

ompd_rc_t gompd_task_check(struct gompd_space *space, const struct gompd_task *task)
{
    TRY(gompd_region_check(space, &task->region));
    if (!gompd_task_is_explicit(task))
        return ompd_rc_ok;
    /* free() overwrites the parent pointer, which libgomp itself only ever clears. */
    struct gompd_task now;
    ompd_rc_t rc = gompd_task_at(space, &task->region, task->address, &now);
    if (rc == ompd_rc_error)
        return ompd_rc_stale_handle;
    TRY(rc);
    bool same =
        now.kind == task->kind && now.fn == task->fn && (!now.parent || now.parent == task->parent);
    return same ? ompd_rc_ok : ompd_rc_stale_handle;
}

static ompd_rc_t initial_record(struct gompd_space *space, const struct gompd_region *region,
                                ompd_addr_t *record)
{
    struct gompd_thread initial;
    TRY(gompd_thread_read_state(space, region->primary, &initial));
    /* A target region on the host hides the initial task of the threads outside it. */
    if (region->pool && initial.pool != region->pool)
        return ompd_rc_unavailable;
    ompd_addr_t address = initial.task;
    if (initial.at.level) {
        TRY(gompd_position_unwind(space, &initial.at, 1));
        TRY(gompd_getValue(space->target, F_TASK_PARENT,
                           gompd_team_implicit_task(space, initial.at.team, 0), &address));
        if (address)
            TRY(gompd_position_unwind(space, &initial.at, 0));
    }
    if (address && initial.at.team) {
        *record = gompd_team_implicit_task(space, initial.at.team, 0);
        return ompd_rc_ok;
    }
    /* With no team, tasks are undeferred: each lies on its parent. */
    for (size_t depth = 0; address; depth++) {
        uint64_t kind;
        ompd_addr_t parent;
        TRY(READ(space, {F_TASK_PARENT, address, &parent}, {F_TASK_KIND, address, &kind}));
        if (kind == GOMPD_RAW_IMPLICIT)
            break;
        if (kind != GOMPD_RAW_UNDEFERRED || depth == GOMPD_MAX_TASK_DEPTH)
            return ompd_rc_error;
        address = parent;
    }
    *record = address;
    return ompd_rc_ok;
}

ompd_rc_t gompd_task_record(struct gompd_space *space, const struct gompd_task *task,
                            ompd_addr_t *record)
{
    if (task->kind == gompd_task_initial)
        return initial_record(space, &task->region, record);
    *record = task->address;
    return ompd_rc_ok;
}

ompd_rc_t gompd_task_icvs(struct gompd_space *space, const struct gompd_task *task,
                          ompd_addr_t *icvs)
{
    ompd_addr_t record;
    TRY(gompd_task_record(space, task, &record));
    if (!record)
        return gompd_global_address(space->target, G_ICV, icvs);
    return gompd_getAddress(space->target, F_TASK_ICV, record, icvs);
}

ompd_rc_t gompd_task_parent(struct gompd_space *space, const struct gompd_task *task,
                            struct gompd_task *parent)
{
    if (task->kind == gompd_task_initial)
        return ompd_rc_unavailable;
    struct gompd_region region = task->region;
    if (task->kind == gompd_task_implicit)
        TRY(gompd_region_enclosing(space, &task->region, &region, NULL));
    ompd_addr_t address;
    TRY(gompd_getValue(space->target, F_TASK_PARENT, task->address, &address));
    if (!address && task->kind == gompd_task_deferred)
        return ompd_rc_unavailable;
    if (address == task->address)
        return ompd_rc_error;
    /* An undeferred task's parent has not ended, so its place in the team says what it is. */
    if (task->kind == gompd_task_undeferred && task->implicit == address && address) {
        *parent =
            (struct gompd_task){.region = region, .kind = gompd_task_implicit, .address = address};
        return ompd_rc_ok;
    }
    return gompd_task_at(space, &region, address, parent);
}
