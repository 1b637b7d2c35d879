/* Every task of a region that can be reached, with its state.

   No one list has them: queued tasks hang from the team, started and detached ones from their
   parent or taskgroup, undeferred ones from a thread, and blocked ones from a predecessor. */
#ifndef GOMPD_RUNTIME_TASK_INDEX_H
#define GOMPD_RUNTIME_TASK_INDEX_H

#include "task_stack.h"

/* Indexes are kept plus one, so that 0 is "none". */
struct gompd_indexed_task {
    ompd_addr_t address; /* 0 for an initial task without a record */
    uint32_t parent;
    uint32_t children;
    uint32_t first_edge;
    uint8_t state; /* gompd_task_state_t, or 0 if it could not be read */
    bool is_explicit;
};

struct gompd_edge {
    uint32_t predecessor;
    uint32_t next;
};

struct gompd_task_index {
    struct gompd_memo memo;
    struct gompd_region region;
    bool is_damaged;        /* some pointers could not be followed, so counts may be short */
    bool is_incomplete;     /* some tasks were not reached */
    bool has_unread_member; /* so a task on no known thread may be running */
    struct gompd_indexed_task *tasks;
    size_t count;
    size_t capacity;
    struct gompd_edge *edges;
    size_t edge_count;
    size_t edge_capacity;
    struct gompd_map index;   /* by address */
    struct gompd_map stacked; /* by index plus one, for tasks on a known thread */
};

ompd_rc_t gompd_task_index_of(struct gompd_space *space, const struct gompd_region *region,
                              const struct gompd_task_index **task_index);

/* NULL if the task index did not reach it. */
const struct gompd_indexed_task *gompd_task_index_find(const struct gompd_task_index *task_index,
                                                       gompd_id_t id);
gompd_id_t gompd_task_index_id(const struct gompd_task_index *task_index,
                               const struct gompd_indexed_task *indexed);
/* NULL unless its thread is known. */
const struct gompd_stacked_task *gompd_task_index_stacked(const struct gompd_task_index *task_index,
                                                          const struct gompd_indexed_task *indexed);

#endif
