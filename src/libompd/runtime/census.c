#include "census.h"

#include "member.h"
#include "queue.h"

/* A task is in three queues at most, so more steps than this mean that queues are tangled. */
enum { STEPS_PER_TASK = 8, SPARE_STEPS = 1024 };

struct taker {
    struct gompd_space *space;
    struct gompd_census *census;
    struct gompd_map groups;
    size_t steps;
    uint64_t admitted; /* deferred tasks that no dependence holds, which the team counts too */
};

/* Damage in one place leaves the rest to be counted. */
static ompd_rc_t tolerate(struct gompd_census *census, ompd_rc_t rc)
{
    ATTEMPT(rc);
    census->is_damaged |= rc != ompd_rc_ok;
    census->is_incomplete |= census->is_damaged;
    return ompd_rc_ok;
}

static ompd_rc_t append(struct gompd_census *census, struct gompd_counted counted,
                        uint32_t *position)
{
    if (census->count == GOMPD_MAX_TASKS)
        return ompd_rc_error;
    TRY(gompd_reserve(&census->tasks, &census->capacity, census->count + 1, sizeof *census->tasks));
    if (counted.address)
        TRY(gompd_map_put(&census->index, counted.address, census->count + 1));
    census->tasks[census->count++] = counted;
    *position = (uint32_t)census->count;
    return ompd_rc_ok;
}

/* Implicit tasks are all added first, so one that is new here is explicit, or is damage. */
static ompd_rc_t reach(struct taker *taker, ompd_addr_t address, uint32_t *position)
{
    uint64_t known;
    if (gompd_map_get(&taker->census->index, address, &known)) {
        *position = (uint32_t)known;
        return ompd_rc_ok;
    }
    uint64_t kind = GOMPD_RAW_IMPLICIT;
    if (address)
        TRY(gompd_getValue(taker->space->target, F_TASK_KIND, address, &kind));
    if (kind == GOMPD_RAW_IMPLICIT || kind > GOMPD_RAW_DETACHED)
        return ompd_rc_error;
    return append(taker->census, (struct gompd_counted){.address = address, .is_explicit = true},
                  position);
}

static ompd_rc_t reach_queued(ompd_addr_t address, void *data)
{
    struct taker *taker = data;
    if (++taker->steps > STEPS_PER_TASK * taker->census->count + SPARE_STEPS)
        return ompd_rc_error;
    uint32_t position;
    return reach(taker, address, &position);
}

