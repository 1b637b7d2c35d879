#include "task_stack.h"

#include "abandoned.h"
#include "activity.h"
#include "taskgroup.h"

/* The frames do not fit libgomp's memory, as while a task is being switched. */
#define MISMATCH ompd_rc_incomplete

struct builder {
    struct gompd_space *space;
    const struct gompd_thread *thread;
    struct gompd_task_stack *task_stack;
    const struct gompd_agent_thread *records;

    const struct gompd_stack *stack; /* NULL when doing without frames */
    const struct gompd_abandoned *abandoned;
    size_t next_body;
    const struct gompd_runtime_call *runtime_call; /* the last one passed */
    bool is_worker;
    bool outside_body; /* the innermost region's body has not begun, or has returned */
};

static bool next_is_region_body(const struct builder *builder)
{
    return builder->next_body < builder->stack->count
           && gompd_is_region_body(builder->stack, builder->next_body, builder->is_worker);
}

static const struct gompd_body *take_body(struct builder *builder)
{
    const struct gompd_body *body = &builder->stack->bodies[builder->next_body++];
    builder->runtime_call = &body->runtime_call;
    return body;
}

static void skip_task_bodies(struct builder *builder)
{
    while (builder->next_body < builder->stack->count && !next_is_region_body(builder))
        take_body(builder);
}

/* Compares the regions on the stack with those that the thread is in. */
static ompd_rc_t align_regions(struct builder *builder)
{
    const struct gompd_stack *stack = builder->stack;
    uint64_t expected;
    TRY(gompd_count_regions(builder->space, builder->thread, &builder->is_worker, &expected));
    builder->runtime_call = stack->in_runtime ? &stack->runtime_call : NULL;
    TRY(gompd_abandoned_by(builder->space, builder->thread, &builder->abandoned));
    if (builder->abandoned->count > builder->abandoned->levels.count)
        return MISMATCH;
    expected -= builder->abandoned->count;

    uint64_t found = gompd_count_region_bodies(stack, builder->is_worker);
    builder->outside_body = found + 1 == expected && stack->complete;
    return found == expected || builder->outside_body ? ompd_rc_ok : MISMATCH;
}

static ompd_rc_t align_stack(struct builder *builder, const struct gompd_task *current)
{
    const struct gompd_stack *stack = builder->stack;
    TRY(align_regions(builder));
    if (builder->is_worker)
        TRY(gompd_stack_note_worker(builder->space, stack));

    /* libgomp makes a task current a moment before it calls it, and undoes that a moment after. */
    if (current->kind == gompd_task_deferred && stack->in_runtime) {
        struct gompd_activity activity;
        ompd_rc_t rc = gompd_activity_of(builder->space, builder->thread->native.lwp, &activity);
        ATTEMPT(rc);
        if (rc != ompd_rc_ok || !activity.waits)
            return MISMATCH;
    }
    return ompd_rc_ok;
}

static ompd_rc_t match_frames(struct builder *builder, struct gompd_stacked_task *stacked)
{
    if (gompd_is_abandoned(builder->abandoned, stacked->task.region.level))
        return stacked->task.kind == gompd_task_implicit ? ompd_rc_ok : MISMATCH;
    stacked->on_stack = true;
    if (stacked->task.kind == gompd_task_implicit && builder->outside_body) {
        builder->outside_body = false;
        stacked->start = builder->runtime_call;
        return ompd_rc_ok;
    }
    stacked->inward = builder->runtime_call;
    if (stacked->task.kind == gompd_task_initial) {
        /* Without every body, one might lie between. */
        stacked->on_stack = builder->stack->complete || builder->runtime_call;
        return ompd_rc_ok;
    }
    if (builder->next_body == builder->stack->count
        || next_is_region_body(builder) != (stacked->task.kind == gompd_task_implicit))
        return MISMATCH;
    stacked->body = take_body(builder);
    if (stacked->task.kind == gompd_task_implicit)
        stacked->start = builder->runtime_call;
    else if ((stacked->body->caller == GOMPD_ENTRY_TASK)
             != (stacked->task.kind == gompd_task_undeferred))
        return MISMATCH;
    return ompd_rc_ok;
}

/* With priorities a waiting task may run any other of the team, not just a descendant. */
static ompd_rc_t check_no_priorities(struct gompd_space *space)
{
    uint64_t highest;
    TRY(gompd_global_value(space->target, G_MAX_TASK_PRIORITY, &highest));
    return highest ? ompd_rc_unavailable : ompd_rc_ok;
}

static ompd_rc_t beneath_by_records(struct builder *builder,
                                    const struct gompd_stacked_task *stacked,
                                    struct gompd_task *beneath)
{
    if (!stacked->record)
        return ompd_rc_unavailable;
    const struct gompd_agent_body *wanted = stacked->record + 1;
    if (wanted->kind != GOMPD_BODY_TASK)
        return ompd_rc_ok;
    struct gompd_task ancestor = stacked->task;
    for (size_t depth = 0; depth < GOMPD_MAX_TASK_DEPTH && gompd_task_is_explicit(&ancestor);
         depth++) {
        struct gompd_task child = ancestor;
        TRY(gompd_task_parent(builder->space, &child, &ancestor));
        const struct gompd_agent_body *record;
        TRY(gompd_task_agent_record(builder->space, builder->records, &ancestor, &record));
        if (record == wanted) {
            *beneath = ancestor;
            return ompd_rc_ok;
        }
    }
    return ompd_rc_unavailable;
}

