#include "pool.h"

#include "losses.h"

/* An owner is gone from the child that one of its workers has forked. */
static ompd_rc_t describe_owner(struct gompd_space *space, ompd_addr_t state,
                                gompd_pool_info_t *info)
{
    struct gompd_native native = {0};
    ompd_rc_t listed = gompd_native_by_state(space->target, state, &native);
    if (listed != ompd_rc_unavailable)
        TRY(listed);
    info->owner = native.lwp;
    struct gompd_thread thread = {0};
    if (!native.lwp)
        ATTEMPT(gompd_thread_read_state(space, state, &thread));
    if (thread.pool != info->id)
        return ompd_rc_ok;
    if (listed == ompd_rc_ok || gompd_native_has_exited(space->target, state))
        info->exited++;
    else
        info->lost_in_fork++;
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
    if (state)
        TRY(describe_owner(space, state, info));
    const struct gompd_losses *losses;
    TRY(gompd_losses_of(space, address, &losses));
    for (size_t i = 0; i < losses->count; i++) {
        if (losses->items[i].presence == gompd_member_exited)
            info->exited++;
        else
            info->lost_in_fork++;
        info->cause_in_doubt |= !losses->items[i].is_proven;
    }
    return ompd_rc_ok;
}
