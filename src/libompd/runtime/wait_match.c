/* Tells what a thread waits for by finding the awaited word among libgomp's structures. */
#include "wait.h"

#include "pool.h"
#include "task_stack.h"
#include "work_share.h"

#define CRITICAL_PREFIX ".gomp_critical_user_"

/* A held mutex, without and with sleepers. */
#define MUTEX_HELD UINT32_C(1)
#define MUTEX_CONTENDED UINT32_MAX

/* Each matcher sets the kind if the word is one of its own. */
typedef ompd_rc_t matcher(struct gompd_waiter *waiter, const struct gompd_activity *activity);

/* The owner waits on the dock for workers that are on their way, unless they are gone, or at
   the barrier of a region that the owner is leaving by pthread_exit. */
static ompd_rc_t is_dock_stuck(struct gompd_waiter *waiter, bool *stuck)
{
    struct gompd_space *space = waiter->space;
    *stuck = false;
    if (waiter->standing != GOMPD_ACTIVE)
        return ompd_rc_ok;
    if (waiter->region.level) {
        struct gompd_team team;
        TRY(gompd_region_team(space, &waiter->region, &team));
        *stuck = team.arrived_end || team.arrived_inner;
    }
    gompd_pool_info_t pool;
    TRY(gompd_describe_pool(space, waiter->region.pool, &pool));
    *stuck |= pool.exited || pool.lost_in_fork;
    return ompd_rc_ok;
}

static ompd_rc_t match_dock(struct gompd_waiter *waiter, const struct gompd_activity *activity)
{
    const struct gompd_thread *thread = waiter->thread;
    if (!thread->pool
        || activity->wait.address != gompd_pool_dock_word(waiter->space, thread->pool))
        return ompd_rc_ok;
    if (thread->at.number) {
        waiter->info.kind = gompd_wait_dock;
        return ompd_rc_ok;
    }
    waiter->info.kind = gompd_wait_team_change;
    bool stuck = false;
    ATTEMPT(is_dock_stuck(waiter, &stuck));
    waiter->info.blocked &= stuck;
    return ompd_rc_ok;
}

/* Whether the frames show the thread in its region's body. */
static ompd_rc_t is_in_body(struct gompd_waiter *waiter, enum gompd_truth *in_body)
{
    const struct gompd_task_stack *task_stack = NULL;
    if (gompd_tool.extension.get_frame)
        ATTEMPT(gompd_task_stack_of(waiter->space, waiter->thread, &task_stack));
    *in_body = GOMPD_NOT_KNOWN;
    if (task_stack && task_stack->items[0].on_stack)
        *in_body = task_stack->items[0].body || task_stack->items[0].task.kind == gompd_task_initial
                       ? GOMPD_YES
                       : GOMPD_NO;
    return ompd_rc_ok;
}

static ompd_rc_t entry_of_wait(struct gompd_waiter *waiter, enum gompd_entry *entry)
{
    const struct gompd_stack *stack = NULL;
    ATTEMPT(gompd_stack_of(waiter->space, waiter->thread->native.lwp, &stack));
    *entry = GOMPD_ENTRY_UNKNOWN;
    bool indirect;
    return stack && stack->in_runtime
               ? gompd_runtime_call_entry(waiter->space, &stack->runtime_call, entry, &indirect)
               : ompd_rc_ok;
}

static ompd_rc_t tell_barrier(struct gompd_waiter *waiter, const struct gompd_team *team)
{
    gompd_wait_info_t *info = &waiter->info;
    enum gompd_truth in_body;
    TRY(is_in_body(waiter, &in_body));
    /* The counters speak only for a thread of this generation.  A nested team also starts and
       ends on the inner counter. */
    bool only_inner = info->blocked && team->arrived_inner && !team->arrived_end;
    bool only_end = info->blocked && team->arrived_end && !team->arrived_inner
                    && !(team->generation & GOMPD_BARRIER_CANCELLED);
    if (waiter->region.level > 1 && in_body == GOMPD_NO && (only_inner || !info->blocked)) {
        info->kind = gompd_wait_team_change;
        info->blocked = 0;
    } else if (in_body == GOMPD_YES || (only_inner && waiter->region.level <= 1)) {
        info->barrier = gompd_barrier_inner;
    } else if (in_body == GOMPD_NO || only_end) {
        info->barrier = gompd_barrier_region_end;
    }
    if (info->barrier != gompd_barrier_inner)
        return ompd_rc_ok;

    enum gompd_entry entry;
    TRY(entry_of_wait(waiter, &entry));
    if (entry == GOMPD_ENTRY_BARRIER)
        info->barrier = gompd_barrier_call;
    else if (entry == GOMPD_ENTRY_LOOP || entry == GOMPD_ENTRY_SECTIONS
             || entry == GOMPD_ENTRY_SINGLE)
        info->barrier = gompd_barrier_workshare;
    return ompd_rc_ok;
}

