#include "describe.h"

#include "abandoned.h"
#include "activity.h"
#include "member.h"
#include "origin.h"
#include "task_index.h"

/* A worker joins the next team some time before it leaves the dock. */
static ompd_rc_t is_docked(struct gompd_space *space, const struct gompd_thread *thread,
                           bool *docked)
{
    *docked = false;
    if (thread->at.level != 1 || thread->at.number == 0)
        return ompd_rc_ok;
    struct gompd_activity word = {0};
    ATTEMPT(gompd_activity_of(space, thread->native.lwp, &word));
    *docked = word.waits && word.wait.address == gompd_pool_dock_word(space, thread->pool)
              && word.value == word.wait.expected && !word.wait.spinning;
    return ompd_rc_ok;
}

ompd_rc_t gompd_describe_thread(struct gompd_space *space, const struct gompd_thread *thread,
                                gompd_thread_info_t *info)
{
    enum gompd_standing standing;
    struct gompd_region region;
    TRY(gompd_thread_standing(space, thread, &standing, &region));
    bool docked;
    TRY(is_docked(space, thread, &docked));
    gompd_role_t role;
    TRY(gompd_thread_role(space, thread, &role));
    uint64_t place;
    TRY(gompd_getValue(space->target, F_THREAD_PLACE, thread->native.state, &place));
    *info = (gompd_thread_info_t){
        .size = sizeof *info,
        .lwp = thread->native.lwp,
        .pthread = thread->native.pthread,
        .role = role,
        .used_openmp = gompd_thread_used_openmp(thread),
        .idle = docked || standing == GOMPD_IDLE,
        .pool = thread->pool,
        .level = GOMPD_UNKNOWN,
        .thread_num = GOMPD_UNKNOWN,
        .place = (ompd_word_t)place - 1,
    };
    if (docked || standing != GOMPD_ACTIVE)
        return ompd_rc_ok;
    info->region = gompd_region_id(&region);
    info->level = (ompd_word_t)region.level;
    info->thread_num = (ompd_word_t)thread->at.number;
    const struct gompd_abandoned *abandoned;
    TRY(gompd_abandoned_by(space, thread, &abandoned));
    info->abandoned_regions = (ompd_word_t)abandoned->count;
    struct gompd_task task;
    ompd_rc_t rc = gompd_task_current(space, thread, &task);
    if (rc == ompd_rc_ok)
        info->task = gompd_task_id(&task);
    return rc == ompd_rc_unavailable ? ompd_rc_ok : rc;
}

static ompd_rc_t describe_team(struct gompd_space *space, const struct gompd_team *team,
                               gompd_region_info_t *info)
{
    uint64_t unfinished;
    uint64_t queued;
    uint64_t detached = 0;
    uint64_t cancelled;
    uint64_t work_share_cancelled;
    ompd_addr_t at = team->address;
    TRY(READ(space, {F_TEAM_TASK_COUNT, at, &unfinished}, {F_TEAM_TASK_QUEUED_COUNT, at, &queued},
             {F_TEAM_TASK_DETACH_COUNT, at, &detached}, {F_TEAM_TEAM_CANCELLED, at, &cancelled},
             {F_TEAM_WORK_SHARE_CANCELLED, at, &work_share_cancelled}));
    info->arrived_inner = (ompd_word_t)team->arrived_inner;
    info->arrived_end = (ompd_word_t)team->arrived_end;
    info->awaits_tasks = (team->generation & GOMPD_BARRIER_AWAITS_TASKS) != 0;
    info->barriers_passed = (ompd_word_t)((uint32_t)team->generation / GOMPD_BARRIER_STEP);
    info->cancelled = cancelled != 0;
    info->workshare_cancelled = work_share_cancelled != 0;
    info->tasks_unfinished = (ompd_word_t)unfinished;
    info->tasks_queued = (ompd_word_t)queued;
    info->tasks_detached = (ompd_word_t)detached;
    return ompd_rc_ok;
}

