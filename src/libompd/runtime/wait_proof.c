/* The waits that libgomp's memory proves by itself. */
#include "wait.h"

#include "member.h"
#include "taskgroup.h"

/* Looking at every member for every thread would be quadratic. */
enum { MAX_TEAM_TO_SURVEY = 64 };

ompd_rc_t gompd_tell_taskwait(struct gompd_waiter *waiter, ompd_addr_t taskwait)
{
    uint64_t dependences;
    TRY(gompd_getValue(waiter->space->target, F_TASKWAIT_N_DEPEND, taskwait, &dependences));
    waiter->info.kind = dependences ? gompd_wait_dependences : gompd_wait_taskwait;
    waiter->info.address = gompd_at(waiter->space->target, F_TASKWAIT_TASKWAIT_SEM, taskwait);
    return ompd_rc_ok;
}

static ompd_rc_t prove_task_wait(struct gompd_waiter *waiter, const struct gompd_task *task,
                                 ompd_addr_t record)
{
    struct gompd_space *space = waiter->space;
    ompd_addr_t taskwait;
    ompd_addr_t group;
    TRY(READ(space, {F_TASK_TASKWAIT, record, &taskwait}, {F_TASK_TASKGROUP, record, &group}));
    if (taskwait)
        return gompd_tell_taskwait(waiter, taskwait);
    uint64_t is_awaited = 0;
    if (group)
        TRY(gompd_getValue(space->target, F_TASKGROUP_IN_TASKGROUP_WAIT, group, &is_awaited));
    bool began = false;
    if (is_awaited)
        TRY(gompd_task_began_group(space, task, group, &began));
    if (began) {
        waiter->info.kind = gompd_wait_taskgroup;
        waiter->info.address = gompd_at(space->target, F_TASKGROUP_TASKGROUP_SEM, group);
    }
    return ompd_rc_ok;
}

/* Whether a member is gone, or its implicit task is in a taskwait or has started a region. */
static ompd_rc_t is_elsewhere(struct gompd_waiter *waiter, const struct gompd_team *team,
                              uint64_t number, bool *elsewhere)
{
    struct gompd_space *space = waiter->space;
    struct gompd_member member;
    TRY(gompd_member_read(space, &waiter->region, team, number, &member));
    *elsewhere = gompd_member_is_gone(member.presence);
    if (member.presence != gompd_member_present || member.is_hidden)
        return ompd_rc_ok;
    ompd_addr_t implicit = gompd_team_implicit_task(space, team->address, number);
    ompd_addr_t taskwait;
    TRY(gompd_getValue(space->target, F_TASK_TASKWAIT, implicit, &taskwait));
    ompd_addr_t starter = 0;
    struct gompd_position at = member.thread.at;
    if (at.level > waiter->region.level) {
        TRY(gompd_position_unwind(space, &at, waiter->region.level + 1));
        TRY(gompd_getValue(space->target, F_TASK_PARENT,
                           gompd_team_implicit_task(space, at.team, 0), &starter));
    }
    *elsewhere = taskwait || starter == implicit;
    return ompd_rc_ok;
}

/* The counters name nobody, but settle it if everyone who is missing is provably elsewhere. */
static ompd_rc_t prove_barrier(struct gompd_waiter *waiter)
{
    struct gompd_team team;
    TRY(gompd_region_team(waiter->space, &waiter->region, &team));
    bool all_arrived = team.generation & GOMPD_BARRIER_AWAITS_TASKS;
    uint64_t accounted = team.arrived_inner + team.arrived_end;
    if ((team.generation & GOMPD_BARRIER_CANCELLED) || (!all_arrived && !accounted))
        return ompd_rc_ok;
    for (uint64_t number = 0; !all_arrived && team.size <= MAX_TEAM_TO_SURVEY && number < team.size
                              && accounted < team.size;
         number++) {
        bool elsewhere = false;
        if (number != waiter->thread->at.number)
            TRY(is_elsewhere(waiter, &team, number, &elsewhere));
        accounted += elsewhere;
    }
    if (!all_arrived && accounted != team.size)
        return ompd_rc_ok;

    gompd_wait_info_t *info = &waiter->info;
    info->kind = gompd_wait_barrier;
    info->address = gompd_team_barrier_word(waiter->space, team.address);
    if (!all_arrived && !team.arrived_inner)
        info->barrier = gompd_barrier_region_end;
    else if (!all_arrived && !team.arrived_end)
        info->barrier = gompd_barrier_inner;
    return ompd_rc_ok;
}

static ompd_rc_t prove(struct gompd_waiter *waiter)
{
    if (waiter->standing != GOMPD_ACTIVE) {
        if (waiter->standing == GOMPD_IDLE)
            waiter->info.kind = gompd_wait_dock;
        return ompd_rc_ok;
    }
    struct gompd_task task;
    TRY(gompd_task_current(waiter->space, waiter->thread, &task));
    if (waiter->thread->task)
        TRY(prove_task_wait(waiter, &task, waiter->thread->task));
    if (waiter->info.kind == gompd_wait_none && task.kind == gompd_task_implicit)
        return prove_barrier(waiter);
    return ompd_rc_ok;
}

ompd_rc_t gompd_prove_wait(struct gompd_waiter *waiter)
{
    ompd_rc_t rc = prove(waiter);
    return rc == ompd_rc_unavailable ? ompd_rc_ok : rc;
}
