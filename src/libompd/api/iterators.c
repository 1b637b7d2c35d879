/* Entry points that list things. */
#include "../runtime/dependence.h"
#include "../runtime/member.h"
#include "../runtime/pool.h"
#include "../runtime/task_index.h"
#include "handles.h"

struct iteration {
    ompd_address_space_handle_t *owner;
    union {
        gompd_thread_visitor_t thread;
        gompd_pool_visitor_t pool;
        gompd_region_visitor_t region;
    } visit;
    void *data;
    ompd_rc_t rc;
    struct gompd_map seen;
};

static ompd_rc_t visit_thread(struct gompd_space *space, const struct gompd_thread *thread,
                              void *data, bool *stop)
{
    (void)space;
    struct iteration *iteration = data;
    ompd_thread_handle_t lent = {.owner = iteration->owner, .native = thread->native};
    *stop = iteration->visit.thread(&lent, iteration->data);
    return ompd_rc_ok;
}

ompd_rc_t gompd_for_each_thread(ompd_address_space_handle_t *handle, gompd_thread_visitor_t visit,
                                void *data)
{
    ENTER_SPACE(handle, visit);
    struct iteration iteration = {.owner = handle, .visit.thread = visit, .data = data};
    return gompd_thread_walk(space, visit_thread, &iteration);
}

static ompd_rc_t visit_pool(struct gompd_space *space, const struct gompd_thread *thread,
                            void *data, bool *stop)
{
    struct iteration *iteration = data;
    if (!thread->pool || gompd_map_get(&iteration->seen, thread->pool, NULL))
        return ompd_rc_ok;
    TRY(gompd_map_put(&iteration->seen, thread->pool, 0));
    gompd_pool_info_t info;
    TRY(gompd_describe_pool(space, thread->pool, &info));
    *stop = iteration->visit.pool(&info, iteration->data);
    return ompd_rc_ok;
}

ompd_rc_t gompd_for_each_pool(ompd_address_space_handle_t *handle, gompd_pool_visitor_t visit,
                              void *data)
{
    ENTER_SPACE(handle, visit);
    struct iteration iteration = {.visit.pool = visit, .data = data};
    ompd_rc_t rc = gompd_thread_walk(space, visit_pool, &iteration);
    gompd_map_clear(&iteration.seen);
    return rc;
}

static bool visit_region(const struct gompd_region *region, void *data)
{
    struct iteration *iteration = data;
    ompd_parallel_handle_t lent;
    iteration->rc = gompd_parallel_handle_init(&lent, iteration->owner, region);
    return iteration->rc != ompd_rc_ok || iteration->visit.region(&lent, iteration->data);
}

ompd_rc_t gompd_for_each_region(ompd_address_space_handle_t *handle, gompd_region_visitor_t visit,
                                void *data)
{
    ENTER_SPACE(handle, visit);
    struct iteration iteration = {.owner = handle, .visit.region = visit, .data = data};
    TRY(gompd_region_walk(space, visit_region, &iteration));
    return iteration.rc;
}

ompd_rc_t gompd_for_each_member(ompd_parallel_handle_t *region, gompd_member_visitor_t visit,
                                void *data)
{
    ENTER_REGION(region, visit);
    struct gompd_team team;
    TRY(gompd_region_team(space, &region->region, &team));
    ompd_rc_t result = ompd_rc_ok;
    for (uint64_t number = 0; number < team.size; number++) {
        struct gompd_member member;
        ompd_rc_t rc = gompd_member_read(space, &region->region, &team, number, &member);
        ATTEMPT(rc);
        if (rc != ompd_rc_ok) {
            result = ompd_rc_incomplete;
            continue;
        }
        bool present = member.presence == gompd_member_present;
        gompd_member_info_t info = {sizeof info, (ompd_word_t)number, member.presence,
                                    member.thread.native.lwp};
        ompd_thread_handle_t lent = {.owner = region->owner, .native = member.thread.native};
        if (visit(&info, present ? &lent : NULL, data))
            return ompd_rc_ok;
    }
    return result;
}

static ompd_rc_t for_each_task(ompd_parallel_handle_t *region, bool started,
                               gompd_task_visitor_t visit, void *data)
{
    ENTER_REGION(region, visit);
    const struct gompd_task_index *task_index;
    TRY(gompd_task_index_of(space, &region->region, &task_index));
    ompd_task_handle_t model;
    TRY(gompd_task_handle_init(&model, region->owner,
                               &(struct gompd_task){.region = region->region}));
    struct gompd_initial_team team;
    TRY(gompd_initial_team_of_region(region, &team));
    if (team.is_lent || team.is_hidden)
        model.initial = (struct gompd_initial_ids){team.record->region.id, team.record->id};
    ompd_rc_t result = task_index->is_incomplete ? ompd_rc_incomplete : ompd_rc_ok;
    for (size_t i = 0; i < task_index->count; i++) {
        const struct gompd_indexed_task *indexed = &task_index->tasks[i];
        bool has_started =
            indexed->state == gompd_task_running || indexed->state == gompd_task_suspended;
        if (!indexed->state || has_started != started)
            continue;
        ompd_task_handle_t lent = model;
        ompd_rc_t rc = gompd_task_at(space, &region->region, indexed->address, &lent.task);
        ATTEMPT(rc);
        if (rc != ompd_rc_ok)
            result = ompd_rc_incomplete;
        else if (visit(&lent, data))
            return ompd_rc_ok;
    }
    return result;
}

ompd_rc_t gompd_for_each_running_task(ompd_parallel_handle_t *region, gompd_task_visitor_t visit,
                                      void *data)
{
    return for_each_task(region, true, visit, data);
}

ompd_rc_t gompd_for_each_pending_task(ompd_parallel_handle_t *region, gompd_task_visitor_t visit,
                                      void *data)
{
    return for_each_task(region, false, visit, data);
}

ompd_rc_t gompd_for_each_dependence(ompd_task_handle_t *task, gompd_dependence_visitor_t visit,
                                    void *data)
{
    ENTER_TASK(task, visit);
    return gompd_dependence_walk(space, &task->task, visit, data);
}
