#include "dependence.h"

#include "task_index.h"

/* An item's `is_in`: 0 writes.  From GCC 13, 2 is inoutset. */
enum { ACCESS_IN = 1 };

struct item {
    ompd_addr_t address;
    uint64_t access;
};

static ompd_rc_t count_items(struct gompd_space *space, ompd_addr_t task, uint64_t *count)
{
    TRY(gompd_getValue(space->target, F_TASK_DEPEND_COUNT, task, count));
    return *count <= GOMPD_MAX_DEPEND_ITEMS ? ompd_rc_ok : ompd_rc_error;
}

static ompd_rc_t read_item(struct gompd_space *space, ompd_addr_t task, uint64_t index,
                           struct item *item)
{
    ompd_addr_t at = gompd_at(space->target, F_TASK_DEPEND, task)
                     + index * gompd_sizeof(space->target, F_DEPEND);
    return READ(space, {F_DEPEND_ADDR, at, &item->address}, {F_DEPEND_IS_IN, at, &item->access});
}

/* Writes come first in a task's items, so the first of an address is the one that counts. */
static ompd_rc_t index_items(struct gompd_space *space, ompd_addr_t task,
                             struct gompd_map *accesses)
{
    uint64_t count;
    TRY(count_items(space, task, &count));
    for (uint64_t i = 0; i < count; i++) {
        struct item item;
        TRY(read_item(space, task, i, &item));
        if (item.address && !gompd_map_get(accesses, item.address, NULL))
            TRY(gompd_map_put(accesses, item.address, item.access));
    }
    return ompd_rc_ok;
}

/* Finds none for omp_all_memory. */
static ompd_rc_t find_conflict(struct gompd_space *space, const struct gompd_map *accesses,
                               gompd_dependence_info_t *info)
{
    uint64_t count;
    TRY(count_items(space, info->predecessor, &count));
    for (uint64_t i = 0; i < count && !info->address; i++) {
        struct item item;
        TRY(read_item(space, info->predecessor, i, &item));
        uint64_t access;
        if (gompd_map_get(accesses, item.address, &access) && (!access || access != item.access)) {
            info->address = item.address;
            info->is_in = access == ACCESS_IN;
        }
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_dependence_walk(struct gompd_space *space, const struct gompd_task *task,
                                gompd_dependence_visitor_t visit, void *data)
{
    const struct gompd_task_index *task_index;
    TRY(gompd_task_index_of(space, &task->region, &task_index));
    const struct gompd_indexed_task *indexed =
        gompd_task_index_find(task_index, gompd_task_id(task));
    if (!indexed)
        return ompd_rc_unavailable;

    struct gompd_map accesses = {0};
    ompd_rc_t rc = indexed->first_edge ? index_items(space, task->address, &accesses) : ompd_rc_ok;
    for (uint32_t edge = indexed->first_edge; edge && rc == ompd_rc_ok;
         edge = task_index->edges[edge - 1].next) {
        gompd_dependence_info_t info = {
            .size = sizeof info,
            .predecessor = task_index->tasks[task_index->edges[edge - 1].predecessor - 1].address,
            .is_in = GOMPD_UNKNOWN,
        };
        rc = find_conflict(space, &accesses, &info);
        if (rc == ompd_rc_ok && visit(&info, data))
            break;
    }
    gompd_map_clear(&accesses);
    ATTEMPT(rc);
    return rc == ompd_rc_ok && !task_index->is_damaged ? rc : ompd_rc_incomplete;
}
