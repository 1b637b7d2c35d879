#include "task_index.h"

#include "member.h"
#include "queue.h"

/* A task is in three queues at most, so more steps than this mean that queues are tangled. */
enum { STEPS_PER_TASK = 8, SPARE_STEPS = 1024 };

struct indexer {
    struct gompd_space *space;
    struct gompd_task_index *task_index;
    struct gompd_map groups;
    size_t steps;
    uint64_t admitted; /* deferred tasks that no dependence holds, which the team counts too */
};

/* Damage in one place leaves the rest to be counted. */
static ompd_rc_t tolerate(struct gompd_task_index *task_index, ompd_rc_t rc)
{
    ATTEMPT(rc);
    task_index->is_damaged |= rc != ompd_rc_ok;
    task_index->is_incomplete |= task_index->is_damaged;
    return ompd_rc_ok;
}

static ompd_rc_t append(struct gompd_task_index *task_index, struct gompd_indexed_task indexed,
                        uint32_t *position)
{
    if (task_index->count == GOMPD_MAX_TASKS)
        return ompd_rc_error;
    TRY(gompd_reserve(&task_index->tasks, &task_index->capacity, task_index->count + 1,
                      sizeof *task_index->tasks));
    if (indexed.address)
        TRY(gompd_map_put(&task_index->index, indexed.address, task_index->count + 1));
    task_index->tasks[task_index->count++] = indexed;
    *position = (uint32_t)task_index->count;
    return ompd_rc_ok;
}

/* Implicit tasks are all added first, so one that is new here is explicit, or is damage. */
static ompd_rc_t reach(struct indexer *indexer, ompd_addr_t address, uint32_t *position)
{
    uint64_t known;
    if (gompd_map_get(&indexer->task_index->index, address, &known)) {
        *position = (uint32_t)known;
        return ompd_rc_ok;
    }
    uint64_t kind = GOMPD_RAW_IMPLICIT;
    if (address)
        TRY(gompd_getValue(indexer->space->target, F_TASK_KIND, address, &kind));
    if (kind == GOMPD_RAW_IMPLICIT || kind > GOMPD_RAW_DETACHED)
        return ompd_rc_error;
    return append(indexer->task_index,
                  (struct gompd_indexed_task){.address = address, .is_explicit = true}, position);
}

static ompd_rc_t reach_queued(ompd_addr_t address, void *data)
{
    struct indexer *indexer = data;
    if (++indexer->steps > STEPS_PER_TASK * indexer->task_index->count + SPARE_STEPS)
        return ompd_rc_error;
    uint32_t position;
    return reach(indexer, address, &position);
}

static ompd_rc_t reach_queue(struct indexer *indexer, enum gompd_queue_kind kind,
                             enum gompd_field field, ompd_addr_t base)
{
    ompd_addr_t queue = gompd_at(indexer->space->target, field, base);
    return tolerate(indexer->task_index,
                    gompd_queue_walk(indexer->space, kind, queue, reach_queued, indexer));
}

/* A task whose parent has ended is still in its taskgroup's queue. */
static ompd_rc_t reach_groups(struct indexer *indexer, ompd_addr_t group)
{
    while (group && !gompd_map_get(&indexer->groups, group, NULL)) {
        if (indexer->groups.count == GOMPD_MAX_TASKS)
            return ompd_rc_error;
        TRY(gompd_map_put(&indexer->groups, group, 0));
        TRY(reach_queue(indexer, GOMPD_QUEUE_TASKGROUP, F_TASKGROUP_TASKGROUP_QUEUE, group));
        TRY(gompd_getValue(indexer->space->target, F_TASKGROUP_PREV, group, &group));
    }
    return ompd_rc_ok;
}

static ompd_rc_t reach_successors(struct indexer *indexer, uint32_t position, ompd_addr_t vector)
{
    struct gompd_task_index *task_index = indexer->task_index;
    struct gompd_target *target = indexer->space->target;
    uint64_t count;
    uint64_t allocated;
    TRY(READ(indexer->space, {F_DEPENDERS_N_ELEM, vector, &count},
             {F_DEPENDERS_ALLOCATED, vector, &allocated}));
    if (count > allocated || count > GOMPD_MAX_DEPENDENCES - task_index->edge_count)
        return ompd_rc_error;
    for (uint64_t i = 0; i < count; i++) {
        ompd_addr_t address;
        TRY(gompd_read_pointer(target, gompd_at(target, F_DEPENDERS_ELEM, vector), i, &address));
        uint32_t reached;
        TRY(reach(indexer, address, &reached));
        TRY(gompd_reserve(&task_index->edges, &task_index->edge_capacity,
                          task_index->edge_count + 1, sizeof *task_index->edges));
        struct gompd_indexed_task *successor = &task_index->tasks[reached - 1];
        if (!successor->is_explicit)
            return ompd_rc_error;
        task_index->edges[task_index->edge_count++] =
            (struct gompd_edge){position, successor->first_edge};
        successor->first_edge = (uint32_t)task_index->edge_count;
        /* Its own pointer is not cleared when the parent ends, but they are siblings. */
        successor->parent = task_index->tasks[position - 1].parent;
    }
    return ompd_rc_ok;
}

