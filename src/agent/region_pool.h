/* What a parallel region's threads share.

   It is not on the primary thread's stack, nor in its TLS: that thread may leave the region, or
   end, while a worker has yet to read it. */
#ifndef GOMPD_AGENT_REGION_POOL_H
#define GOMPD_AGENT_REGION_POOL_H

#include "agent.h"

/* All that a worker reads as a rule.  It fills one cache line, and has the next to itself too,
   since processors fetch them in pairs. */
struct brief {
    _Alignas(2 * CACHE_LINE) void *first_word; /* with task reductions, libgomp reads data[0] */
    agent_body_t body;
    void *data;
    struct agent_runtime *runtime;
    struct agent_thread *primary;
    const void *site;
    uint64_t id;
    uint32_t requested_size;
    uint32_t level : 29;
    bool turn : 1; /* its index in `briefs` */
    bool holds_workers : 1;
    bool has_loop : 1;
};

struct agent_region {
    /* Regions in a loop use them in turn, so that the primary thread can take one back from the
       workers' caches while they are still waking up to the other. */
    struct brief briefs[2];
    struct brief *brief;
    long loop_first;
    uint32_t workers_held;
    uint32_t workers_released;
    uint64_t arrivals;
    struct agent_frame *frame; /* the primary thread's */
    struct agent_region *next_spare;
    bool is_claimed; /* by a thread, which keeps it as a spare between regions */
};

#pragma GCC visibility push(hidden)

struct agent_region *agent_claim_region(void);
/* For a thread that ends. */
void agent_release_spare_regions(void);

#pragma GCC visibility pop

/* NULL without memory. */
static inline struct agent_region *agent_take_region(void)
{
    struct agent_region *region = agent_self.spare_regions;
    if (UNLIKELY(!region))
        return agent_claim_region();
    agent_self.spare_regions = region->next_spare;
    return region;
}

/* Only once no worker can read it. */
static inline void agent_return_region(struct agent_region *region)
{
    region->next_spare = agent_self.spare_regions;
    agent_self.spare_regions = region;
}

#endif