static ompd_rc_t match_doacross(struct gompd_waiter *waiter, const struct gompd_team *team,
                                const struct gompd_activity *activity)
{
    struct gompd_work_share work_share;
    TRY(gompd_work_share_read(waiter->space, &waiter->thread->at, &work_share));
    struct gompd_doacross doacross;
    ompd_rc_t rc = gompd_work_share_doacross(waiter->space, &work_share, team->size, &doacross);
    ATTEMPT(rc);
    if (rc == ompd_rc_ok
        && (activity->wait.address - doacross.array) / doacross.stride < doacross.entries)
        waiter->info.kind = gompd_wait_doacross;
    else if (activity->wait.address - work_share.address
             < gompd_sizeof(waiter->space->target, F_WORK_SHARE))
        waiter->info.kind = gompd_wait_internal;
    return ompd_rc_ok;
}

static ompd_rc_t match_team(struct gompd_waiter *waiter, const struct gompd_activity *activity)
{
    struct gompd_space *space = waiter->space;
    const struct gompd_position *at = &waiter->thread->at;
    gompd_wait_info_t *info = &waiter->info;
    if (waiter->standing != GOMPD_ACTIVE || !at->team)
        return ompd_rc_ok;
    struct gompd_team team;
    TRY(gompd_team_read(space, at->team, at->level, &team));

    ompd_addr_t turn = at->number
                           ? gompd_at(space->target, F_THREAD_RELEASE, waiter->thread->native.state)
                           : gompd_at(space->target, F_TEAM_MASTER_RELEASE, at->team);
    if (info->address == gompd_team_barrier_word(space, at->team)) {
        info->kind = gompd_wait_barrier;
        /* The last to arrive sets this flag without waking the others. */
        info->blocked |=
            activity->readable && !activity->wait.timed
            && activity->value == (activity->wait.expected | GOMPD_BARRIER_AWAITS_TASKS);
        return tell_barrier(waiter, &team);
    }
    if (info->address == turn)
        info->kind = gompd_wait_ordered;
    else if (info->address - at->team < gompd_sizeof(space->target, F_TEAM))
        info->kind = gompd_wait_internal;
    else
        return match_doacross(waiter, &team, activity);
    return ompd_rc_ok;
}

static ompd_rc_t match_task(struct gompd_waiter *waiter, const struct gompd_activity *activity)
{
    const struct gompd_target *target = waiter->space->target;
    ompd_addr_t task = waiter->thread->task;
    if (waiter->standing != GOMPD_ACTIVE || !task)
        return ompd_rc_ok;
    ompd_addr_t taskwait;
    ompd_addr_t group;
    ompd_addr_t event = 0;
    TRY(READ(waiter->space, {F_TASK_TASKWAIT, task, &taskwait}, {F_TASK_TASKGROUP, task, &group},
             {F_TASK_COMPLETION_SEM, task, &event}));
    if (taskwait && activity->wait.address == gompd_at(target, F_TASKWAIT_TASKWAIT_SEM, taskwait))
        return gompd_tell_taskwait(waiter, taskwait);
    if (group && activity->wait.address == gompd_at(target, F_TASKGROUP_TASKGROUP_SEM, group))
        waiter->info.kind = gompd_wait_taskgroup;
    else if (event && activity->wait.address == event)
        waiter->info.kind = gompd_wait_event;
    return ompd_rc_ok;
}

