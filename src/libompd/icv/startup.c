#include "startup.h"

#include <string.h>

#include "environment.h"
#include "names.h"

enum { NEWEST_GCC = 16, MAX_THROTTLED_UNLESS_ACTIVE = 100 };

struct gompd_startup {
    struct gompd_environments environments;
};

static const enum gompd_global variables[GOMPD_SETTING_COUNT] = {
    [GOMPD_SETTING_NTHREADS] = G_NTHREADS_LIST,
    [GOMPD_SETTING_BIND] = G_BIND_LIST,
    [GOMPD_SETTING_STACKSIZE] = G_STACKSIZE,
    [GOMPD_SETTING_WAIT_POLICY] = G_WAIT_POLICY,
    [GOMPD_SETTING_SPIN_COUNT] = G_SPIN_COUNT,
    [GOMPD_SETTING_THROTTLED_SPIN_COUNT] = G_THROTTLED_SPIN_COUNT,
    [GOMPD_SETTING_DISPLAY_AFFINITY] = G_DISPLAY_AFFINITY,
    [GOMPD_SETTING_TARGET_OFFLOAD] = G_TARGET_OFFLOAD,
    [GOMPD_SETTING_ALLOCATOR] = G_DEF_ALLOCATOR,
    [GOMPD_SETTING_DEBUG] = G_DEBUG,
};

void gompd_startup_free(struct gompd_startup *startup)
{
    if (startup)
        gompd_environments_clear(&startup->environments);
    gompd_free(startup);
}

static bool is_list(enum gompd_setting setting)
{
    return setting == GOMPD_SETTING_NTHREADS || setting == GOMPD_SETTING_BIND;
}

static ompd_rc_t read_list(struct gompd_target *target, enum gompd_setting setting,
                           struct gompd_items *items)
{
    bool of_longs = setting == GOMPD_SETTING_NTHREADS;
    size_t size = of_longs ? gompd_facts(target)->pointer_size : 1;
    uint64_t count;
    ompd_addr_t list;
    TRY(gompd_global_value(target, of_longs ? G_NTHREADS_LIST_LEN : G_BIND_LIST_LEN, &count));
    if (count > GOMPD_MAX_LIST_ITEMS)
        return ompd_rc_error;
    if (count)
        TRY(gompd_global_value(target, variables[setting], &list));
    for (items->count = 0; items->count < count; items->count++)
        TRY(gompd_read_integer(target, list + items->count * size, size,
                               &items->item[items->count]));
    return ompd_rc_ok;
}

/* The throttled spin count is the lesser of the spin count and a limit that the policy sets. */
static ompd_rc_t deduce_wait_policy(struct gompd_target *target, uint64_t *active)
{
    uint64_t spins;
    uint64_t throttled;
    TRY(gompd_global_value(target, G_SPIN_COUNT, &spins));
    TRY(gompd_global_value(target, G_THROTTLED_SPIN_COUNT, &throttled));
    *active = throttled > MAX_THROTTLED_UNLESS_ACTIVE;
    return *active || throttled < spins ? ompd_rc_ok : ompd_rc_unavailable;
}

static ompd_rc_t from_memory(struct gompd_target *target, enum gompd_setting setting,
                             struct gompd_items *items)
{
    if (is_list(setting))
        return read_list(target, setting, items);
    items->count = 1;
    ompd_rc_t rc = gompd_global_value(target, variables[setting], &items->item[0]);
    if (setting != GOMPD_SETTING_WAIT_POLICY)
        return rc;
    if (rc == ompd_rc_unavailable)
        return deduce_wait_policy(target, &items->item[0]);
    TRY(rc);
    items->item[0] = (int64_t)items->item[0] > 0;
    return ompd_rc_ok;
}

static bool agree(enum gompd_setting setting, const struct gompd_items *a,
                  const struct gompd_items *b)
{
    size_t first = is_list(setting);
    if (a->count <= first && b->count <= first)
        return true;
    return a->count == b->count
           && memcmp(a->item + first, b->item + first, (a->count - first) * sizeof *a->item) == 0;
}

/* Where the release is not known, all that it can be must agree. */
static ompd_rc_t parse(struct gompd_target *target, const struct gompd_text *environment,
                       enum gompd_setting setting, struct gompd_items *items)
{
    const struct gompd_facts *facts = gompd_facts(target);
    struct gompd_dialect dialect = {
        .gcc_major = facts->gcc_at_least,
        .ulong_max = facts->pointer_size == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX,
    };
    TRY(gompd_parse_setting(environment, &dialect, setting, items));
    while (facts->gcc_major == GOMPD_UNKNOWN && dialect.gcc_major++ < NEWEST_GCC) {
        struct gompd_items other;
        TRY(gompd_parse_setting(environment, &dialect, setting, &other));
        if (!agree(setting, items, &other))
            return ompd_rc_unavailable;
    }
    return ompd_rc_ok;
}

/* gomp_global_icv keeps a list's first item for good, and so can rule a candidate out. */
static ompd_rc_t list_fits(struct gompd_target *target, enum gompd_setting setting,
                           const struct gompd_items *list, bool *fits)
{
    bool is_bind = setting == GOMPD_SETTING_BIND;
    ompd_addr_t icvs;
    uint64_t first;
    TRY(gompd_global_address(target, G_ICV, &icvs));
    TRY(gompd_getValue(target, is_bind ? F_ICV_BIND_VAR : F_ICV_NTHREADS_VAR, icvs, &first));
    if (list->count) {
        *fits = first == list->item[0];
    } else if (is_bind) {
        *fits = first < GOMPD_BIND_PRIMARY;
    } else {
        uint64_t cpus;
        TRY(gompd_global_value(target, G_AVAILABLE_CPUS, &cpus));
        *fits = first == cpus;
    }
    return ompd_rc_ok;
}

static ompd_rc_t from_environment(struct gompd_target *target,
                                  const struct gompd_environments *environments,
                                  enum gompd_setting setting, struct gompd_items *items)
{
    if (environments->count == 0)
        return ompd_rc_unavailable;
    TRY(parse(target, &environments->candidates[0], setting, items));
    if (environments->count == 1)
        return ompd_rc_ok;
    struct gompd_items present;
    TRY(parse(target, &environments->candidates[1], setting, &present));
    if (agree(setting, items, &present))
        return ompd_rc_ok;
    if (!is_list(setting))
        return ompd_rc_unavailable;
    bool initial_fits;
    bool present_fits;
    TRY(list_fits(target, setting, items, &initial_fits));
    TRY(list_fits(target, setting, &present, &present_fits));
    if (initial_fits == present_fits)
        return ompd_rc_unavailable;
    if (present_fits)
        *items = present;
    return ompd_rc_ok;
}

static ompd_rc_t load(struct gompd_target *target, struct gompd_startup **out)
{
    struct gompd_startup *startup;
    TRY(gompd_alloc(1, sizeof *startup, &startup));
    ompd_rc_t rc = gompd_environments_read(target, &startup->environments);
    if (rc == ompd_rc_ok)
        *out = startup;
    else
        gompd_free(startup);
    return rc;
}

ompd_rc_t gompd_startup_get(struct gompd_target *target, struct gompd_startup **startup,
                            enum gompd_setting setting, struct gompd_items *items)
{
    ompd_rc_t rc = from_memory(target, setting, items);
    if (rc != ompd_rc_unavailable)
        return rc;
    if (!*startup)
        TRY(load(target, startup));
    return from_environment(target, &(*startup)->environments, setting, items);
}
