#include "values.h"

#include "../agent/agent.h"
#include "startup.h"

enum { FORMAT_PIECE = 256, MAX_FORMAT_LENGTH = 1 << 16 };

static ompd_rc_t find_members(const struct gompd_icv_owner *owner, ompd_addr_t *icvs)
{
    struct gompd_target *target = owner->space->target;
    if (owner->initial.is_hidden)
        return ompd_rc_unavailable;
    if (owner->task)
        return gompd_task_icvs(owner->space, owner->task, icvs);
    if (owner->thread && owner->thread->task)
        return gompd_getAddress(target, F_TASK_ICV, owner->thread->task, icvs);
    return gompd_global_address(target, G_ICV, icvs);
}

ompd_rc_t gompd_icv_read_member(const struct gompd_icv_owner *owner, enum gompd_field field,
                                uint64_t *value)
{
    ompd_addr_t icvs;
    TRY(find_members(owner, &icvs));
    return gompd_getValue(owner->space->target, field, icvs, value);
}

static ompd_rc_t read_setting(const struct gompd_icv_owner *owner, enum gompd_setting setting,
                              struct gompd_items *items)
{
    return gompd_startup_get(owner->space->target, &owner->space->startup, setting, items);
}

ompd_rc_t gompd_icv_add_value(struct gompd_text *text, const struct gompd_name *names,
                              ompd_word_t value)
{
    const char *name = names ? gompd_name_of(names, (uint64_t)value) : NULL;
    return name ? gompd_text_add(text, name) : gompd_text_add_signed(text, value);
}

/* Every reader has one signature, and most need only part of it. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

ompd_rc_t gompd_icv_constant(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                             ompd_word_t *value)
{
    *value = icv->source;
    return ompd_rc_ok;
}

ompd_rc_t gompd_icv_member(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                           ompd_word_t *value)
{
    return gompd_icv_read_member(owner, icv->source, (uint64_t *)value);
}

ompd_rc_t gompd_icv_global(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                           ompd_word_t *value)
{
    return gompd_global_value(owner->space->target, icv->source, (uint64_t *)value);
}

ompd_rc_t gompd_icv_setting(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                            ompd_word_t *value)
{
    struct gompd_items items;
    TRY(read_setting(owner, icv->source, &items));
    *value = items.item[0] > INT64_MAX ? INT64_MAX : (ompd_word_t)items.item[0];
    return ompd_rc_ok;
}

ompd_rc_t gompd_icv_setting_text(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                                 struct gompd_text *text)
{
    struct gompd_items items;
    TRY(read_setting(owner, icv->source, &items));
    return gompd_text_add_unsigned(text, items.item[0]);
}

static ompd_rc_t read_stacksize(const struct gompd_icv_owner *owner, uint64_t *size)
{
    struct gompd_items items;
    TRY(read_setting(owner, GOMPD_SETTING_STACKSIZE, &items));
    *size = items.item[0] < gompd_native_min_stack(owner->space->target) ? 0 : items.item[0];
    return ompd_rc_ok;
}

ompd_rc_t gompd_icv_stacksize(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                              ompd_word_t *value)
{
    uint64_t size;
    TRY(read_stacksize(owner, &size));
    *value = size > INT64_MAX ? INT64_MAX : (ompd_word_t)size;
    return ompd_rc_ok;
}

ompd_rc_t gompd_icv_stacksize_text(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                                   struct gompd_text *text)
{
    uint64_t size;
    TRY(read_stacksize(owner, &size));
    return gompd_text_add_unsigned(text, size);
}

static ompd_rc_t read_first_item(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                                 ompd_word_t *value)
{
    enum gompd_field field =
        icv->source == GOMPD_SETTING_BIND ? F_ICV_BIND_VAR : F_ICV_NTHREADS_VAR;
    return gompd_icv_read_member(owner, field, (uint64_t *)value);
}

/* The index, in a list by nesting level, of the first item that the owner has not used. */
static uint64_t next_level(const struct gompd_icv_owner *owner)
{
    if (owner->task)
        return owner->task->region.level + 1;
    return owner->thread ? owner->thread->at.level + 1 : 1;
}

ompd_rc_t gompd_icv_list(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                         ompd_word_t *value)
{
    struct gompd_items items;
    TRY(read_first_item(owner, icv, value));
    ompd_rc_t rc = read_setting(owner, icv->source, &items);
    if (rc == ompd_rc_nomem)
        return rc;
    /* The first item is certain even where the others are not. */
    return rc != ompd_rc_ok || next_level(owner) < items.count ? ompd_rc_incomplete : ompd_rc_ok;
}

