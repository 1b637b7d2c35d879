/* Who holds each lock.  Each thread lists its own, and a holder is named only if nothing speaks
   against it: another thread's list, the lock's word, or the filter of disowned locks. */
#include "private.h"

struct gompd_held_lock {
    gompd_lock_info_t info;
    bool ours;     /* taken through this runtime */
    bool withheld; /* it is held, but perhaps not by this thread */
};

ompd_rc_t gompd_agent_lock_address(struct gompd_agent *agent, uint64_t kind, ompd_addr_t object,
                                   ompd_addr_t *address)
{
    *address = kind >= FRAME_LOCK && kind <= FRAME_NAMED_CRITICAL ? object : 0;
    if (kind != FRAME_CRITICAL && kind != FRAME_ATOMIC)
        return ompd_rc_ok;
    ompd_rc_t rc = gompd_global_address(
        agent->target, kind == FRAME_CRITICAL ? G_CRITICAL_LOCK : G_ATOMIC_LOCK, address);
    return rc == ompd_rc_nomem ? rc : ompd_rc_ok;
}

static ompd_rc_t is_disowned(struct gompd_agent *agent, ompd_addr_t lock, bool *disowned)
{
    uint32_t bit = agent_disowned_bit(lock);
    uint64_t byte;
    TRY(gompd_read_integer(agent->target, agent->disowned + bit / 8, 1, &byte));
    *disowned = byte & (1u << (bit % 8));
    return ompd_rc_ok;
}

/* Gives the address of the lock's word, or 0 if the lock is free. */
static ompd_rc_t find_taken_word(struct gompd_agent *agent, uint64_t kind, ompd_addr_t address,
                                 ompd_addr_t *word)
{
    *word = address;
    if (kind == FRAME_FORTRAN_NEST_LOCK)
        TRY(gompd_read_pointer(agent->target, address, 0, word));
    uint64_t value;
    TRY(gompd_read_integer(agent->target, *word, sizeof(uint32_t), &value));
    if (!value)
        *word = 0;
    return ompd_rc_ok;
}

static ompd_rc_t index_lock(struct gompd_lock_index *index, ompd_addr_t address)
{
    uint64_t other;
    if (gompd_map_get(&index->by_address, address, &other)) {
        index->locks[other].withheld = true;
        index->locks[index->count - 1].withheld = true;
    }
    return gompd_map_put(&index->by_address, address, index->count - 1);
}

static ompd_rc_t add_lock(struct gompd_agent *agent, gompd_lwp_t holder, ompd_addr_t at)
{
    struct gompd_lock_index *index = &agent->locks;
    uint64_t object, site, runtime, kind, depth;
    TRY(AGENT_READ(agent, {F_AGENT_HELD_LOCK, at, &object}, {F_AGENT_HELD_SITE, at, &site},
                   {F_AGENT_HELD_RUNTIME, at, &runtime}, {F_AGENT_HELD_KIND, at, &kind},
                   {F_AGENT_HELD_DEPTH, at, &depth}));
    if (!object) /* the entry is being moved */
        return ompd_rc_ok;
    if (kind < FRAME_LOCK || kind > FRAME_ATOMIC)
        return ompd_rc_error;
    struct gompd_held_lock lock = {{.size = sizeof lock.info,
                                    .kind = gompd_agent_describe_call(kind).wait,
                                    .holder = holder,
                                    .held_from = gompd_agent_site(agent, site),
                                    .depth = depth},
                                   .ours = runtime == agent->runtime};
    if (kind >= FRAME_CRITICAL && !lock.ours)
        return ompd_rc_ok;
    TRY(gompd_agent_lock_address(agent, kind, object, &lock.info.address));

    /* A disowned lock may have been freed, and some tools crash on a failed read. */
    if (kind < FRAME_NAMED_CRITICAL)
        TRY(is_disowned(agent, object, &lock.withheld));
    ompd_addr_t word = 0;
    if (lock.info.address && !lock.withheld) {
        TRY(find_taken_word(agent, kind, lock.info.address, &word));
        if (!word)
            return ompd_rc_ok;
    }

    TRY(gompd_reserve(&index->locks, &index->capacity, index->count + 1, sizeof lock));
    index->locks[index->count++] = lock;
    if (word && word != lock.info.address)
        TRY(index_lock(index, lock.info.address));
    return word ? index_lock(index, word) : ompd_rc_ok;
}