static ompd_rc_t match_global(struct gompd_waiter *waiter, const struct gompd_activity *activity)
{
    ompd_addr_t critical = 0;
    ompd_addr_t atomic = 0;
    ATTEMPT(gompd_global_address(waiter->space->target, G_CRITICAL_LOCK, &critical));
    ATTEMPT(gompd_global_address(waiter->space->target, G_ATOMIC_LOCK, &atomic));
    if (critical && activity->wait.address == critical)
        waiter->info.kind = gompd_wait_critical;
    else if (atomic && activity->wait.address == atomic)
        waiter->info.kind = gompd_wait_atomic;
    return ompd_rc_ok;
}

/* What is left of libgomp's waits: a user's mutex, or something that the thread no longer points
   to, such as the nested team that it has just left. */
static ompd_rc_t match_mutex(struct gompd_waiter *waiter, const struct gompd_activity *activity)
{
    gompd_wait_info_t *info = &waiter->info;
    info->kind = gompd_wait_internal;
    uint32_t awaited = activity->wait.spinning ? activity->value : activity->wait.expected;
    if (awaited != MUTEX_HELD && awaited != MUTEX_CONTENDED)
        return ompd_rc_ok;
    enum gompd_entry entry;
    TRY(entry_of_wait(waiter, &entry));
    gompd_symbol_t symbol = {0};
    ATTEMPT(gompd_symbol_at(waiter->space, info->address, &symbol));
    if (entry == GOMPD_ENTRY_CRITICAL || gompd_starts_with(symbol.name, CRITICAL_PREFIX))
        info->kind = gompd_wait_critical;
    else if (entry == GOMPD_ENTRY_ATOMIC)
        info->kind = gompd_wait_atomic;
    else if (entry == GOMPD_ENTRY_NEST_LOCK)
        info->kind = gompd_wait_nest_lock;
    else if (entry == GOMPD_ENTRY_LOCK
             || (entry == GOMPD_ENTRY_UNKNOWN && !gompd_in_module(waiter->space, info->address)))
        info->kind = gompd_wait_lock;
    return ompd_rc_ok;
}

static ompd_rc_t find_call_site(struct gompd_waiter *waiter)
{
    gompd_wait_info_t *info = &waiter->info;
    if (info->kind == gompd_wait_dock || info->barrier == gompd_barrier_region_end
        || (info->kind == gompd_wait_team_change && waiter->thread->at.number))
        return ompd_rc_ok;
    const struct gompd_stack *stack = NULL;
    ATTEMPT(gompd_stack_of(waiter->space, waiter->thread->native.lwp, &stack));
    /* A worker's outermost call into the runtime is the thread's start, not a call of the
       program's. */
    bool is_thread_start = stack && waiter->thread->at.number && stack->count == 0;
    if (stack && stack->in_runtime && !is_thread_start)
        info->call_site = stack->runtime_call.call_site;
    return ompd_rc_ok;
}

ompd_rc_t gompd_match_wait(struct gompd_waiter *waiter, const struct gompd_activity *activity)
{
    static matcher *const MATCHERS[] = {match_dock, match_team, match_task, match_global};
    gompd_wait_info_t found = waiter->info;
    gompd_wait_info_t *info = &waiter->info;
    gompd_activity_describe(activity, waiter->thread->native.lwp, info);
    /* libgomp's futexes are private, and none inherits priority. */
    if (activity->in_runtime == GOMPD_NO || activity->wait.takes_lock
        || (activity->in_runtime == GOMPD_NOT_KNOWN && activity->wait.shared)) {
        info->kind = gompd_wait_foreign;
        return ompd_rc_ok;
    }

    ompd_rc_t rc = ompd_rc_ok;
    for (size_t i = 0; i < COUNT_OF(MATCHERS) && info->kind == gompd_wait_none && rc == ompd_rc_ok;
         i++)
        rc = MATCHERS[i](waiter, activity);
    ATTEMPT(rc);
    /* With a structure unread, the word might be that structure's. */
    if (rc != ompd_rc_ok || (info->kind == gompd_wait_none && activity->in_runtime != GOMPD_YES)) {
        *info = found;
        return ompd_rc_needs_state_tracking;
    }
    if (info->kind == gompd_wait_none)
        TRY(match_mutex(waiter, activity));
    /* Whoever libgomp waits for here is running its own code. */
    if (info->kind == gompd_wait_internal)
        info->blocked = 0;
    return find_call_site(waiter);
}
