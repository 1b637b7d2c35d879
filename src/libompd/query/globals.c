/* libgomp's hidden variables: from its symbol table, or from the functions that read them. */
#include "target.h"

#include <string.h>

enum { MAX_FUNCTIONS_SEARCHED = 6 };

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
    {G_NUM_TEAMS, "omp_get_num_teams", 0, 11},
    {G_TEAM_NUM, "omp_get_team_num", 0, 11},
};

static unsigned width_of(const struct gompd_target *target, enum gompd_global global)
{
    const unsigned widths[] = {
        [STRUCT] = 0, [BOOL] = 1, [INT] = 4, [LONG] = target->facts.pointer_size, [LONG_LONG] = 8};
    return widths[globals[global].type];
}

static void set_global(struct gompd_target *target, enum gompd_global global, ompd_addr_t address)
{
    if (address && gompd_same_module(target, address, target->facts.code))
        target->globals[global] = address;
}

static ompd_addr_t find_address(const struct gompd_scan *scan, enum gompd_use_kind kind,
                                unsigned width, size_t index)
{
    const struct gompd_use *use = gompd_find_use(scan, kind, width, index);
    return use ? use->value : 0;
}

static ompd_rc_t decode_accessor(struct gompd_target *target, const struct accessor *accessor)
{
    struct gompd_scan scan;
    TRY(gompd_scan_export(target, accessor->function, &scan));
    enum gompd_global global = accessor->global;
    unsigned width = width_of(target, global);
    /* Without optimization, a helper chooses between the task's ICVs and the global ones. */
    ompd_addr_t helper = find_address(&scan, GOMPD_USE_BRANCH, 0, 0);
    if (global == G_ICV && helper && !find_address(&scan, GOMPD_USE_ADDRESS, 0, 0))
        TRY(gompd_scan(target, helper, &scan));
    ompd_addr_t address =
        find_address(&scan, width ? GOMPD_USE_STATIC : GOMPD_USE_ADDRESS, width, accessor->index);
    /* A lock's address may only be passed on.  If it is computed in steps, the last one counts. */
    if (!address && (global == G_CRITICAL_LOCK || global == G_ATOMIC_LOCK))
        for (size_t i = 0; find_address(&scan, GOMPD_USE_ADDRESS, 0, i); i++)
            address = find_address(&scan, GOMPD_USE_ADDRESS, 0, i);
    /* This long is returned as an int, so only its low half need be read. */
    ompd_addr_t half = find_address(&scan, GOMPD_USE_STATIC, 4, 0);
    if (!address && global == G_MAX_ACTIVE_LEVELS && half)
        address = target->big_endian ? half - 4 : half;
    set_global(target, global, address);
    return ompd_rc_ok;
}

static ompd_addr_t word_used(const struct gompd_scan *scan, size_t index)
{
    return find_address(scan, GOMPD_USE_STATIC, scan->target->facts.pointer_size, index);
}

/* A long long, which a 32-bit target reads in halves; 0 if these are not that. */
static ompd_addr_t count_used(const struct gompd_scan *scan, size_t index)
{
    ompd_addr_t first = word_used(scan, index);
    if (scan->target->facts.pointer_size == 8)
        return first;
    ompd_addr_t second = word_used(scan, index + 1);
    return first + 4 == second ? first : second + 4 == first ? second : 0;
}

/* Before it spins, libgomp reads the spin count, compares its threads with its CPUs, and may read
   the throttled count.  The first and the last are in .bss, which follows the others' .data. */
static bool match_spin_setup(struct gompd_target *target, const struct gompd_scan *scan)
{
    size_t next = 8 / target->facts.pointer_size;
    ompd_addr_t count = count_used(scan, 0);
    ompd_addr_t threads = word_used(scan, next++);
    ompd_addr_t cpus = word_used(scan, next++);
    if (!cpus || threads >= count || cpus >= count)
        return false;
    ompd_addr_t midway = cpus + (count - cpus) / 2;
    while (word_used(scan, next) && word_used(scan, next) < midway)
        next++;
    set_global(target, G_SPIN_COUNT, count);
    set_global(target, G_MANAGED_THREADS, threads);
    set_global(target, G_AVAILABLE_CPUS, cpus);
    set_global(target, G_THROTTLED_SPIN_COUNT, count_used(scan, next));
    return true;
}

/* Searches outward from a critical section's entry for the code that waits for its lock. */
static ompd_rc_t decode_slow_lock(struct gompd_target *target)
{
    ompd_addr_t functions[MAX_FUNCTIONS_SEARCHED];
    size_t count = 1;
    TRY(gompd_libgomp_export(target, "GOMP_critical_start", &functions[0]));
    for (size_t i = 0; i < count; i++) {
        struct gompd_scan scan;
        TRY(gompd_scan(target, functions[i], &scan));
        if (match_spin_setup(target, &scan))
            break;
        for (size_t u = 0; u < scan.count && count < COUNT_OF(functions); u++)
            if (scan.uses[u].kind == GOMPD_USE_BRANCH && scan.uses[u].value)
                functions[count++] = scan.uses[u].value;
    }
    return ompd_rc_ok;
}

/* A variable of the same source file as `neighbour`, whose address is taken.  If that is computed
   in steps, the last one counts. */
static ompd_addr_t find_address_near(const struct gompd_scan *scan, ompd_addr_t neighbour)
{
    enum { NEIGHBOURHOOD = 256 };
    ompd_addr_t found = 0;
    for (size_t i = 0; find_address(scan, GOMPD_USE_ADDRESS, 0, i); i++) {
        ompd_addr_t address = find_address(scan, GOMPD_USE_ADDRESS, 0, i);
        if (address != neighbour
            && address - neighbour + NEIGHBOURHOOD < 2 * (uint64_t)NEIGHBOURHOOD)
            found = address;
    }
    return found;
}

/* Goes on to the first function that this one calls. */
static ompd_rc_t scan_callee(struct gompd_target *target, struct gompd_scan *scan)
{
    ompd_addr_t callee = find_address(scan, GOMPD_USE_BRANCH, 0, 0);
    return callee ? gompd_scan(target, callee, scan) : ompd_rc_unavailable;
}

/* The count is read after a pthread_once.  Either may be inlined, or lie one call further. */
static ompd_rc_t decode_device_count(struct gompd_target *target)
{
    struct gompd_scan scan;
    TRY(gompd_scan_export(target, "omp_get_num_devices", &scan));
    if (!find_address(&scan, GOMPD_USE_STATIC, 4, 0))
        TRY(scan_callee(target, &scan));
    ompd_addr_t count = find_address(&scan, GOMPD_USE_STATIC, 4, 0);
    if (!count || find_address(&scan, GOMPD_USE_STATIC, 4, 1))
        return ompd_rc_unavailable;
    if (!find_address_near(&scan, count))
        TRY(scan_callee(target, &scan));
    set_global(target, G_NUM_DEVICES, count);
    set_global(target, G_DEVICES_ONCE, find_address_near(&scan, count));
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
    if (!target->globals[G_NUM_DEVICES])
        TRY(gompd_optional(decode_device_count(target)));
    return target->globals[G_SPIN_COUNT] ? ompd_rc_ok : gompd_optional(decode_slow_lock(target));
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
