#include "thread.h"

#include "../agent/agent.h"

/* From here on libgomp records the owner in its pool. */
enum { GCC_POOL_NAMES_OWNER = 9 };

/* After a fork, an owner gives orders to workers that do not exist, and so overwrites the records
   of the threads that have their stacks now.  One of those may own a pool itself. */
static bool is_overwritten_owner(struct gompd_space *space, const struct gompd_thread *thread)
{
    ompd_addr_t owner = 0;
    return thread->has_order && thread->at.number && thread->pool
           && gompd_pool_named_owner(space, thread->pool, &owner) == ompd_rc_ok
           && owner == thread->native.state;
}

ompd_rc_t gompd_thread_read(struct gompd_space *space, const struct gompd_native *native,
                            struct gompd_thread *thread)
{
    struct gompd_thread read = {.native = *native};
    read.at.address = gompd_at(space->target, F_THREAD_TS, native->state);
    ompd_addr_t fn;
    const struct gompd_slot slots[] = {{F_THREAD_FN, native->state, &fn},
                                       {F_THREAD_DATA, native->state, &read.data},
                                       POSITION_SLOTS(read.at),
                                       {F_THREAD_TASK, native->state, &read.task},
                                       {F_THREAD_THREAD_POOL, native->state, &read.pool}};
    TRY(native->lwp ? gompd_native_get_values(space->target, native, slots, COUNT_OF(slots))
                    : gompd_get_values(space->target, slots, COUNT_OF(slots)));
    /* A worker that has taken the order to end, whose argument is the pool, may outlive the
       pool. */
    if (read.at.number && !fn && read.data == read.pool)
        read.pool = 0;
    read.has_order = fn != 0;
    if (is_overwritten_owner(space, &read)) {
        read.at = (struct gompd_position){.address = read.at.address};
        read.task = 0;
    }
    read.has_near_task = gompd_native_near(space->target, native, read.task);
    if (native->is_main && read.pool && !read.at.number)
        space->main_state = native->state;
    *thread = read;
    return ompd_rc_ok;
}

ompd_rc_t gompd_thread_read_state(struct gompd_space *space, ompd_addr_t state,
                                  struct gompd_thread *thread)
{
    return gompd_thread_read(space, &(struct gompd_native){.state = state}, thread);
}

bool gompd_thread_used_openmp(const struct gompd_thread *thread)
{
    /* A number without a pool is left in a worker that is ending, or was written after a fork
       into a stack that another thread has taken over. */
    if (thread->at.number)
        return thread->pool != 0;
    return thread->pool || thread->task || thread->at.team;
}

ompd_rc_t gompd_thread_check(struct gompd_space *space, const struct gompd_thread *thread)
{
    bool known = thread->native.is_main || gompd_thread_used_openmp(thread);
    if (!known && space->agent)
        TRY(gompd_agent_knows(space->agent, &thread->native, &known));
    return known ? ompd_rc_ok : ompd_rc_unavailable;
}

static ompd_rc_t walk_one(struct gompd_space *space, const struct gompd_native *native,
                          gompd_thread_step *visit, void *data, bool *stop)
{
    struct gompd_thread thread;
    TRY(gompd_thread_read(space, native, &thread));
    ompd_rc_t rc = gompd_thread_check(space, &thread);
    if (rc != ompd_rc_ok)
        return rc == ompd_rc_unavailable ? ompd_rc_ok : rc;
    return visit(space, &thread, data, stop);
}

ompd_rc_t gompd_thread_walk(struct gompd_space *space, gompd_thread_step *visit, void *data)
{
    const struct gompd_native *natives;
    size_t count;
    ompd_rc_t result = gompd_native_list(space->target, &natives, &count);
    if (result != ompd_rc_ok && result != ompd_rc_incomplete)
        return result;

    bool stop = false;
    for (size_t i = 0; i < count && !stop; i++) {
        if (!natives[i].lwp)
            continue;
        ompd_rc_t rc = walk_one(space, &natives[i], visit, data, &stop);
        ATTEMPT(rc);
        if (rc != ompd_rc_ok)
            result = ompd_rc_incomplete;
    }
    return stop ? ompd_rc_ok : result;
}

ompd_rc_t gompd_pool_read(struct gompd_space *space, ompd_addr_t address, struct gompd_pool *pool)
{
    ompd_addr_t dock = gompd_at(space->target, F_POOL_THREADS_DOCK, address);
    struct gompd_pool read = {0};
    uint64_t total;
    uint64_t awaited;
    TRY(READ(space, {F_POOL_THREADS, address, &read.threads},
             {F_POOL_THREADS_SIZE, address, &read.capacity},
             {F_POOL_THREADS_USED, address, &read.used},
             {F_POOL_LAST_TEAM, address, &read.last_team}, {F_BARRIER_TOTAL, dock, &total},
             {F_BARRIER_AWAITED, dock, &awaited}));
    if (read.used > GOMPD_MAX_TEAM_SIZE)
        return ompd_rc_error;
    /* The dock is not initialized until the pool has had a worker. */
    if (read.used && awaited <= total)
        read.docked = total - awaited;
    *pool = read;
    return ompd_rc_ok;
}

ompd_rc_t gompd_pool_named_owner(struct gompd_space *space, ompd_addr_t pool, ompd_addr_t *owner)
{
    ompd_addr_t threads = 0;
    if (gompd_facts(space->target)->gcc_at_least >= GCC_POOL_NAMES_OWNER)
        TRY(gompd_getValue(space->target, F_POOL_THREADS, pool, &threads));
    *owner = 0;
    return threads ? gompd_read_pointer(space->target, threads, 0, owner) : ompd_rc_ok;
}

ompd_addr_t gompd_pool_dock_word(const struct gompd_space *space, ompd_addr_t pool)
{
    return gompd_at(space->target, F_BARRIER_GENERATION,
                    gompd_at(space->target, F_POOL_THREADS_DOCK, pool));
}
