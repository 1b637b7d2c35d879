/* A process with one of nearly everything, for tests and fuzzers to start from. */
#ifndef MOCK_SCENE_H
#define MOCK_SCENE_H

#include "mock.h"

/* Each thread's LWP is SCENE_LWP plus its place here. */
enum scene_thread {
    MAIN,      /* number 0 of the outer team, with tasks that are queued and blocked */
    NESTING,   /* number 1, and the primary thread of the inner team */
    TASKING,   /* number 2, in an undeferred final task within a deferred one */
    NESTED,    /* number 1 of the inner team, at its last barrier */
    SERIAL,    /* another initial thread, whose region has ended */
    IDLE,      /* its worker */
    BYSTANDER, /* no OpenMP thread */
    SCENE_THREADS
};

enum { SCENE_LWP = 100, SCENE_QUEUED = 4, SCENE_BLOCKED = 2, SCENE_FUNCTION = 0x401000 };

struct scene {
    mock_t *mock;
    size_t start; /* the offset in its memory from which threads, teams and tasks lie */
    ompd_addr_t threads[SCENE_THREADS];
    ompd_addr_t outer;
    ompd_addr_t inner;
    ompd_addr_t deferred;
    ompd_addr_t undeferred;
    ompd_addr_t queued[SCENE_QUEUED];   /* with priorities 5, 9, 2 and 5 */
    ompd_addr_t blocked[SCENE_BLOCKED]; /* a chain behind queued[0] */
    ompd_addr_t share;
    ompd_addr_t lock; /* with the agent: MAIN holds it, and NESTING waits */
};

struct scene scene_new(struct mock_options options);
/* The part of scene_new that is in agent.c. */
void scene_add_agent(struct scene *scene);

#endif