static gompd_task_state_t state_of(uint64_t kind, bool is_held,
                                   const struct gompd_stacked_task *stacked)
{
    switch (kind) {
    case GOMPD_RAW_WAITING:
        return is_held ? gompd_task_blocked : gompd_task_queued;
    case GOMPD_RAW_OFFLOADED:
        return gompd_task_offloaded;
    case GOMPD_RAW_DETACHED:
        return gompd_task_detached;
    default:
        return stacked && stacked->is_current ? gompd_task_running : gompd_task_suspended;
    }
}

/* Settles one task's state, and adds the tasks that it leads to. */
static ompd_rc_t examine(struct indexer *indexer, uint32_t position)
{
    struct gompd_task_index *task_index = indexer->task_index;
    struct gompd_indexed_task *indexed = &task_index->tasks[position - 1];
    const struct gompd_stacked_task *stacked = gompd_task_index_stacked(task_index, indexed);
    ompd_addr_t address = indexed->address;
    if (!address) {
        indexed->state = state_of(GOMPD_RAW_IMPLICIT, false, stacked);
        return ompd_rc_ok;
    }
    ompd_addr_t parent;
    ompd_addr_t group;
    ompd_addr_t successors;
    uint64_t items;
    uint64_t predecessors; /* not initialized without items */
    uint64_t kind;
    TRY(READ(indexer->space, {F_TASK_PARENT, address, &parent}, {F_TASK_TASKGROUP, address, &group},
             {F_TASK_DEPENDERS, address, &successors}, {F_TASK_DEPEND_COUNT, address, &items},
             {F_TASK_NUM_DEPENDEES, address, &predecessors}, {F_TASK_KIND, address, &kind}));
    if (indexed->is_explicit == (kind == GOMPD_RAW_IMPLICIT))
        return ompd_rc_error;
    indexed->state = state_of(kind, items && predecessors, stacked);

    if (indexed->is_explicit && indexed->state != gompd_task_blocked) {
        indexer->admitted += kind != GOMPD_RAW_UNDEFERRED;
        /* The initial task comes first, and is the parent that undeferred tasks leave unnamed. */
        uint32_t found = task_index->region.level == 0 && kind == GOMPD_RAW_UNDEFERRED && !parent;
        if (parent)
            TRY(tolerate(task_index, reach(indexer, parent, &found)));
        task_index->tasks[position - 1].parent = found;
    }
    TRY(reach_queue(indexer, GOMPD_QUEUE_CHILDREN, F_TASK_CHILDREN_QUEUE, address));
    TRY(tolerate(task_index, reach_groups(indexer, group)));
    return successors ? reach_successors(indexer, position, successors) : ompd_rc_ok;
}

/* Adds a member's implicit task and the tasks of this region that lie on it. */
static ompd_rc_t add_member(struct indexer *indexer, const struct gompd_team *team, uint64_t number)
{
    struct gompd_space *space = indexer->space;
    struct gompd_task_index *task_index = indexer->task_index;
    struct gompd_member member;
    TRY(gompd_member_read(space, &task_index->region, team, number, &member));
    /* A forming team's implicit tasks are not initialized. */
    if (member.presence == gompd_member_pending)
        return ompd_rc_ok;
    struct gompd_task implicit = gompd_implicit_task(space, &task_index->region, number);
    struct gompd_indexed_task indexed = {0};
    TRY(gompd_task_record(space, &implicit, &indexed.address));
    uint32_t first;
    TRY(append(task_index, indexed, &first));
    if (member.presence != gompd_member_present
        || (member.is_hidden && member.thread.pool != task_index->region.pool))
        return ompd_rc_ok;

    const struct gompd_task_stack *task_stack;
    ompd_rc_t rc = gompd_task_stack_of(space, &member.thread, &task_stack);
    task_index->has_unread_member |= rc != ompd_rc_ok;
    if (rc != ompd_rc_ok)
        return rc == ompd_rc_unavailable ? ompd_rc_ok : rc;
    for (size_t i = gompd_task_stack_seek(task_stack, task_index->region.level);
         i < task_stack->count; i++) {
        const struct gompd_stacked_task *stacked = &task_stack->items[i];
        if (gompd_region_id(&stacked->task.region) != gompd_region_id(&task_index->region))
            break;
        uint32_t position = first;
        if (gompd_task_is_explicit(&stacked->task))
            TRY(reach(indexer, stacked->task.address, &position));
        TRY(gompd_map_put(&task_index->stacked, position, (uintptr_t)stacked));
    }
    return ompd_rc_ok;
}