static ompd_rc_t describe_region(struct gompd_space *space, const struct gompd_region *region,
                                 const struct gompd_origin *origin, gompd_region_info_t *info)
{
    struct gompd_team team;
    TRY(gompd_region_team(space, region, &team));
    struct gompd_member primary;
    TRY(gompd_member_read(space, region, &team, 0, &primary));
    const struct gompd_agent_region *record;
    TRY(gompd_region_record(space, region, &record));
    *info = (gompd_region_info_t){
        .size = sizeof *info,
        .id = gompd_region_id(region),
        .unique_id = record ? record->id : 0,
        .pool = region->pool,
        .level = (ompd_word_t)region->level,
        .active_level = (ompd_word_t)region->active_level,
        .team_size = (ompd_word_t)team.size,
        .requested_size = record ? record->requested_size : GOMPD_UNKNOWN,
        .in_transition = GOMPD_UNKNOWN,
        .function = origin->function,
        .call_site = origin->call_site,
        .primary = primary.thread.native.lwp,
        .start_frame = origin->start_frame,
    };
    if (region->level && primary.presence == gompd_member_present && !primary.is_hidden) {
        const struct gompd_abandoned *abandoned;
        TRY(gompd_abandoned_by(space, &primary.thread, &abandoned));
        info->abandoned = gompd_is_abandoned(abandoned, region->level);
    }
    if (region->level) {
        struct gompd_region enclosing;
        TRY(gompd_region_enclosing(space, region, &enclosing, NULL));
        info->parent = gompd_region_id(&enclosing);
    }
    return team.address ? describe_team(space, &team, info) : ompd_rc_ok;
}

ompd_rc_t gompd_describe_region(struct gompd_space *space, const struct gompd_region *region,
                                gompd_region_info_t *info)
{
    struct gompd_team team;
    TRY(gompd_region_team(space, region, &team));
    bool in_transition;
    TRY(gompd_team_in_transition(space, region, &team, &in_transition));
    const struct gompd_origin *origin;
    TRY(gompd_origin_of(space, region, &origin));
    TRY(describe_region(space, region, origin, info));
    info->in_transition = in_transition;
    return ompd_rc_ok;
}

ompd_rc_t gompd_outline_region(struct gompd_space *space, const struct gompd_region *region,
                               uint64_t number, gompd_region_info_t *info)
{
    struct gompd_origin origin = {0};
    TRY(gompd_origin_find(space, region, (struct gompd_workers){number ? number : 1, number + 1},
                          &origin));
    return describe_region(space, region, &origin, info);
}

static ompd_rc_t find_counted(struct gompd_space *space, const struct gompd_task *task,
                              const struct gompd_task_index **task_index,
                              const struct gompd_indexed_task **indexed)
{
    TRY(gompd_task_index_of(space, &task->region, task_index));
    *indexed = gompd_task_index_find(*task_index, gompd_task_id(task));
    return *indexed && (*indexed)->state ? ompd_rc_ok : ompd_rc_unavailable;
}

static ompd_rc_t find_on_thread(struct gompd_space *space, const struct gompd_native *native,
                                const struct gompd_task *task,
                                const struct gompd_stacked_task **stacked)
{
    struct gompd_thread thread;
    TRY(gompd_thread_read(space, native, &thread));
    const struct gompd_task_stack *task_stack;
    TRY(gompd_task_stack_of(space, &thread, &task_stack));
    *stacked = gompd_task_stack_find(task_stack, task);
    return ompd_rc_ok;
}

ompd_rc_t gompd_task_find_stacked(struct gompd_space *space, const struct gompd_task *task,
                                  const struct gompd_native *hint,
                                  const struct gompd_stacked_task **stacked)
{
    const struct gompd_stacked_task *found = NULL;
    if (hint && hint->lwp)
        ATTEMPT(find_on_thread(space, hint, task, &found));
    if (!found && !gompd_task_is_explicit(task)) {
        TRY(gompd_implicit_stacked_task(space, &task->region, gompd_task_number(space, task),
                                        &found));
    } else if (!found) {
        const struct gompd_task_index *task_index;
        const struct gompd_indexed_task *indexed;
        TRY(find_counted(space, task, &task_index, &indexed));
        found = gompd_task_index_stacked(task_index, indexed);
    }
    if (!found)
        return ompd_rc_unavailable;
    *stacked = found;
    return ompd_rc_ok;
}

static ompd_rc_t deferred_function(struct gompd_space *space, const struct gompd_task *task,
                                   ompd_addr_t *function, ompd_addr_t *site)
{
    ompd_addr_t fn = task->fn;
    if (!fn) { /* a target task */
        ompd_addr_t data;
        TRY(gompd_getValue(space->target, F_TASK_FN_DATA, task->address, &data));
        if (data)
            TRY(gompd_getValue(space->target, F_TARGET_TASK_FN, data, &fn));
    }
    *function = fn;
    return space->agent && fn ? gompd_agent_unwrap(space->agent, fn, function, site) : ompd_rc_ok;
}

