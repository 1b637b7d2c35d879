/* The ICVs that OpenMP 6.0 has for leagues, devices and free-agent threads. */
#include "values.h"

enum {
    MAX_DEVICES = 1 << 12,
    ONCE_DONE = 2, /* in glibc's pthread_once_t */
    OFFLOAD_DISABLED = 2
};

/* Every reader has one signature, and most need only part of it. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

ompd_rc_t gompd_icv_league(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                           ompd_word_t *value)
{
    uint64_t number;
    uint64_t size;
    TRY(gompd_league_position(owner->space, owner->region, &owner->initial, &number, &size));
    *value = (ompd_word_t)(icv->source ? size : number);
    return ompd_rc_ok;
}

ompd_rc_t gompd_icv_generator(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                              ompd_word_t *value)
{
    ompd_team_generator_t generator;
    TRY(gompd_team_generator(owner->space, owner->region, &owner->initial, &generator));
    *value = generator;
    return ompd_rc_ok;
}

/* libgomp counts them when it first needs one, by loading its plugins. */
ompd_rc_t gompd_icv_device_count(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                                 ompd_word_t *value)
{
    struct gompd_target *target = owner->space->target;
    uint64_t once = 0;
    ATTEMPT(gompd_global_value(target, G_DEVICES_ONCE, &once));
    if (once == ONCE_DONE) {
        TRY(gompd_global_value(target, G_NUM_DEVICES, (uint64_t *)value));
        return *value >= 0 && *value <= MAX_DEVICES ? ompd_rc_ok : ompd_rc_error;
    }
    ompd_word_t offload;
    TRY(gompd_icv_number(owner, gompd_icv_find(ICV_TARGET_OFFLOAD), &offload));
    *value = 0;
    return offload == OFFLOAD_DISABLED ? ompd_rc_ok : ompd_rc_unavailable;
}

ompd_rc_t gompd_icv_devices(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                            struct gompd_text *text)
{
    ompd_word_t count;
    TRY(gompd_icv_device_count(owner, icv, &count));
    TRY(gompd_text_add(text, count ? "0" : ""));
    for (ompd_word_t device = 1; device < count; device++) {
        TRY(gompd_text_add(text, ","));
        TRY(gompd_text_add_signed(text, device));
    }
    return ompd_rc_ok;
}

/* No release that gompd knows has free-agent threads.  A newer one may. */
ompd_rc_t gompd_icv_free_agents(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                                ompd_word_t *value)
{
    *value = 0;
    return gompd_facts(owner->space->target)->gcc_major == GOMPD_UNKNOWN ? ompd_rc_unavailable
                                                                         : ompd_rc_ok;
}

ompd_rc_t gompd_icv_structured_limit(const struct gompd_icv_owner *owner,
                                     const struct gompd_icv *icv, ompd_word_t *value)
{
    TRY(gompd_icv_free_agents(owner, icv, value));
    return gompd_icv_thread_limit(owner, icv, value);
}

/* NOLINTEND(misc-unused-parameters) */