static ompd_rc_t reach_queue(struct taker *taker, enum gompd_queue_kind kind,
                             enum gompd_field field, ompd_addr_t base)
{
    ompd_addr_t queue = gompd_at(taker->space->target, field, base);
    return tolerate(taker->census,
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
    struct gompd_census *census = taker->census;
    struct gompd_target *target = taker->space->target;
    uint64_t count;
    uint64_t allocated;
    TRY(READ(taker->space, {F_DEPENDERS_N_ELEM, vector, &count},
             {F_DEPENDERS_ALLOCATED, vector, &allocated}));
    if (count > allocated || count > GOMPD_MAX_DEPENDENCES - census->edge_count)
        return ompd_rc_error;
    for (uint64_t i = 0; i < count; i++) {
        ompd_addr_t address;
        TRY(gompd_read_pointer(target, gompd_at(target, F_DEPENDERS_ELEM, vector), i, &address));
        uint32_t reached;
        TRY(reach(taker, address, &reached));
        TRY(gompd_reserve(&census->edges, &census->edge_capacity, census->edge_count + 1,
                          sizeof *census->edges));
        struct gompd_counted *successor = &census->tasks[reached - 1];
        if (!successor->is_explicit)
            return ompd_rc_error;
        census->edges[census->edge_count++] = (struct gompd_edge){position, successor->first_edge};
        successor->first_edge = (uint32_t)census->edge_count;
        /* Its own pointer is not cleared when the parent ends, but they are siblings. */
        successor->parent = census->tasks[position - 1].parent;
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
    struct gompd_census *census = taker->census;
    struct gompd_counted *counted = &census->tasks[position - 1];
    const struct gompd_layer *layer = gompd_census_layer(census, counted);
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
        uint32_t found = census->region.level == 0 && kind == GOMPD_RAW_UNDEFERRED && !parent;
        if (parent)
            TRY(tolerate(census, reach(taker, parent, &found)));
        census->tasks[position - 1].parent = found;
    }
    TRY(reach_queue(taker, GOMPD_QUEUE_CHILDREN, F_TASK_CHILDREN_QUEUE, address));
    TRY(tolerate(census, reach_groups(taker, group)));
    return successors ? reach_successors(taker, position, successors) : ompd_rc_ok;
}

/* Adds a member's implicit task and the tasks of this region that lie on it. */
static ompd_rc_t add_member(struct taker *taker, const struct gompd_team *team, uint64_t number)
{
    struct gompd_space *space = taker->space;
    struct gompd_census *census = taker->census;
    struct gompd_member member;
    TRY(gompd_member_read(space, &census->region, team, number, &member));
    /* A forming team's implicit tasks are not initialized. */
    if (member.presence == gompd_member_pending)
        return ompd_rc_ok;
    struct gompd_task implicit = gompd_implicit_task(space, &census->region, number);
    struct gompd_counted counted = {0};
    TRY(gompd_task_record(space, &implicit, &counted.address));
    uint32_t first;
    TRY(append(census, counted, &first));
    if (member.presence != gompd_member_present
        || (member.is_hidden && member.thread.pool != census->region.pool))
        return ompd_rc_ok;

    const struct gompd_layers *layers;
    ompd_rc_t rc = gompd_layers_of(space, &member.thread, &layers);
    census->has_unread_member |= rc != ompd_rc_ok;
    if (rc != ompd_rc_ok)
        return rc == ompd_rc_unavailable ? ompd_rc_ok : rc;
    for (size_t i = 0; i < layers->count; i++) {
        const struct gompd_layer *layer = &layers->items[i];
        if (gompd_region_id(&layer->task.region) != gompd_region_id(&census->region))
            continue;
        uint32_t position = first;
        if (gompd_task_is_explicit(&layer->task))
            TRY(reach(taker, layer->task.address, &position));
        TRY(gompd_map_put(&census->layers, position, (uintptr_t)layer));
    }
    return ompd_rc_ok;
}

/* A detached or suspended task whose parent has ended can be in no queue at all. */
static ompd_rc_t check_total(struct taker *taker, ompd_addr_t team)
{
    uint64_t locked;
    uint64_t total;
    TRY(READ(taker->space, {F_TEAM_TASK_LOCK, team, &locked}, {F_TEAM_TASK_COUNT, team, &total}));
    taker->census->is_incomplete |= !locked && taker->admitted < total;
    return ompd_rc_ok;
}

static ompd_rc_t take_census(struct taker *taker)
{
    struct gompd_census *census = taker->census;
    struct gompd_team team;
    TRY(gompd_region_team(taker->space, &census->region, &team));
    for (uint64_t number = 0; number < team.size; number++)
        TRY(tolerate(census, add_member(taker, &team, number)));
    if (team.address)
        TRY(reach_queue(taker, GOMPD_QUEUE_TEAM, F_TEAM_TASK_QUEUE, team.address));
    for (uint32_t position = 1; position <= census->count; position++)
        TRY(tolerate(census, examine(taker, position)));
    for (size_t i = 0; i < census->count; i++)
        if (census->tasks[i].parent)
            census->tasks[census->tasks[i].parent - 1].children++;
    return team.address ? tolerate(census, check_total(taker, team.address)) : ompd_rc_ok;
}

static ompd_rc_t build_census(struct gompd_space *space, const void *input, void *memo)
{
    struct taker taker = {.space = space, .census = memo};
    taker.census->region = *(const struct gompd_region *)input;
    ompd_rc_t rc = taker.census->region.ended_size ? ompd_rc_ok : take_census(&taker);
    gompd_map_clear(&taker.groups);
    return rc;
}

static void clear_census(struct gompd_memo *memo)
{
    struct gompd_census *census = (struct gompd_census *)memo;
    gompd_free(census->tasks);
    gompd_free(census->edges);
    gompd_map_clear(&census->index);
    gompd_map_clear(&census->layers);
}

ompd_rc_t gompd_census_of(struct gompd_space *space, const struct gompd_region *region,
                          const struct gompd_census **census)
{
    static const struct gompd_memo_type type = {GOMPD_MEMO_CENSUS, sizeof(struct gompd_census),
                                                build_census, clear_census};
    return gompd_memo(space, &type, gompd_region_id(region), region, census);
}

gompd_id_t gompd_census_id(const struct gompd_census *census, const struct gompd_counted *counted)
{
    bool is_initial = census->region.level == 0 && !counted->is_explicit;
    return gompd_task_id(&(struct gompd_task){.region = census->region,
                                              .address = is_initial ? 0 : counted->address});
}

const struct gompd_counted *gompd_census_find(const struct gompd_census *census, gompd_id_t id)
{
    uint64_t position = 1;
    gompd_map_get(&census->index, id, &position);
    if (position > census->count || gompd_census_id(census, &census->tasks[position - 1]) != id)
        return NULL;
    return &census->tasks[position - 1];
}

const struct gompd_layer *gompd_census_layer(const struct gompd_census *census,
                                             const struct gompd_counted *counted)
{
    uint64_t layer = 0;
    gompd_map_get(&census->layers, (uint64_t)(counted - census->tasks) + 1, &layer);
    return (const struct gompd_layer *)(uintptr_t)layer;
}
