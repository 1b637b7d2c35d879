/* Who holds what a thread waits for. */
#include "wait.h"

#include "member.h"
#include "task_stack.h"
#include "work_share.h"

/* The thread that each started task lies on. */
struct task_threads {
    struct gompd_memo memo;
    struct gompd_map lwps; /* by the task's record */
};

static ompd_rc_t add_thread_tasks(struct gompd_space *space, const struct gompd_thread *thread,
                                  void *data, bool *stop)
{
    (void)stop;
    struct task_threads *threads = data;
    const struct gompd_task_stack *task_stack;
    TRY(gompd_task_stack_of(space, thread, &task_stack));
    for (size_t i = 0; i < task_stack->count; i++) {
        ompd_addr_t record;
        TRY(gompd_task_record(space, &task_stack->items[i].task, &record));
        if (record)
            TRY(gompd_map_put(&threads->lwps, record, thread->native.lwp));
    }
    return ompd_rc_ok;
}

static ompd_rc_t build_task_threads(struct gompd_space *space, const void *input, void *memo)
{
    (void)input;
    ATTEMPT(gompd_thread_walk(space, add_thread_tasks, memo));
    return ompd_rc_ok;
}

static void clear_task_threads(struct gompd_memo *memo)
{
    gompd_map_clear(&((struct task_threads *)memo)->lwps);
}

/* Unavailable unless the task is an implicit one of the waiter's own team.  That is the usual
   case, and needs no look at any other thread. */
static ompd_rc_t find_teammate(const struct gompd_waiter *waiter, ompd_addr_t record,
                               gompd_lwp_t *lwp)
{
    struct gompd_space *space = waiter->space;
    if (waiter->standing != GOMPD_ACTIVE || !waiter->region.level)
        return ompd_rc_unavailable;
    struct gompd_team team;
    TRY(gompd_region_team(space, &waiter->region, &team));
    uint64_t number = (record - gompd_team_implicit_task(space, team.address, 0))
                      / gompd_sizeof(space->target, F_TASK);
    if (number >= team.size || record != gompd_team_implicit_task(space, team.address, number))
        return ompd_rc_unavailable;
    struct gompd_member member;
    TRY(gompd_member_read(space, &waiter->region, &team, number, &member));
    *lwp = member.thread.native.lwp;
    return ompd_rc_ok;
}

/* Leaves `lwp` alone if the task lies on no known thread. */
static ompd_rc_t find_task_thread(const struct gompd_waiter *waiter, ompd_addr_t record,
                                  gompd_lwp_t *lwp)
{
    static const struct gompd_memo_type type = {GOMPD_MEMO_TASK_THREADS,
                                                sizeof(struct task_threads), build_task_threads,
                                                clear_task_threads};
    ompd_rc_t rc = find_teammate(waiter, record, lwp);
    if (rc == ompd_rc_ok || rc == ompd_rc_nomem)
        return rc;
    const struct task_threads *threads;
    TRY(gompd_memo(waiter->space, &type, GOMPD_ONLY_KEY, NULL, &threads));
    gompd_map_get(&threads->lwps, record, lwp);
    return ompd_rc_ok;
}

/* Also tells a nest lock from a plain one where no frame does. */
static ompd_rc_t find_nest_lock_holder(struct gompd_waiter *waiter)
{
    struct gompd_space *space = waiter->space;
    gompd_wait_info_t *info = &waiter->info;
    uint64_t count;
    ompd_addr_t owner; /* the address of the owning task's ICVs */
    TRY(READ(space, {F_NEST_LOCK_COUNT, info->address, &count},
             {F_NEST_LOCK_OWNER, info->address, &owner}));
    if ((int64_t)count <= 0 || !owner)
        return ompd_rc_ok;
    TRY(find_task_thread(waiter, owner - gompd_at(space->target, F_TASK_ICV, 0), &info->holder));
    if (info->holder)
        info->kind = gompd_wait_nest_lock;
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
