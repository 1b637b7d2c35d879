#include "wait.h"

#include "task_stack.h"

static ompt_state_t barrier_state(ompd_word_t barrier)
{
    switch (barrier) {
    case gompd_barrier_region_end:
        return ompt_state_wait_barrier_implicit_parallel;
    case gompd_barrier_workshare:
        return ompt_state_wait_barrier_implicit_workshare;
    default:
        return ompt_state_wait_barrier;
    }
}

static ompt_state_t working_state(const struct gompd_waiter *waiter)
{
    if (!waiter->is_openmp)
        return ompt_state_undefined;
    if (waiter->standing != GOMPD_ACTIVE)
        return waiter->standing == GOMPD_IDLE ? ompt_state_idle : ompt_state_overhead;
    return waiter->region.level ? ompt_state_work_parallel : ompt_state_work_serial;
}

static ompt_state_t state_for(const struct gompd_waiter *waiter, bool in_runtime)
{
    switch (waiter->info.kind) {
    case gompd_wait_barrier:
        return barrier_state(waiter->info.barrier);
    case gompd_wait_dock:
        return ompt_state_idle;
    case gompd_wait_taskwait:
    case gompd_wait_dependences:
    case gompd_wait_event:
        return ompt_state_wait_taskwait;
    case gompd_wait_taskgroup:
        return ompt_state_wait_taskgroup;
    case gompd_wait_ordered:
    case gompd_wait_doacross:
        return ompt_state_wait_ordered;
    case gompd_wait_critical:
        return ompt_state_wait_critical;
    case gompd_wait_atomic:
        return ompt_state_wait_atomic;
    case gompd_wait_lock:
    case gompd_wait_nest_lock:
        return ompt_state_wait_lock;
    default:
        break;
    }
    ompt_state_t state = working_state(waiter);
    return in_runtime && waiter->is_openmp && state != ompt_state_idle ? ompt_state_overhead
                                                                       : state;
}

static ompd_rc_t waiter_start(struct gompd_space *space, const struct gompd_thread *thread,
                              struct gompd_waiter *waiter)
{
    *waiter = (struct gompd_waiter){
        .space = space,
        .thread = thread,
        .standing = GOMPD_UNSETTLED,
        .info = {.size = sizeof waiter->info, .state = GOMPD_UNKNOWN, .futex_op = GOMPD_UNKNOWN},
    };
    ompd_rc_t rc = gompd_thread_check(space, thread);
    waiter->is_openmp = rc == ompd_rc_ok;
    if (!waiter->is_openmp)
        return rc == ompd_rc_unavailable ? ompd_rc_ok : rc;
    return gompd_thread_standing(space, thread, &waiter->standing, &waiter->region);
}

/* Leaves the state unknown if the registers cannot tell. */
static ompd_rc_t ask_registers(struct gompd_waiter *waiter)
{
    struct gompd_activity activity;
    ompd_rc_t rc = gompd_activity_of(waiter->space, waiter->thread->native.lwp, &activity);
    if (rc == ompd_rc_ok && activity.waits)
        rc = gompd_match_wait(waiter, &activity);
    if (rc == ompd_rc_ok)
        waiter->info.state = state_for(waiter, activity.in_runtime == GOMPD_YES
                                                   || waiter->info.kind == gompd_wait_team_change);
    return rc == ompd_rc_needs_state_tracking ? ompd_rc_ok : rc;
}

static bool is_mutex(ompd_word_t kind)
{
    return kind == gompd_wait_critical || kind == gompd_wait_atomic || kind == gompd_wait_lock
           || kind == gompd_wait_nest_lock;
}

/* The agent's record of what the thread does now, or NULL if libgomp has moved on without it. */
static ompd_rc_t current_record(const struct gompd_waiter *waiter,
                                const struct gompd_agent_thread *records,
                                const struct gompd_agent_body **record)
{
    const struct gompd_agent_body *top = &records->bodies[0];
    *record = NULL;
    /* A thread that is in a lock call runs nothing else. */
    if (top->call.active && is_mutex(top->call.wait))
        *record = top;
    if (*record || !waiter->is_openmp || (records->idle && waiter->thread->at.number))
        return ompd_rc_ok;
    struct gompd_task task;
    ompd_rc_t rc = gompd_task_current(waiter->space, waiter->thread, &task);
    const struct gompd_agent_body *found = NULL;
    if (rc == ompd_rc_ok)
        rc = gompd_task_agent_record(waiter->space, records, &task, &found);
    ATTEMPT(rc);
    /* Starting or ending a region, libgomp is a level away from the caller's record. */
    bool in_between = top->call.active && top->call.state == ompt_state_overhead
                      && (rc != ompd_rc_ok || task.kind == gompd_task_implicit);
    if (found == top || (found == top + 1 && top->kind == GOMPD_BODY_TEAMS) || in_between)
        *record = top;
    return ompd_rc_ok;
}

