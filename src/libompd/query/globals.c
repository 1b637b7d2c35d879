/* libgomp's hidden variables: from its symbol table, or from the functions that read them. */
#include "target.h"

#include <string.h>

enum c_type { STRUCT, BOOL, INT, LONG, LONG_LONG, POINTER = LONG };

static const struct global {
    const char *symbol;
    enum c_type type;
} globals[GOMPD_GLOBAL_COUNT] = {
#define GLOBAL(id, symbol, type) [G_##id] = {#symbol, type},
#include "globals.def"
#undef GLOBAL
};

/* `function` touches the global as number `index` among the variables of its width. */
static const struct accessor {
    enum gompd_global global;
    const char *function;
    size_t index;
    int last_release; /* 0: all */
} accessors[] = {
    {G_ICV, "omp_get_max_threads", 0, 0},
    {G_ICV, "omp_get_default_device", 0, 0},
    {G_CANCEL, "omp_get_cancellation", 0, 0},
    {G_MAX_TASK_PRIORITY, "omp_get_max_task_priority", 0, 0},
    {G_MAX_ACTIVE_LEVELS, "omp_get_max_active_levels", 0, 10},
    {G_PLACES_LIST, "omp_get_place_num", 0, 0},
    {G_PLACES_LIST_LEN, "omp_get_place_num_procs", 0, 0},
    {G_CPUSET_SIZE, "omp_get_place_num_procs", 2, 0},
    {G_NTEAMS, "omp_get_max_teams", 0, 0},
    {G_TEAMS_THREAD_LIMIT, "omp_get_teams_thread_limit", 0, 0},
    {G_CRITICAL_LOCK, "GOMP_critical_end", 0, 0},
    {G_ATOMIC_LOCK, "GOMP_atomic_end", 0, 0},
    {G_AFFINITY_FORMAT, "omp_get_affinity_format", 0, 0},
    {G_DEF_ALLOCATOR, "omp_get_default_allocator", 0, 0},
};

static unsigned width_of(const struct gompd_target *target, enum gompd_global global)
{
    const unsigned widths[] = {
        [STRUCT] = 0, [BOOL] = 1, [INT] = 4, [LONG] = target->facts.pointer_size, [LONG_LONG] = 8};
    return widths[globals[global].type];
}

static ompd_rc_t decode_accessor(struct gompd_target *target, const struct accessor *accessor)
{
    struct gompd_scan scan;
    TRY(gompd_scan_export(target, accessor->function, &scan));
    unsigned width = width_of(target, accessor->global);
    const struct gompd_use *use =
        gompd_find_use(&scan, width ? GOMPD_USE_STATIC : GOMPD_USE_ADDRESS, width, accessor->index);
    if (use)
        target->globals[accessor->global] = use->value;
    return ompd_rc_ok;
}

static ompd_rc_t look_up_symbols(struct gompd_target *target)
{
    /* Without this one there is no symbol table. */
    TRY(gompd_libgomp_local(target, globals[G_ICV].symbol, &target->globals[G_ICV]));
    for (int i = 0; i < GOMPD_GLOBAL_COUNT; i++) {
        /* Any file may have a `default_lock`, so such a name must be seen to lie in libgomp. */
        bool is_common = strncmp(globals[i].symbol, "gomp_", strlen("gomp_")) != 0;
        if (i != G_ICV && (!is_common || target->symbols.exports_known))
            TRY(gompd_optional(
                gompd_libgomp_local(target, globals[i].symbol, &target->globals[i])));
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_globals_find(struct gompd_target *target)
{
    TRY(gompd_optional(look_up_symbols(target)));
    for (size_t i = 0; i < COUNT_OF(accessors); i++) {
        const struct accessor *accessor = &accessors[i];
        if (!target->globals[accessor->global]
            && (!accessor->last_release || target->facts.gcc_at_least <= accessor->last_release))
            TRY(gompd_optional(decode_accessor(target, accessor)));
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_global_address(struct gompd_target *target, enum gompd_global global,
                               ompd_addr_t *address)
{
    if (!target->globals[global])
        return ompd_rc_unavailable;
    *address = target->globals[global];
    return ompd_rc_ok;
}

ompd_rc_t gompd_global_value(struct gompd_target *target, enum gompd_global global, uint64_t *value)
{
    ompd_addr_t address;
    TRY(gompd_global_address(target, global, &address));
    TRY(gompd_read_integer(target, address, width_of(target, global), value));
    if (globals[global].type == INT)
        *value = gompd_extend(*value, 32);
    return ompd_rc_ok;
}
