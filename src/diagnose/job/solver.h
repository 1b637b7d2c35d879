/* A graph of things that wait for all or for any of others, and how sure it is that each waits for
   good.  Its time is linear in its size.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_JOB_SOLVER_H
#define DIAGNOSE_JOB_SOLVER_H

#include <stdbool.h>
#include <stdint.h>

#include "util/vector.h"

/* A scale: a chain of waits is as sure as its lowest grade. */
enum grade {
    GRADE_NONE = 0,    /* it goes on */
    GRADE_BUSY = 1,    /* it waits until a rank has done its work outside MPI */
    GRADE_UNKNOWN = 2, /* or for something that the report does not show */
    GRADE_SEEN = 3,    /* it seemed to wait at one moment */
    GRADE_LASTED = 4,
    GRADE_PROVEN = 5
};

typedef uint32_t node_t;

enum needs { NEEDS_ALL_OF, NEEDS_ANY_OF };

struct job_node {
    enum needs needs; /* one that needs any of none never goes on */
    enum grade grade; /* of the claim that it cannot go on without them */
    /* From solver_solve. */
    enum grade stuck;
    uint32_t component; /* of the nodes that reach each other by edges that hold */
};

struct job_edge {
    node_t from;
    node_t to;
};

/* For each node, the nodes at the other end of its edges. */
struct adjacency {
    uint32_t *starts;
    node_t *nodes;
};

/* Zero it to begin. */
struct solver {
    VECTOR(struct job_node) nodes;
    VECTOR(struct job_edge) edges;
    struct adjacency awaited;
    struct adjacency waiters;
    /* All nodes, by component; a component comes after those that it awaits. */
    VECTOR(node_t) ordered;
};

node_t solver_add(struct solver *solver, enum needs needs, enum grade grade);
void solver_link(struct solver *solver, node_t from, node_t to);
void solver_solve(struct solver *solver);
void solver_free(struct solver *solver);

static inline enum grade solver_stuck(const struct solver *solver, node_t node)
{
    return solver->nodes.items[node].stuck;
}

/* Whether an edge is a reason why `from` is as stuck as it is. */
static inline bool solver_holds(const struct solver *solver, node_t from, node_t to)
{
    enum grade stuck = solver_stuck(solver, from);
    return stuck != GRADE_NONE && solver_stuck(solver, to) >= stuck;
}

#define FOR_ADJACENT(other, adjacency, node)                                                       \
    for (const node_t *(other) = (adjacency).nodes + (adjacency).starts[node],                     \
                      *other##_stop = (adjacency).nodes + (adjacency).starts[(node) + 1];          \
         (other) != other##_stop; (other)++)

#endif
