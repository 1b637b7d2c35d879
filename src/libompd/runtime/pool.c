#include "pool.h"

/* Adds the thread of that number to the counts if it is gone. */
static ompd_rc_t count_gone(struct gompd_space *space, ompd_addr_t state, uint64_t number,
                            gompd_pool_info_t *info)
{
    struct gompd_native native = {0};
    ompd_rc_t listed = gompd_native_by_state(space->target, state, &native);
    if (listed != ompd_rc_unavailable)
        TRY(listed);
    if (native.lwp)
        return ompd_rc_ok;
    /* The slot of a worker that has yet to start is garbage, or names one that has retired. */
    struct gompd_thread thread = {0};
    ATTEMPT(gompd_thread_read_state(space, state, &thread));
    if (thread.pool != info->id || (number && (!thread.task || thread.at.number != number)))
        return ompd_rc_ok;
    if (listed == ompd_rc_ok || gompd_native_has_exited(space->target, state))
        info->exited++;
    else
        info->lost_in_fork++;
    return ompd_rc_ok;
}

/* A forked child's new workers take over the lost ones' stacks, so no slot looks gone.  But an
   owner docks only after it has created every worker: if all threads are docked, none is to come.
 */
static ompd_rc_t count_replaced(struct gompd_space *space, const struct gompd_pool *pool,
                                gompd_pool_info_t *info)
{
    const struct gompd_native *natives;
    size_t count;
    TRY(gompd_native_list(space->target, &natives, &count));
    uint64_t live = 0;
    for (size_t i = 0; i < count && live <= pool->docked; i++)
        live += natives[i].lwp != 0;
    if (live <= pool->docked && live < pool->used)
        info->lost_in_fork = (ompd_word_t)(pool->used - live);
    return ompd_rc_ok;
}

ompd_rc_t gompd_describe_pool(struct gompd_space *space, ompd_addr_t address,
                              gompd_pool_info_t *info)
{
    struct gompd_pool pool;
    TRY(gompd_pool_read(space, address, &pool));
    *info = (gompd_pool_info_t){
        .size = sizeof *info,
        .id = address,
        .workers = pool.used ? (ompd_word_t)pool.used - 1 : 0,
        .docked = (ompd_word_t)pool.docked,
    };
    ompd_addr_t state = 0;
    ATTEMPT(gompd_pool_owner(space, address, &state));
    if (state) {
        struct gompd_native owner = {0};
        ATTEMPT(gompd_native_by_state(space->target, state, &owner));
        info->owner = owner.lwp;
        TRY(count_gone(space, state, 0, info));
    }
    /* The count grows a moment before the array does. */
    for (uint64_t number = 1; number < pool.used && number < pool.capacity && pool.threads;
         number++) {
        TRY(gompd_read_pointer(space->target, pool.threads, number, &state));
        if (state)
            TRY(count_gone(space, state, number, info));
    }
    if (pool.docked && !info->exited && !info->lost_in_fork)
        ATTEMPT(count_replaced(space, &pool, info));
    return ompd_rc_ok;
}
