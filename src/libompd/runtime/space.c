#include "space.h"

#include "../agent/agent.h"

ompd_rc_t gompd_space_open(struct gompd_space *space, ompd_address_space_context_t *context,
                           const char *module, char why[GOMPD_SENTENCE_SIZE])
{
    struct gompd_target *target;
    TRY(gompd_target_open(context, module, why, &target));
    *space = (struct gompd_space){.target = target};
    ompd_rc_t rc = gompd_agent_open(target, &space->agent);
    if (rc != ompd_rc_ok)
        gompd_target_close(target);
    return rc;
}

static void memo_free(struct gompd_memo *memo)
{
    if (memo->clear)
        memo->clear(memo);
    gompd_free(memo);
}

static void forget(struct gompd_space *space)
{
    while (space->memos) {
        struct gompd_memo *memo = space->memos;
        space->memos = memo->next;
        memo_free(memo);
    }
    for (size_t kind = 0; kind < GOMPD_MEMO_KINDS; kind++)
        gompd_map_clear(&space->memo_index[kind]);
    space->last_active.team = 0;
    if (space->agent)
        gompd_agent_forget(space->agent);
}

void gompd_space_close(struct gompd_space *space)
{
    forget(space);
    gompd_map_clear(&space->owners);
    gompd_map_clear(&space->call_roles);
    gompd_map_clear(&space->thread_starts);
    gompd_agent_close(space->agent);
    gompd_target_close(space->target);
}

void gompd_space_hold(struct gompd_space *space, bool bulk)
{
    space->holds++;
    gompd_target_hold(space->target, bulk);
}

void gompd_space_release(struct gompd_space *space, bool bulk)
{
    gompd_target_release(space->target, bulk);
    if (--space->holds == 0)
        forget(space);
}

static ompd_rc_t memo_build(struct gompd_space *space, const struct gompd_memo_type *type,
                            uint64_t key, const void *input, struct gompd_memo **out)
{
    struct gompd_memo *memo;
    TRY(gompd_alloc(1, type->size, &memo));
    memo->clear = type->clear;
    ompd_rc_t rc = type->build(space, input, memo);
    if (rc == ompd_rc_ok)
        rc = gompd_map_put(&space->memo_index[type->kind], key, (uintptr_t)memo);
    if (rc != ompd_rc_ok) {
        memo_free(memo);
        return rc;
    }
    memo->next = space->memos;
    space->memos = memo;
    *out = memo;
    return ompd_rc_ok;
}

ompd_rc_t gompd_memo(struct gompd_space *space, const struct gompd_memo_type *type, uint64_t key,
                     const void *input, void *out)
{
    uint64_t known;
    struct gompd_memo *memo;
    if (gompd_map_get(&space->memo_index[type->kind], key, &known))
        memo = (struct gompd_memo *)(uintptr_t)known;
    else
        TRY(memo_build(space, type, key, input, &memo));
    __builtin_memcpy(out, &memo, sizeof(void *));
    return ompd_rc_ok;
}