static void take_call(struct gompd_waiter *waiter, const struct gompd_agent_call *call)
{
    gompd_wait_info_t *info = &waiter->info;
    bool agrees = info->kind == gompd_wait_none || info->kind == (ompd_word_t)call->wait
                  || (is_mutex(info->kind) && is_mutex(call->wait));
    if (!agrees)
        return;
    if (call->state == ompt_state_overhead) {
        if (info->kind == gompd_wait_none)
            info->state = ompt_state_overhead;
        return;
    }
    info->kind = call->wait;
    info->state = call->state;
    info->barrier = call->barrier;
    if (!info->address)
        info->address = call->address;
    if (!info->address && call->wait == gompd_wait_barrier && waiter->region.team)
        info->address = gompd_team_barrier_word(waiter->space, waiter->region.team);
    if (!info->call_site)
        info->call_site = call->site;
}

/* A worker of a recorded region that has no record of it is on its way to the body. */
static ompd_rc_t notice_joining(struct gompd_waiter *waiter,
                                const struct gompd_agent_thread *records)
{
    if (waiter->standing != GOMPD_ACTIVE || !waiter->thread->at.number
        || (!records->idle && records->count > 1))
        return ompd_rc_ok;
    const struct gompd_agent_region *region;
    TRY(gompd_region_record(waiter->space, &waiter->region, &region));
    if (region)
        waiter->info.state = ompt_state_overhead;
    return ompd_rc_ok;
}

static ompd_rc_t ask_agent(struct gompd_waiter *waiter)
{
    gompd_wait_info_t *info = &waiter->info;
    const struct gompd_agent_thread *records;
    TRY(gompd_records_of(waiter->space, &waiter->thread->native, &records));
    if (!records)
        return ompd_rc_ok;
    bool is_known = info->state != GOMPD_UNKNOWN;
    if (waiter->standing == GOMPD_IDLE) {
        if (!is_known)
            info->state = ompt_state_idle;
        return ompd_rc_ok;
    }
    const struct gompd_agent_body *record;
    TRY(current_record(waiter, records, &record));
    if (!record)
        return is_known ? ompd_rc_ok : notice_joining(waiter, records);
    if (!record->call.active) {
        if (!is_known)
            info->state = working_state(waiter);
        return ompd_rc_ok;
    }
    /* Some waits happen inside calls that do not always wait. */
    if (!is_known && record->call.state == ompt_state_overhead
        && record->call.wait != gompd_wait_none) {
        TRY(gompd_prove_wait(waiter));
        info->state = state_for(waiter, true);
    }
    take_call(waiter, &record->call);
    return ompd_rc_ok;
}

static ompd_rc_t examine(struct gompd_space *space, const struct gompd_thread *thread,
                         struct gompd_waiter *waiter)
{
    TRY(waiter_start(space, thread, waiter));
    TRY(ask_registers(waiter));
    return ask_agent(waiter);
}

ompd_rc_t gompd_wait_of(struct gompd_space *space, const struct gompd_thread *thread,
                        gompd_wait_info_t *info)
{
    struct gompd_waiter waiter;
    TRY(examine(space, thread, &waiter));
    if (waiter.info.state == GOMPD_UNKNOWN)
        return ompd_rc_needs_state_tracking;
    ATTEMPT(gompd_find_holder(&waiter));
    *info = waiter.info;
    return ompd_rc_ok;
}

ompd_rc_t gompd_state_of(struct gompd_space *space, const struct gompd_thread *thread,
                         ompd_word_t *state, ompd_wait_id_t *wait_id)
{
    struct gompd_waiter waiter;
    TRY(examine(space, thread, &waiter));
    gompd_wait_info_t *info = &waiter.info;
    if (info->state == GOMPD_UNKNOWN) {
        TRY(gompd_prove_wait(&waiter));
        if (info->kind == gompd_wait_none)
            return ompd_rc_needs_state_tracking;
        info->state = state_for(&waiter, true);
    }
    *state = info->state;
    bool waits = info->state >= ompt_state_wait_barrier && info->state < ompt_state_idle;
    *wait_id = waits ? info->address : 0;
    return ompd_rc_ok;
}