static ompd_rc_t beneath_by_frames(struct builder *builder,
                                   const struct gompd_stacked_task *stacked,
                                   struct gompd_task *beneath)
{
    struct gompd_space *space = builder->space;
    const struct gompd_body *body = stacked->body;
    if (!builder->stack)
        return ompd_rc_unavailable;
    if (next_is_region_body(builder))
        return ompd_rc_ok;
    if (body->caller == GOMPD_ENTRY_TASKWAIT || body->caller == GOMPD_ENTRY_TASKGROUP_END) {
        TRY(check_no_priorities(space));
        return body->caller == GOMPD_ENTRY_TASKWAIT
                   ? gompd_task_parent(space, &stacked->task, beneath)
                   : gompd_taskgroup_waiter(space, &stacked->task, beneath);
    }
    /* That leaves a barrier, or a wait for dependences, which keeps its record in this frame. */
    ompd_addr_t wait = 0;
    if (stacked->task.parent)
        TRY(gompd_getValue(space->target, F_TASK_TASKWAIT, stacked->task.parent, &wait));
    if (wait && !body->caller_cfa)
        return ompd_rc_unavailable;
    if (wait >= body->caller_sp && wait < body->caller_cfa)
        return gompd_task_parent(space, &stacked->task, beneath);
    return ompd_rc_ok;
}

/* Whatever runs an implicit task's child on that task's own thread is the implicit task. */
static ompd_rc_t beneath_by_memory(struct builder *builder,
                                   const struct gompd_stacked_task *stacked,
                                   struct gompd_task *beneath)
{
    struct gompd_task parent;
    TRY(gompd_task_parent(builder->space, &stacked->task, &parent));
    if (gompd_task_id(&parent) != gompd_task_id(beneath))
        return ompd_rc_unavailable;
    return check_no_priorities(builder->space);
}

/* Each way starts from the thread's implicit task, and leaves it if that is the answer. */
static ompd_rc_t find_beneath(struct builder *builder, struct gompd_stacked_task *stacked,
                              struct gompd_task *beneath)
{
    static ompd_rc_t (*const WAYS[])(struct builder *, const struct gompd_stacked_task *,
                                     struct gompd_task *) = {beneath_by_records, beneath_by_frames,
                                                             beneath_by_memory};
    *beneath = gompd_implicit_task(builder->space, &stacked->task.region, stacked->number);
    for (size_t i = 0; i < COUNT_OF(WAYS) && !stacked->lies_on_next; i++) {
        ompd_rc_t rc = WAYS[i](builder, stacked, beneath);
        ATTEMPT(rc);
        stacked->lies_on_next = rc == ompd_rc_ok;
    }
    if (stacked->lies_on_next || !builder->stack)
        return ompd_rc_ok;
    if (builder->outside_body)
        return MISMATCH;
    skip_task_bodies(builder);
    return ompd_rc_ok;
}

static ompd_rc_t push_task(struct builder *builder, const struct gompd_task *task, uint64_t number,
                           struct gompd_stacked_task **added)
{
    struct gompd_task_stack *task_stack = builder->task_stack;
    if (task_stack->count == GOMPD_MAX_TASK_DEPTH || gompd_task_stack_find(task_stack, task))
        return builder->stack ? MISMATCH : ompd_rc_error;
    TRY(gompd_reserve(&task_stack->items, &task_stack->capacity, task_stack->count + 1,
                      sizeof *task_stack->items));
    TRY(gompd_map_put(&task_stack->index, gompd_task_id(task), task_stack->count));
    struct gompd_stacked_task *stacked = &task_stack->items[task_stack->count];
    *stacked = (struct gompd_stacked_task){
        .task = *task,
        .lwp = builder->thread->native.lwp,
        .number = number,
        .is_current = task_stack->count++ == 0,
    };
    TRY(gompd_task_agent_record(builder->space, builder->records, task, &stacked->record));
    *added = stacked;
    return builder->stack ? match_frames(builder, stacked) : ompd_rc_ok;
}

static ompd_rc_t descend(struct builder *builder, struct gompd_task task)
{
    struct gompd_space *space = builder->space;
    if (builder->stack)
        TRY(align_stack(builder, &task));
    for (uint64_t number = builder->thread->at.number;;) {
        struct gompd_stacked_task *stacked;
        TRY(push_task(builder, &task, number, &stacked));
        if (task.kind == gompd_task_initial || (task.kind == gompd_task_implicit && number))
            return ompd_rc_ok;
        if (task.kind == gompd_task_deferred) {
            TRY(find_beneath(builder, stacked, &task));
            continue;
        }
        struct gompd_region enclosing;
        if (task.kind == gompd_task_implicit)
            TRY(gompd_region_enclosing(space, &task.region, &enclosing, &number));
        TRY(gompd_task_parent(space, &stacked->task, &task));
        stacked->lies_on_next = true;
    }
}

