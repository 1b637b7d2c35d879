/* Blocks are never unmapped, and no lock is taken, so the pool survives a fork. */
#include "region_pool.h"

enum { REGIONS_IN_BLOCK = 42 };

struct block {
    struct agent_region regions[REGIONS_IN_BLOCK];
    struct block *older;
};

static struct block first_block;
static struct block *newest = &first_block;

static bool claim(struct agent_region *region)
{
    return !__atomic_load_n(&region->is_claimed, __ATOMIC_RELAXED)
           && !__atomic_exchange_n(&region->is_claimed, true, __ATOMIC_ACQUIRE);
}

struct agent_region *agent_claim_region(void)
{
    struct block *head = __atomic_load_n(&newest, __ATOMIC_ACQUIRE);
    for (struct block *block = head; block; block = block->older)
        for (size_t i = 0; i < REGIONS_IN_BLOCK; i++)
            if (claim(&block->regions[i]))
                return &block->regions[i];

    struct block *block = agent_try_map(sizeof *block);
    if (!block)
        return NULL;
    block->regions[0].is_claimed = true;
    block->older = head;
    while (!__atomic_compare_exchange_n(&newest, &block->older, block, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    return &block->regions[0];
}

void agent_release_spare_regions(void)
{
    while (agent_self.spare_regions)
        __atomic_store_n(&agent_take_region()->is_claimed, false, __ATOMIC_RELEASE);
}
