/* SPDX-License-Identifier: MIT */
#include "solver.h"

typedef VECTOR(node_t) nodes_t;

node_t solver_add(struct solver *solver, enum needs needs, enum grade grade)
{
    return (node_t)VECTOR_ADD(solver->nodes, (struct job_node){.needs = needs, .grade = grade});
}

void solver_link(struct solver *solver, node_t from, node_t to)
{
    VECTOR_ADD(solver->edges, (struct job_edge){from, to});
}

static struct adjacency list_edges(const struct solver *solver, bool backwards)
{
    struct adjacency list = {allocate(solver->nodes.count + 1, sizeof *list.starts),
                             allocate(solver->edges.count, sizeof *list.nodes)};
    FOR_EACH (edge, solver->edges)
        list.starts[backwards ? edge->to : edge->from]++;
    for (size_t i = 0; i < solver->nodes.count; i++)
        list.starts[i + 1] += list.starts[i];
    /* Each start is now the end of its part, and moves back as that is filled. */
    for (size_t i = solver->edges.count; i-- > 0;) {
        struct job_edge edge = solver->edges.items[i];
        list.nodes[--list.starts[backwards ? edge.to : edge.from]] =
            backwards ? edge.from : edge.to;
    }
    return list;
}

/* Gives up the claims of each grade in turn, the lowest first, and sees what goes on without. */
static void grade_nodes(struct solver *solver)
{
    struct job_node *nodes = solver->nodes.items;
    uint32_t *lacking = allocate(solver->nodes.count, sizeof *lacking);
    for (node_t i = 0; i < solver->nodes.count; i++) {
        nodes[i].stuck = GRADE_PROVEN;
        lacking[i] = nodes[i].needs == NEEDS_ANY_OF
                         ? 1
                         : solver->awaited.starts[i + 1] - solver->awaited.starts[i];
    }
    nodes_t freed = {0};
    for (enum grade grade = GRADE_NONE; grade < GRADE_PROVEN; grade++) {
        for (node_t i = 0; i < solver->nodes.count; i++)
            if (nodes[i].stuck == GRADE_PROVEN && (nodes[i].grade == grade || !lacking[i])) {
                nodes[i].stuck = grade;
                VECTOR_ADD(freed, i);
            }
        while (freed.count) {
            node_t node = freed.items[--freed.count];
            FOR_ADJACENT (waiter, solver->waiters, node)
                if (nodes[*waiter].stuck == GRADE_PROVEN && --lacking[*waiter] == 0) {
                    nodes[*waiter].stuck = grade;
                    VECTOR_ADD(freed, *waiter);
                }
        }
    }
    free(freed.items);
    free(lacking);
}

/* Tarjan's algorithm, with a stack of its own: a ring may be 10,000 ranks long. */
struct search {
    struct solver *solver;
    struct visit {
        uint32_t number; /* from 1, in the order of the search */
        uint32_t lowest;
        uint32_t next_edge;
    } * visits;
    uint32_t visit_count;
    uint32_t component_count;
    nodes_t path;
    nodes_t open; /* visited, and in no component yet */
};

static void enter(struct search *search, node_t node)
{
    search->visit_count++;
    search->visits[node] = (struct visit){search->visit_count, search->visit_count,
                                          search->solver->awaited.starts[node]};
    VECTOR_ADD(search->path, node);
    VECTOR_ADD(search->open, node);
}

static void leave(struct search *search, node_t node)
{
    const struct visit *visit = &search->visits[node];
    if (--search->path.count) {
        struct visit *parent = &search->visits[search->path.items[search->path.count - 1]];
        parent->lowest = MIN(parent->lowest, visit->lowest);
    }
    if (visit->lowest != visit->number)
        return;
    search->component_count++;
    node_t member;
    do {
        member = search->open.items[--search->open.count];
        search->solver->nodes.items[member].component = search->component_count;
        VECTOR_ADD(search->solver->ordered, member);
    } while (member != node);
}

static void find_components(struct solver *solver)
{
    struct search search = {.solver = solver,
                            .visits = allocate(solver->nodes.count, sizeof *search.visits)};
    for (node_t start = 0; start < solver->nodes.count; start++) {
        if (!search.visits[start].number)
            enter(&search, start);
        while (search.path.count) {
            node_t node = search.path.items[search.path.count - 1];
            struct visit *visit = &search.visits[node];
            if (visit->next_edge == solver->awaited.starts[node + 1]) {
                leave(&search, node);
                continue;
            }
            node_t next = solver->awaited.nodes[visit->next_edge++];
            if (!solver_holds(solver, node, next) || solver->nodes.items[next].component)
                continue;
            if (search.visits[next].number)
                visit->lowest = MIN(visit->lowest, search.visits[next].number);
            else
                enter(&search, next);
        }
    }
    free(search.visits);
    free(search.path.items);
    free(search.open.items);
}

void solver_solve(struct solver *solver)
{
    solver->awaited = list_edges(solver, false);
    solver->waiters = list_edges(solver, true);
    grade_nodes(solver);
    find_components(solver);
}

void solver_free(struct solver *solver)
{
    free(solver->nodes.items);
    free(solver->edges.items);
    free(solver->awaited.starts);
    free(solver->awaited.nodes);
    free(solver->waiters.starts);
    free(solver->waiters.nodes);
    free(solver->ordered.items);
}