/* Damage costs only the entry or the thread that has it. */
static ompd_rc_t tolerate(struct gompd_lock_index *index, ompd_rc_t rc)
{
    index->incomplete |= rc != ompd_rc_ok;
    return rc == ompd_rc_nomem ? rc : ompd_rc_ok;
}

static ompd_rc_t add_thread(struct gompd_agent *agent, struct gompd_native native)
{
    ompd_addr_t record = gompd_agent_record_of(agent, &native);
    ompd_addr_t held = gompd_at(agent->target, F_AGENT_THREAD_HELD, record);
    ompd_size_t size = gompd_sizeof(agent->target, F_agent_held);
    uint64_t count;
    TRY(gompd_getValue(agent->target, F_AGENT_THREAD_HELD_COUNT, record, &count));
    if (count > GOMPD_AGENT_MAX_HELD
        || count * size > gompd_sizeof(agent->target, F_AGENT_THREAD_HELD))
        return ompd_rc_error;
    for (uint64_t i = 0; i < count; i++)
        TRY(tolerate(&agent->locks, add_lock(agent, native.lwp, held + i * size)));
    return ompd_rc_ok;
}

static ompd_rc_t add_threads(struct gompd_agent *agent)
{
    const struct gompd_native *threads;
    size_t count;
    ompd_rc_t rc = gompd_native_list(agent->target, &threads, &count);
    if (rc != ompd_rc_ok && rc != ompd_rc_incomplete)
        return rc;
    agent->locks.incomplete = rc == ompd_rc_incomplete;
    for (size_t i = 0; i < count; i++)
        if (threads[i].lwp)
            TRY(tolerate(&agent->locks, add_thread(agent, threads[i])));
    return ompd_rc_ok;
}

static ompd_rc_t build_index(struct gompd_agent *agent)
{
    if (agent->locks.built)
        return ompd_rc_ok;
    TRY(gompd_agent_refresh(agent));
    ompd_rc_t rc = add_threads(agent);
    if (rc != ompd_rc_ok)
        gompd_agent_forget_locks(agent);
    agent->locks.built = rc == ompd_rc_ok;
    return rc;
}

void gompd_agent_forget_locks(struct gompd_agent *agent)
{
    gompd_free(agent->locks.locks);
    gompd_map_clear(&agent->locks.by_address);
    agent->locks = (struct gompd_lock_index){0};
}

ompd_rc_t gompd_agent_find_holder(struct gompd_agent *agent, ompd_addr_t address,
                                  gompd_lock_info_t *lock)
{
    TRY(build_index(agent));
    uint64_t i;
    if (!address || !gompd_map_get(&agent->locks.by_address, address, &i)
        || agent->locks.locks[i].withheld)
        return ompd_rc_unavailable;
    *lock = agent->locks.locks[i].info;
    return ompd_rc_ok;
}

ompd_rc_t gompd_agent_for_each_lock(struct gompd_agent *agent, gompd_lock_visitor_t visit,
                                    void *data)
{
    gompd_agent_info_t info;
    TRY(gompd_agent_get_info(agent, &info));
    TRY(build_index(agent));
    bool incomplete = agent->locks.incomplete || info.locks_full;
    for (size_t i = 0; i < agent->locks.count; i++) {
        const struct gompd_held_lock *lock = &agent->locks.locks[i];
        incomplete |= lock->ours && lock->withheld;
        if (lock->ours && !lock->withheld && visit(&lock->info, data))
            return ompd_rc_ok;
    }
    return incomplete ? ompd_rc_incomplete : ompd_rc_ok;
}
