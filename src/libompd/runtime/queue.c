#include "queue.h"

struct queue_walk {
    struct gompd_space *space;
    ompd_addr_t node_offset;
    gompd_queue_step *visit;
    void *data;
};

/* Tasks of one priority form a ring. */
static ompd_rc_t walk_ring(const struct queue_walk *walk, ompd_addr_t head)
{
    /* A mark that moves at each power of two finds a cycle that misses the head. */
    ompd_addr_t mark = head;
    ompd_addr_t node = head;
    for (uint64_t count = 1; node && count <= GOMPD_MAX_TASKS; count++) {
        ompd_addr_t next;
        TRY(gompd_getValue(walk->space->target, F_NODE_NEXT, node, &next));
        TRY(walk->visit(node - walk->node_offset, walk->data));
        if (next == head)
            return ompd_rc_ok;
        if (next == mark)
            break;
        if ((count & (count - 1)) == 0)
            mark = next;
        node = next;
    }
    return head ? ompd_rc_error : ompd_rc_ok;
}

struct tree_walk {
    ompd_addr_t *pending;
    size_t count;
    size_t capacity;
    struct gompd_map seen;
};

static ompd_rc_t push_node(struct tree_walk *tree, ompd_addr_t node)
{
    if (!node)
        return ompd_rc_ok;
    if (gompd_map_get(&tree->seen, node, NULL) || tree->seen.count >= GOMPD_MAX_TASKS)
        return ompd_rc_error;
    TRY(gompd_map_put(&tree->seen, node, 0));
    TRY(gompd_reserve(&tree->pending, &tree->capacity, tree->count + 1, sizeof *tree->pending));
    tree->pending[tree->count++] = node;
    return ompd_rc_ok;
}

/* With priorities, the rings hang in a splay tree. */
static ompd_rc_t walk_tree(const struct queue_walk *walk, struct tree_walk *tree, ompd_addr_t root)
{
    TRY(push_node(tree, root));
    while (tree->count) {
        ompd_addr_t node = tree->pending[--tree->count];
        ompd_addr_t head;
        ompd_addr_t left;
        ompd_addr_t right;
        TRY(READ(walk->space,
                 {F_LIST_TASKS, gompd_at(walk->space->target, F_SPLAY_KEY, node), &head},
                 {F_SPLAY_LEFT, node, &left}, {F_SPLAY_RIGHT, node, &right}));
        TRY(walk_ring(walk, head));
        TRY(push_node(tree, left));
        TRY(push_node(tree, right));
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_queue_walk(struct gompd_space *space, enum gompd_queue_kind kind, ompd_addr_t queue,
                           gompd_queue_step *visit, void *data)
{
    const struct gompd_target *target = space->target;
    struct queue_walk walk = {
        space, gompd_at(target, F_TASK_PNODE, 0) + kind * gompd_sizeof(target, F_NODE), visit,
        data};
    ompd_addr_t root;
    ompd_addr_t head;
    TRY(READ(space, {F_QUEUE_T, queue, &root},
             {F_LIST_TASKS, gompd_at(target, F_QUEUE_L, queue), &head}));
    if (!root)
        return walk_ring(&walk, head);

    struct tree_walk tree = {0};
    ompd_rc_t rc = walk_tree(&walk, &tree, root);
    gompd_free(tree.pending);
    gompd_map_clear(&tree.seen);
    return rc;
}