ompd_rc_t gompd_icv_list_text(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                              struct gompd_text *text)
{
    ompd_word_t first;
    struct gompd_items items;
    TRY(read_first_item(owner, icv, &first));
    TRY(read_setting(owner, icv->source, &items));
    TRY(gompd_icv_add_value(text, icv->names, first));
    for (uint64_t level = next_level(owner); level < items.count; level++) {
        TRY(gompd_text_add(text, ","));
        TRY(gompd_icv_add_value(text, icv->names, (ompd_word_t)items.item[level]));
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_icv_debug(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                          ompd_word_t *value)
{
    *value = owner->space->agent && gompd_agent_debug_enabled(owner->space->agent);
    return ompd_rc_ok;
}

ompd_rc_t gompd_icv_default_device(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                                   ompd_word_t *value)
{
    TRY(gompd_icv_read_member(owner, F_ICV_DEFAULT_DEVICE_VAR, (uint64_t *)value));
    /* GCC 14 and later settle it only when they first look for devices. */
    return *value == INT32_MIN ? ompd_rc_unavailable : ompd_rc_ok;
}

ompd_rc_t gompd_icv_thread_limit(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                                 ompd_word_t *value)
{
    /* A team's own limit has taken the place of this one. */
    if (owner->initial.is_lent && owner->task->kind == gompd_task_initial)
        return ompd_rc_unavailable;
    uint64_t limit;
    TRY(gompd_icv_read_member(owner, F_ICV_THREAD_LIMIT_VAR, &limit));
    *value = limit > INT32_MAX ? INT32_MAX : (ompd_word_t)limit;
    return ompd_rc_ok;
}

ompd_rc_t gompd_icv_max_active_levels(const struct gompd_icv_owner *owner,
                                      const struct gompd_icv *icv, ompd_word_t *value)
{
    struct gompd_target *target = owner->space->target;
    if (gompd_has(target, F_ICV_MAX_ACTIVE_LEVELS_VAR))
        return gompd_icv_read_member(owner, F_ICV_MAX_ACTIVE_LEVELS_VAR, (uint64_t *)value);
    return gompd_global_value(target, G_MAX_ACTIVE_LEVELS, (uint64_t *)value);
}

ompd_rc_t gompd_icv_allocator(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                              ompd_word_t *value)
{
    *value = 0;
    if (owner->thread)
        TRY(gompd_getValue(owner->space->target, F_STATE_DEF_ALLOCATOR, owner->thread->at.address,
                           (uint64_t *)value));
    return *value ? ompd_rc_ok : gompd_icv_setting(owner, icv, value);
}

ompd_rc_t gompd_icv_level(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                          ompd_word_t *value)
{
    *value = (ompd_word_t)owner->region->level;
    return ompd_rc_ok;
}

ompd_rc_t gompd_icv_active_level(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                                 ompd_word_t *value)
{
    *value = (ompd_word_t)owner->region->active_level;
    return ompd_rc_ok;
}

ompd_rc_t gompd_icv_team_size(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                              ompd_word_t *value)
{
    struct gompd_team team;
    TRY(gompd_region_team(owner->space, owner->region, &team));
    *value = (ompd_word_t)team.size;
    return ompd_rc_ok;
}

ompd_rc_t gompd_icv_thread_num(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                               ompd_word_t *value)
{
    *value = (ompd_word_t)owner->thread->at.number;
    return ompd_rc_ok;
}

ompd_rc_t gompd_icv_task_kind(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                              ompd_word_t *value)
{
    *value = gompd_task_is_explicit(owner->task) == (icv->source != 0);
    return ompd_rc_ok;
}

ompd_rc_t gompd_icv_final(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                          ompd_word_t *value)
{
    *value = 0;
    if (!gompd_task_is_explicit(owner->task))
        return ompd_rc_ok;
    return gompd_getValue(owner->space->target, F_TASK_FINAL_TASK, owner->task->address,
                          (uint64_t *)value);
}

ompd_rc_t gompd_icv_read_schedule(const struct gompd_icv_owner *owner,
                                  struct gompd_run_schedule *schedule)
{
    ompd_addr_t icvs;
    uint64_t kind;
    uint64_t chunk;
    TRY(find_members(owner, &icvs));
    TRY(READ(owner->space, {F_ICV_RUN_SCHED_VAR, icvs, &kind},
             {F_ICV_RUN_SCHED_CHUNK_SIZE, icvs, &chunk}));
    schedule->kind = kind & ~(uint64_t)GOMPD_KIND_MONOTONIC;
    schedule->monotonic = kind != schedule->kind;
    schedule->chunk = (ompd_word_t)chunk;
    schedule->name = gompd_name_of(gompd_schedule_names, schedule->kind);
    return schedule->name ? ompd_rc_ok : ompd_rc_error;
}

ompd_rc_t gompd_icv_schedule(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                             struct gompd_text *text)
{
    struct gompd_run_schedule schedule;
    TRY(gompd_icv_read_schedule(owner, &schedule));
    /* A static schedule is monotonic with or without the flag. */
    if (schedule.monotonic && schedule.kind != GOMPD_KIND_STATIC)
        TRY(gompd_text_add(text, "monotonic:"));
    TRY(gompd_text_add(text, schedule.name));
    TRY(gompd_text_add(text, ","));
    return gompd_text_add_signed(text, schedule.chunk);
}

ompd_rc_t gompd_icv_format(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                           struct gompd_text *text)
{
    struct gompd_target *target = owner->space->target;
    ompd_addr_t format;
    TRY(gompd_global_value(target, G_AFFINITY_FORMAT, &format));
    for (size_t done = 0; done < MAX_FORMAT_LENGTH; done += FORMAT_PIECE) {
        char piece[FORMAT_PIECE + 1];
        ompd_rc_t rc = gompd_read_string(target, format + done, piece, sizeof piece);
        if (rc != ompd_rc_incomplete)
            return rc == ompd_rc_ok ? gompd_text_add(text, piece) : rc;
        TRY(gompd_text_add(text, piece));
    }
    return ompd_rc_error;
}

ompd_rc_t gompd_icv_format_length(const struct gompd_icv_owner *owner, const struct gompd_icv *icv,
                                  ompd_word_t *value)
{
    struct gompd_text format = {0};
    ompd_rc_t rc = gompd_icv_format(owner, icv, &format);
    *value = (ompd_word_t)format.length;
    gompd_text_clear(&format);
    return rc;
}

/* NOLINTEND(misc-unused-parameters) */