/* It may be in doubt which explicit task a body belongs to, as at the agent's task events, while
   the calls that started the regions are not. */
static ompd_rc_t match_regions_only(struct builder *builder)
{
    builder->next_body = 0;
    ompd_rc_t rc = align_regions(builder);
    if (rc != ompd_rc_ok)
        return rc == MISMATCH ? ompd_rc_ok : rc;
    for (size_t i = 0; i < builder->task_stack->count; i++) {
        struct gompd_stacked_task *stacked = &builder->task_stack->items[i];
        if (stacked->task.kind != gompd_task_implicit
            || gompd_is_abandoned(builder->abandoned, stacked->task.region.level))
            continue;
        skip_task_bodies(builder);
        if (!builder->outside_body && next_is_region_body(builder))
            stacked->body = take_body(builder);
        builder->outside_body = false;
        stacked->start = builder->runtime_call;
    }
    return ompd_rc_ok;
}

static ompd_rc_t build_task_stack(struct gompd_space *space, const void *input, void *memo)
{
    struct builder plain = {.space = space, .thread = input, .task_stack = memo};
    struct gompd_task current;
    TRY(gompd_task_current(space, plain.thread, &current));
    TRY(gompd_records_of(space, &plain.thread->native, &plain.records));

    struct builder with_frames = plain;
    ATTEMPT(gompd_stack_of(space, plain.thread->native.lwp, &with_frames.stack));
    ompd_rc_t rc = descend(&with_frames, current);
    if (rc != MISMATCH)
        return rc;
    plain.task_stack->count = 0;
    gompd_map_clear(&plain.task_stack->index);
    TRY(descend(&plain, current));
    /* Only a deferred task is made current apart from its call, unless a jump has left one. */
    bool has_jumped = with_frames.abandoned && with_frames.abandoned->count;
    return (current.kind == gompd_task_deferred || has_jumped) && with_frames.stack
               ? match_regions_only(&with_frames)
               : ompd_rc_ok;
}

static void clear_task_stack(struct gompd_memo *memo)
{
    struct gompd_task_stack *task_stack = (struct gompd_task_stack *)memo;
    gompd_free(task_stack->items);
    gompd_map_clear(&task_stack->index);
}

ompd_rc_t gompd_task_stack_of(struct gompd_space *space, const struct gompd_thread *thread,
                              const struct gompd_task_stack **task_stack)
{
    static const struct gompd_memo_type type = {
        GOMPD_MEMO_TASK_STACK, sizeof(struct gompd_task_stack), build_task_stack, clear_task_stack};
    return gompd_memo(space, &type, thread->native.state, thread, task_stack);
}

const struct gompd_stacked_task *gompd_task_stack_find(const struct gompd_task_stack *task_stack,
                                                       const struct gompd_task *task)
{
    uint64_t index;
    return gompd_map_get(&task_stack->index, gompd_task_id(task), &index)
               ? &task_stack->items[index]
               : NULL;
}

size_t gompd_task_stack_seek(const struct gompd_task_stack *task_stack, uint64_t level)
{
    size_t low = 0;
    for (size_t high = task_stack->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (task_stack->items[middle].task.region.level > level)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

ompd_rc_t gompd_stacked_task_function(struct gompd_space *space,
                                      const struct gompd_stacked_task *stacked,
                                      ompd_addr_t *function)
{
    *function = stacked->record ? stacked->record->function : 0;
    if (*function || !stacked->body)
        return ompd_rc_ok;
    return gompd_body_function(space, stacked->lwp, stacked->body, function);
}

static ompd_frame_info_t frame_info(ompd_addr_t address, ompd_word_t flags)
{
    return (ompd_frame_info_t){{OMPD_SEGMENT_UNSPECIFIED, address}, flags};
}

ompd_rc_t gompd_stacked_task_frames(const struct gompd_stacked_task *stacked,
                                    ompd_frame_info_t *exit_frame, ompd_frame_info_t *enter_frame)
{
    if (stacked->record && stacked->record->has_frames) {
        *exit_frame = frame_info(stacked->record->exit_frame, GOMPD_AGENT_EXIT_FLAGS);
        *enter_frame = frame_info(stacked->record->enter_frame, GOMPD_AGENT_ENTER_FLAGS);
        return ompd_rc_ok;
    }
    const struct gompd_body *body = stacked->body;
    ompd_addr_t enter = 0;
    if (stacked->inward)
        /* After a tail call the runtime's frame has taken the body's place. */
        enter = stacked->inward->frame || !body ? stacked->inward->cfa : body->caller_sp;
    if (!stacked->on_stack || (body && !body->caller_cfa) || (stacked->inward && !enter))
        return ompd_rc_unavailable;
    *exit_frame = frame_info(body ? body->caller_cfa : 0, ompt_frame_runtime | ompt_frame_cfa);
    *enter_frame = frame_info(enter, ompt_frame_runtime | ompt_frame_cfa);
    return ompd_rc_ok;
}
