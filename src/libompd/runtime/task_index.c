#include "task_index.h"

#include "member.h"
#include "queue.h"

/* A task is in three queues at most, so more steps than this mean that queues are tangled. */
enum { STEPS_PER_TASK = 8, SPARE_STEPS = 1024 };

struct taker {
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

static ompd_rc_t append(struct gompd_task_index *task_index, struct gompd_indexed_task counted,
                        uint32_t *position)
{
    if (task_index->count == GOMPD_MAX_TASKS)
        return ompd_rc_error;
    TRY(gompd_reserve(&task_index->tasks, &task_index->capacity, task_index->count + 1,
                      sizeof *task_index->tasks));
    if (counted.address)
        TRY(gompd_map_put(&task_index->index, counted.address, task_index->count + 1));
    task_index->tasks[task_index->count++] = counted;
    *position = (uint32_t)task_index->count;
    return ompd_rc_ok;
}

/* Implicit tasks are all added first, so one that is new here is explicit, or is damage. */
static ompd_rc_t reach(struct taker *taker, ompd_addr_t address, uint32_t *position)
{
    uint64_t known;
    if (gompd_map_get(&taker->task_index->index, address, &known)) {
        *position = (uint32_t)known;
        return ompd_rc_ok;
    }
    uint64_t kind = GOMPD_RAW_IMPLICIT;
    if (address)
        TRY(gompd_getValue(taker->space->target, F_TASK_KIND, address, &kind));
    if (kind == GOMPD_RAW_IMPLICIT || kind > GOMPD_RAW_DETACHED)
        return ompd_rc_error;
    return append(taker->task_index,
                  (struct gompd_indexed_task){.address = address, .is_explicit = true}, position);
}

static ompd_rc_t reach_queued(ompd_addr_t address, void *data)
{
    struct taker *taker = data;
    if (++taker->steps > STEPS_PER_TASK * taker->task_index->count + SPARE_STEPS)
        return ompd_rc_error;
    uint32_t position;
    return reach(taker, address, &position);
}

static ompd_rc_t reach_queue(struct taker *taker, enum gompd_queue_kind kind,
                             enum gompd_field field, ompd_addr_t base)
{
    ompd_addr_t queue = gompd_at(taker->space->target, field, base);
    return tolerate(taker->task_index,
                    gompd_queue_walk(taker->space, kind, queue, reach_queued, taker));
}

/* A task whose parent has ended is still in its taskgroup's queue. */
static ompd_rc_t reach_groups(struct taker *taker, ompd_addr_t group)
{
    while (group && !gompd_map_get(&taker->groups, group, NULL)) {
        if (taker->groups.count == GOMPD_MAX_TASKS)
            return ompd_rc_error;
        TRY(gompd_map_put(&taker->groups, group, 0));
        TRY(reach_queue(taker, GOMPD_QUEUE_TASKGROUP, F_TASKGROUP_TASKGROUP_QUEUE, group));
        TRY(gompd_getValue(taker->space->target, F_TASKGROUP_PREV, group, &group));
    }
    return ompd_rc_ok;
}

static ompd_rc_t reach_successors(struct taker *taker, uint32_t position, ompd_addr_t vector)
{
    struct gompd_task_index *task_index = taker->task_index;
    struct gompd_target *target = taker->space->target;
    uint64_t count;
    uint64_t allocated;
    TRY(READ(taker->space, {F_DEPENDERS_N_ELEM, vector, &count},
             {F_DEPENDERS_ALLOCATED, vector, &allocated}));
    if (count > allocated || count > GOMPD_MAX_DEPENDENCES - task_index->edge_count)
        return ompd_rc_error;
    for (uint64_t i = 0; i < count; i++) {
        ompd_addr_t address;
        TRY(gompd_read_pointer(target, gompd_at(target, F_DEPENDERS_ELEM, vector), i, &address));
        uint32_t reached;
        TRY(reach(taker, address, &reached));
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

static gompd_task_state_t state_of(uint64_t kind, bool is_held, const struct gompd_layer *layer)
{
    switch (kind) {
    case GOMPD_RAW_WAITING:
        return is_held ? gompd_task_blocked : gompd_task_queued;
    case GOMPD_RAW_OFFLOADED:
        return gompd_task_offloaded;
    case GOMPD_RAW_DETACHED:
        return gompd_task_detached;
    default:
        return layer && layer->is_current ? gompd_task_running : gompd_task_suspended;
    }
}

/* Settles one task's state, and adds the tasks that it leads to. */
static ompd_rc_t examine(struct taker *taker, uint32_t position)
{
    struct gompd_task_index *task_index = taker->task_index;
    struct gompd_indexed_task *counted = &task_index->tasks[position - 1];
    const struct gompd_layer *layer = gompd_task_index_layer(task_index, counted);
    ompd_addr_t address = counted->address;
    if (!address) {
        counted->state = state_of(GOMPD_RAW_IMPLICIT, false, layer);
        return ompd_rc_ok;
    }
    ompd_addr_t parent;
    ompd_addr_t group;
    ompd_addr_t successors;
    uint64_t items;
    uint64_t predecessors; /* not initialized without items */
    uint64_t kind;
    TRY(READ(taker->space, {F_TASK_PARENT, address, &parent}, {F_TASK_TASKGROUP, address, &group},
             {F_TASK_DEPENDERS, address, &successors}, {F_TASK_DEPEND_COUNT, address, &items},
             {F_TASK_NUM_DEPENDEES, address, &predecessors}, {F_TASK_KIND, address, &kind}));
    if (counted->is_explicit == (kind == GOMPD_RAW_IMPLICIT))
        return ompd_rc_error;
    counted->state = state_of(kind, items && predecessors, layer);

    if (counted->is_explicit && counted->state != gompd_task_blocked) {
        taker->admitted += kind != GOMPD_RAW_UNDEFERRED;
        /* The initial task comes first, and is the parent that undeferred tasks leave unnamed. */
        uint32_t found = task_index->region.level == 0 && kind == GOMPD_RAW_UNDEFERRED && !parent;
        if (parent)
            TRY(tolerate(task_index, reach(taker, parent, &found)));
        task_index->tasks[position - 1].parent = found;
    }
    TRY(reach_queue(taker, GOMPD_QUEUE_CHILDREN, F_TASK_CHILDREN_QUEUE, address));
    TRY(tolerate(task_index, reach_groups(taker, group)));
    return successors ? reach_successors(taker, position, successors) : ompd_rc_ok;
}

/* Adds a member's implicit task and the tasks of this region that lie on it. */
static ompd_rc_t add_member(struct taker *taker, const struct gompd_team *team, uint64_t number)
{
    struct gompd_space *space = taker->space;
    struct gompd_task_index *task_index = taker->task_index;
    struct gompd_member member;
    TRY(gompd_member_read(space, &task_index->region, team, number, &member));
    /* A forming team's implicit tasks are not initialized. */
    if (member.presence == gompd_member_pending)
        return ompd_rc_ok;
    struct gompd_task implicit = gompd_implicit_task(space, &task_index->region, number);
    struct gompd_indexed_task counted = {0};
    TRY(gompd_task_record(space, &implicit, &counted.address));
    uint32_t first;
    TRY(append(task_index, counted, &first));
    if (member.presence != gompd_member_present
        || (member.is_hidden && member.thread.pool != task_index->region.pool))
        return ompd_rc_ok;

    const struct gompd_task_stack *layers;
    ompd_rc_t rc = gompd_task_stack_of(space, &member.thread, &layers);
    task_index->has_unread_member |= rc != ompd_rc_ok;
    if (rc != ompd_rc_ok)
        return rc == ompd_rc_unavailable ? ompd_rc_ok : rc;
    for (size_t i = 0; i < layers->count; i++) {
        const struct gompd_layer *layer = &layers->items[i];
        if (gompd_region_id(&layer->task.region) != gompd_region_id(&task_index->region))
            continue;
        uint32_t position = first;
        if (gompd_task_is_explicit(&layer->task))
            TRY(reach(taker, layer->task.address, &position));
        TRY(gompd_map_put(&task_index->layers, position, (uintptr_t)layer));
    }
    return ompd_rc_ok;
}

/* A detached or suspended task whose parent has ended can be in no queue at all. */
static ompd_rc_t check_total(struct taker *taker, ompd_addr_t team)
{
    uint64_t locked;
    uint64_t total;
    TRY(READ(taker->space, {F_TEAM_TASK_LOCK, team, &locked}, {F_TEAM_TASK_COUNT, team, &total}));
    taker->task_index->is_incomplete |= !locked && taker->admitted < total;
    return ompd_rc_ok;
}

static ompd_rc_t take_index(struct taker *taker)
{
    struct gompd_task_index *task_index = taker->task_index;
    struct gompd_team team;
    TRY(gompd_region_team(taker->space, &task_index->region, &team));
    for (uint64_t number = 0; number < team.size; number++)
        TRY(tolerate(task_index, add_member(taker, &team, number)));
    if (team.address)
        TRY(reach_queue(taker, GOMPD_QUEUE_TEAM, F_TEAM_TASK_QUEUE, team.address));
    for (uint32_t position = 1; position <= task_index->count; position++)
        TRY(tolerate(task_index, examine(taker, position)));
    for (size_t i = 0; i < task_index->count; i++)
        if (task_index->tasks[i].parent)
            task_index->tasks[task_index->tasks[i].parent - 1].children++;
    return team.address ? tolerate(task_index, check_total(taker, team.address)) : ompd_rc_ok;
}

static ompd_rc_t build_index(struct gompd_space *space, const void *input, void *memo)
{
    struct taker taker = {.space = space, .task_index = memo};
    taker.task_index->region = *(const struct gompd_region *)input;
    ompd_rc_t rc = taker.task_index->region.ended_size ? ompd_rc_ok : take_index(&taker);
    gompd_map_clear(&taker.groups);
    return rc;
}

static void clear_index(struct gompd_memo *memo)
{
    struct gompd_task_index *task_index = (struct gompd_task_index *)memo;
    gompd_free(task_index->tasks);
    gompd_free(task_index->edges);
    gompd_map_clear(&task_index->index);
    gompd_map_clear(&task_index->layers);
}

ompd_rc_t gompd_task_index_of(struct gompd_space *space, const struct gompd_region *region,
                              const struct gompd_task_index **task_index)
{
    static const struct gompd_memo_type type = {
        GOMPD_MEMO_TASK_INDEX, sizeof(struct gompd_task_index), build_index, clear_index};
    return gompd_memo(space, &type, gompd_region_id(region), region, task_index);
}

gompd_id_t gompd_task_index_id(const struct gompd_task_index *task_index,
                               const struct gompd_indexed_task *counted)
{
    bool is_initial = task_index->region.level == 0 && !counted->is_explicit;
    return gompd_task_id(&(struct gompd_task){.region = task_index->region,
                                              .address = is_initial ? 0 : counted->address});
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

const struct gompd_layer *gompd_task_index_layer(const struct gompd_task_index *task_index,
                                                 const struct gompd_indexed_task *counted)
{
    uint64_t layer = 0;
    gompd_map_get(&task_index->layers, (uint64_t)(counted - task_index->tasks) + 1, &layer);
    return (const struct gompd_layer *)(uintptr_t)layer;
}
