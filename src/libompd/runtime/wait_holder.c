/* Who holds what a thread waits for. */
#include "wait.h"

#include "member.h"
#include "task_stack.h"
#include "work_share.h"

struct nest_lock {
    struct gompd_memo memo;
    ompd_addr_t task; /* its owner's record */
    gompd_lwp_t holder;
};

static ompd_rc_t match_owner(struct gompd_space *space, const struct gompd_thread *thread,
                             void *data, bool *stop)
{
    struct nest_lock *lock = data;
    const struct gompd_task_stack *task_stack;
    TRY(gompd_task_stack_of(space, thread, &task_stack));
    for (size_t i = 0; i < task_stack->count && !*stop; i++) {
        ompd_addr_t record;
        TRY(gompd_task_record(space, &task_stack->items[i].task, &record));
        *stop = record == lock->task;
    }
    if (*stop)
        lock->holder = thread->native.lwp;
    return ompd_rc_ok;
}

/* A nest lock names its owner by the address of that task's ICVs. */
static ompd_rc_t build_nest_lock(struct gompd_space *space, const void *input, void *memo)
{
    ompd_addr_t address = *(const ompd_addr_t *)input;
    struct nest_lock *lock = memo;
    uint64_t count;
    ompd_addr_t owner;
    TRY(READ(space, {F_NEST_LOCK_COUNT, address, &count}, {F_NEST_LOCK_OWNER, address, &owner}));
    if ((int64_t)count <= 0 || !owner)
        return ompd_rc_ok;
    lock->task = owner - gompd_at(space->target, F_TASK_ICV, 0);
    ATTEMPT(gompd_thread_walk(space, match_owner, lock));
    return ompd_rc_ok;
}

/* Also tells a nest lock from a plain one where no frame does. */
static ompd_rc_t find_nest_lock_holder(struct gompd_waiter *waiter)
{
    static const struct gompd_memo_type type = {GOMPD_MEMO_NEST_LOCK, sizeof(struct nest_lock),
                                                build_nest_lock, NULL};
    gompd_wait_info_t *info = &waiter->info;
    const struct nest_lock *lock;
    TRY(gompd_memo(waiter->space, &type, info->address, &info->address, &lock));
    if (lock->holder) {
        info->kind = gompd_wait_nest_lock;
        info->holder = lock->holder;
    }
    return ompd_rc_ok;
}

static ompd_rc_t find_turn_holder(struct gompd_waiter *waiter)
{
    struct gompd_space *space = waiter->space;
    if (waiter->standing != GOMPD_ACTIVE)
        return ompd_rc_ok;
    struct gompd_team team;
    TRY(gompd_region_team(space, &waiter->region, &team));
    struct gompd_work_share work_share;
    TRY(gompd_work_share_read(space, &waiter->thread->at, &work_share));
    uint64_t number;
    if (waiter->info.kind == gompd_wait_ordered) {
        TRY(gompd_work_share_turn(space, &work_share, team.size, &number));
        /* Its own turn has come, and it has not woken yet. */
        if (number == waiter->thread->at.number)
            return ompd_rc_ok;
    } else {
        struct gompd_doacross doacross;
        TRY(gompd_work_share_doacross(space, &work_share, team.size, &doacross));
        number = (waiter->info.address - doacross.array) / doacross.stride;
        if (work_share.schedule != gompd_schedule_static || number >= team.size)
            return ompd_rc_ok;
    }
    struct gompd_member member;
    TRY(gompd_member_read(space, &waiter->region, &team, number, &member));
    waiter->info.holder = member.thread.native.lwp;
    return ompd_rc_ok;
}

static ompd_rc_t find_recorded_holder(struct gompd_waiter *waiter)
{
    gompd_wait_info_t *info = &waiter->info;
    if (!waiter->space->agent)
        return ompd_rc_ok;
    gompd_lock_info_t lock = {.size = sizeof lock};
    TRY(gompd_agent_find_holder(waiter->space->agent, info->address, &lock));
    if (info->holder && info->holder != lock.holder)
        return ompd_rc_ok;
    info->holder = lock.holder;
    info->held_from = lock.held_from;
    return ompd_rc_ok;
}

ompd_rc_t gompd_find_holder(struct gompd_waiter *waiter)
{
    switch (waiter->info.kind) {
    case gompd_wait_ordered:
    case gompd_wait_doacross:
        return find_turn_holder(waiter);
    case gompd_wait_lock:
    case gompd_wait_nest_lock:
        /* The agent knows the kind, and a plain lock may end its mapping. */
        if (waiter->info.kind == gompd_wait_nest_lock || !waiter->space->agent)
            ATTEMPT(find_nest_lock_holder(waiter));
        return find_recorded_holder(waiter);
    case gompd_wait_critical:
    case gompd_wait_atomic:
        return find_recorded_holder(waiter);
    default:
        return ompd_rc_ok;
    }
}