/* `stacked` may be NULL.  Leaves what is not known as it is. */
static ompd_rc_t find_function(struct gompd_space *space, const struct gompd_task *task,
                               const struct gompd_stacked_task *stacked, ompd_addr_t *function,
                               ompd_addr_t *site)
{
    if (task->kind == gompd_task_deferred)
        return deferred_function(space, task, function, site);
    if (task->kind == gompd_task_initial)
        return ompd_rc_ok;
    if (stacked) {
        TRY(gompd_stacked_task_function(space, stacked, function));
        if (stacked->record)
            *site = stacked->record->site;
    }
    if (!*function && task->kind == gompd_task_implicit) {
        const struct gompd_origin *origin;
        TRY(gompd_origin_of(space, &task->region, &origin));
        *function = origin->function;
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_task_function(struct gompd_space *space, const struct gompd_task *task,
                              const struct gompd_native *hint, ompd_addr_t *function)
{
    const struct gompd_stacked_task *stacked = NULL;
    if (task->kind == gompd_task_undeferred)
        ATTEMPT(gompd_task_find_stacked(space, task, hint, &stacked));
    ompd_addr_t found = 0;
    ompd_addr_t site = 0;
    TRY(find_function(space, task, stacked, &found, &site));
    if (!found)
        return ompd_rc_unavailable;
    *function = found;
    return ompd_rc_ok;
}

ompd_rc_t gompd_task_generator(struct gompd_space *space, const struct gompd_task *task,
                               struct gompd_task *parent)
{
    uint64_t items = 0;
    uint64_t predecessors = 0;
    if (task->kind == gompd_task_deferred)
        TRY(READ(space, {F_TASK_DEPEND_COUNT, task->address, &items},
                 {F_TASK_NUM_DEPENDEES, task->address, &predecessors}));
    if (!items || !predecessors)
        return gompd_task_parent(space, task, parent);
    const struct gompd_task_index *task_index;
    const struct gompd_indexed_task *indexed;
    TRY(find_counted(space, task, &task_index, &indexed));
    if (!indexed->parent)
        return ompd_rc_unavailable;
    return gompd_task_at(space, &task->region, task_index->tasks[indexed->parent - 1].address,
                         parent);
}

static ompd_rc_t describe_record(struct gompd_space *space, const struct gompd_task *task,
                                 ompd_addr_t record, gompd_task_info_t *info)
{
    uint64_t priority;
    uint64_t is_final;
    TRY(READ(space, {F_TASK_TASKGROUP, record, &info->taskgroup},
             {F_TASK_PRIORITY, record, &priority}, {F_TASK_FINAL_TASK, record, &is_final}));
    info->is_final = is_final != 0;
    /* An implicit task's is never set. */
    info->priority = gompd_task_is_explicit(task) ? (ompd_word_t)priority : 0;
    return ompd_rc_ok;
}

ompd_rc_t gompd_describe_task(struct gompd_space *space, const struct gompd_task *task,
                              gompd_task_info_t *info)
{
    const struct gompd_task_index *task_index;
    const struct gompd_indexed_task *indexed;
    TRY(find_counted(space, task, &task_index, &indexed));
    const struct gompd_stacked_task *stacked = gompd_task_index_stacked(task_index, indexed);
    *info = (gompd_task_info_t){
        .size = sizeof *info,
        .id = gompd_task_id(task),
        .unique_id = stacked && stacked->record ? stacked->record->id : 0,
        .region = gompd_region_id(&task->region),
        .parent = indexed->parent
                      ? gompd_task_index_id(task_index, &task_index->tasks[indexed->parent - 1])
                      : 0,
        .kind = task->kind,
        .state = indexed->state,
        .thread = stacked ? stacked->lwp : 0,
        .thread_num = stacked ? (ompd_word_t)stacked->number : GOMPD_UNKNOWN,
        .children = indexed->children,
    };
    for (uint32_t edge = indexed->first_edge; edge; edge = task_index->edges[edge - 1].next)
        info->predecessors++;
    if (task_index->is_damaged)
        info->children = info->predecessors = GOMPD_UNKNOWN;
    if (!stacked && indexed->state == gompd_task_suspended
        && (task_index->is_damaged || task_index->has_unread_member))
        info->state = GOMPD_UNKNOWN;
    if (!gompd_task_is_explicit(task))
        info->thread_num = (ompd_word_t)gompd_task_number(space, task);
    if (task->kind == gompd_task_implicit) {
        struct gompd_task parent;
        ompd_rc_t rc = gompd_task_parent(space, task, &parent);
        ATTEMPT(rc);
        info->parent = rc == ompd_rc_ok ? gompd_task_id(&parent) : 0;
    }
    ATTEMPT(find_function(space, task, stacked, &info->function, &info->creation_site));
    ATTEMPT(gompd_name_empty_task(space, &info->function));
    return indexed->address ? describe_record(space, task, indexed->address, info) : ompd_rc_ok;
}