/* A detached or suspended task whose parent has ended can be in no queue at all. */
static ompd_rc_t check_total(struct indexer *indexer, ompd_addr_t team)
{
    uint64_t locked;
    uint64_t total;
    TRY(READ(indexer->space, {F_TEAM_TASK_LOCK, team, &locked}, {F_TEAM_TASK_COUNT, team, &total}));
    indexer->task_index->is_incomplete |= !locked && indexer->admitted < total;
    return ompd_rc_ok;
}

static ompd_rc_t take_index(struct indexer *indexer)
{
    struct gompd_task_index *task_index = indexer->task_index;
    struct gompd_team team;
    TRY(gompd_region_team(indexer->space, &task_index->region, &team));
    for (uint64_t number = 0; number < team.size; number++)
        TRY(tolerate(task_index, add_member(indexer, &team, number)));
    if (team.address)
        TRY(reach_queue(indexer, GOMPD_QUEUE_TEAM, F_TEAM_TASK_QUEUE, team.address));
    for (uint32_t position = 1; position <= task_index->count; position++)
        TRY(tolerate(task_index, examine(indexer, position)));
    for (size_t i = 0; i < task_index->count; i++)
        if (task_index->tasks[i].parent)
            task_index->tasks[task_index->tasks[i].parent - 1].children++;
    return team.address ? tolerate(task_index, check_total(indexer, team.address)) : ompd_rc_ok;
}

static ompd_rc_t build_index(struct gompd_space *space, const void *input, void *memo)
{
    struct indexer indexer = {.space = space, .task_index = memo};
    indexer.task_index->region = *(const struct gompd_region *)input;
    ompd_rc_t rc = indexer.task_index->region.ended_size ? ompd_rc_ok : take_index(&indexer);
    gompd_map_clear(&indexer.groups);
    return rc;
}

static void clear_index(struct gompd_memo *memo)
{
    struct gompd_task_index *task_index = (struct gompd_task_index *)memo;
    gompd_free(task_index->tasks);
    gompd_free(task_index->edges);
    gompd_map_clear(&task_index->index);
    gompd_map_clear(&task_index->stacked);
}

ompd_rc_t gompd_task_index_of(struct gompd_space *space, const struct gompd_region *region,
                              const struct gompd_task_index **task_index)
{
    static const struct gompd_memo_type type = {
        GOMPD_MEMO_TASK_INDEX, sizeof(struct gompd_task_index), build_index, clear_index};
    return gompd_memo(space, &type, gompd_region_id(region), region, task_index);
}

gompd_id_t gompd_task_index_id(const struct gompd_task_index *task_index,
                               const struct gompd_indexed_task *indexed)
{
    bool is_initial = task_index->region.level == 0 && !indexed->is_explicit;
    return gompd_task_id(&(struct gompd_task){.region = task_index->region,
                                              .address = is_initial ? 0 : indexed->address});
}

const struct gompd_indexed_task *gompd_task_index_find(const struct gompd_task_index *task_index,
                                                       gompd_id_t id)
{
    uint64_t position = 1;
    gompd_map_get(&task_index->index, id, &position);
    if (position > task_index->count
        || gompd_task_index_id(task_index, &task_index->tasks[position - 1]) != id)
        return NULL;
    return &task_index->tasks[position - 1];
}

const struct gompd_stacked_task *gompd_task_index_stacked(const struct gompd_task_index *task_index,
                                                          const struct gompd_indexed_task *indexed)
{
    uint64_t stacked = 0;
    gompd_map_get(&task_index->stacked, (uint64_t)(indexed - task_index->tasks) + 1, &stacked);
    return (const struct gompd_stacked_task *)(uintptr_t)stacked;
}
