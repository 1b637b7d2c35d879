#include "code.h"

#include <string.h>

#include "../query/machine.h"
#include "../query/scan.h"

/* The first prefix that matches counts.  The lock functions' local names follow their own. */
static const struct {
    const char *prefix;
    enum gompd_entry entry;
} ENTRY_POINTS[] = {
    {"GOMP_parallel_end", GOMPD_ENTRY_OTHER},
    {"GOMP_parallel_loop", GOMPD_ENTRY_PARALLEL_LOOP},
    {"GOMP_parallel_sections", GOMPD_ENTRY_PARALLEL_SECTIONS},
    {"GOMP_parallel", GOMPD_ENTRY_PARALLEL},
    {"GOMP_taskwait_depend", GOMPD_ENTRY_OTHER},
    {"GOMP_taskwait", GOMPD_ENTRY_TASKWAIT},
    {"GOMP_taskgroup_end", GOMPD_ENTRY_TASKGROUP_END},
    {"GOMP_taskgroup", GOMPD_ENTRY_OTHER},
    {"GOMP_task", GOMPD_ENTRY_TASK},
    {"GOMP_barrier", GOMPD_ENTRY_BARRIER},
    {"GOMP_loop", GOMPD_ENTRY_LOOP},
    {"GOMP_ordered", GOMPD_ENTRY_LOOP},
    {"GOMP_doacross", GOMPD_ENTRY_LOOP},
    {"GOMP_sections", GOMPD_ENTRY_SECTIONS},
    {"GOMP_single", GOMPD_ENTRY_SINGLE},
    {"GOMP_critical", GOMPD_ENTRY_CRITICAL},
    {"GOMP_atomic", GOMPD_ENTRY_ATOMIC},
    {"omp_set_lock", GOMPD_ENTRY_LOCK},
    {"gomp_set_lock", GOMPD_ENTRY_LOCK},
    {"omp_set_nest_lock", GOMPD_ENTRY_NEST_LOCK},
    {"gomp_set_nest_lock", GOMPD_ENTRY_NEST_LOCK},
    {"GOMP_", GOMPD_ENTRY_OTHER},
    {"omp_", GOMPD_ENTRY_OTHER},
};

/* In a static link only names tell libgomp's functions from the program's. */
static const char *const STATIC_PREFIXES[] = {
    "GOMP_",           "gomp_",          "omp_get_",          "omp_set_",
    "omp_unset_",      "omp_test_",      "omp_fulfill_event", "omp_pause_resource",
    "priority_queue_", "priority_tree_", "prio_splay_tree_"};

enum {
    ROLE_DECODED = 1 << 8,
    ROLE_THROUGH_POINTER = 1 << 9,
    ROLE_REGISTER_SHIFT = 10,
    MAX_CALL_ROLES = 1 << 14
};

#define OUTLINED_MARK "._omp_fn."

ompd_rc_t gompd_symbol_at(struct gompd_space *space, ompd_addr_t address, gompd_symbol_t *symbol)
{
    *symbol = (gompd_symbol_t){.size = sizeof *symbol};
    if (!gompd_tool.extension.get_symbol)
        return ompd_rc_unavailable;
    ompd_rc_t rc =
        gompd_tool.extension.get_symbol(gompd_facts(space->target)->context, address, symbol);
    if (rc != ompd_rc_ok)
        *symbol = (gompd_symbol_t){.size = sizeof *symbol};
    symbol->name[symbol->start ? sizeof symbol->name - 1 : 0] = '\0';
    return rc;
}

/* The name of the function at `pc`, or "". */
static ompd_rc_t name_at(struct gompd_space *space, ompd_addr_t pc, gompd_symbol_t *symbol)
{
    ATTEMPT(gompd_symbol_at(space, pc, symbol));
    return ompd_rc_ok;
}

static ompd_rc_t find_modules(struct gompd_space *space)
{
    if (space->module_end)
        return ompd_rc_ok;
    gompd_symbol_t symbol;
    ompd_rc_t rc = gompd_symbol_at(space, gompd_facts(space->target)->code, &symbol);
    ATTEMPT(rc);
    if (rc != ompd_rc_ok || symbol.module_end <= symbol.module_start)
        return ompd_rc_unsupported;
    if (space->agent) {
        gompd_symbol_t agent;
        ATTEMPT(gompd_symbol_at(space, gompd_facts(space->target)->agent, &agent));
        space->agent_start = agent.module_start;
        space->agent_end = agent.module_end;
    }
    space->module_start = symbol.module_start;
    space->module_end = symbol.module_end;
    return ompd_rc_ok;
}

bool gompd_in_module(const struct gompd_space *space, ompd_addr_t address)
{
    return !gompd_facts(space->target)->is_static && address >= space->module_start
           && address < space->module_end;
}

ompd_rc_t gompd_code_at(struct gompd_space *space, ompd_addr_t pc, enum gompd_code *code)
{
    TRY(find_modules(space));
    *code = GOMPD_CODE_PROGRAM;
    if (pc >= space->agent_start && pc < space->agent_end) {
        *code = GOMPD_CODE_AGENT;
    } else if (gompd_in_module(space, pc)) {
        *code = GOMPD_CODE_LIBGOMP;
    } else if (pc >= space->module_start && pc < space->module_end) {
        gompd_symbol_t symbol;
        TRY(name_at(space, pc, &symbol));
        for (size_t i = 0; i < COUNT_OF(STATIC_PREFIXES); i++)
            if (gompd_starts_with(symbol.name, STATIC_PREFIXES[i])
                && !strstr(symbol.name, OUTLINED_MARK))
                *code = GOMPD_CODE_LIBGOMP;
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_entry_at(struct gompd_space *space, ompd_addr_t pc, enum gompd_entry *entry)
{
    gompd_symbol_t symbol;
    TRY(name_at(space, pc, &symbol));
    size_t i = 0;
    while (i < COUNT_OF(ENTRY_POINTS) && !gompd_starts_with(symbol.name, ENTRY_POINTS[i].prefix))
        i++;
    *entry = i < COUNT_OF(ENTRY_POINTS) ? ENTRY_POINTS[i].entry : GOMPD_ENTRY_UNKNOWN;
    return ompd_rc_ok;
}

ompd_rc_t gompd_call_role(struct gompd_space *space, ompd_addr_t return_address,
                          struct gompd_call_role *role)
{
    uint64_t packed;
    if (!gompd_map_get(&space->call_roles, return_address, &packed)) {
        enum gompd_entry within;
        TRY(gompd_entry_at(space, return_address - 1, &within));
        struct gompd_call call;
        ompd_rc_t rc = gompd_decode_call(space->target, return_address, &call);
        ATTEMPT(rc);
        packed = within;
        if (rc == ompd_rc_ok)
            packed |= ROLE_DECODED | (call.through_pointer ? ROLE_THROUGH_POINTER : 0)
                      | (uint64_t)(call.pointer_register + 1) << ROLE_REGISTER_SHIFT;
        if (rc != ompd_rc_device_read_error && space->call_roles.count < MAX_CALL_ROLES)
            TRY(gompd_map_put(&space->call_roles, return_address, packed));
    }
    *role = (struct gompd_call_role){
        .within = (enum gompd_entry)(packed % ROLE_DECODED),
        .decoded = packed & ROLE_DECODED,
        .through_pointer = packed & ROLE_THROUGH_POINTER,
        .pointer_register = (int)(packed >> ROLE_REGISTER_SHIFT) - 1,
    };
    return ompd_rc_ok;
}

ompd_rc_t gompd_entry_called(struct gompd_space *space, ompd_addr_t return_address,
                             enum gompd_entry *entry, bool *indirect)
{
    *entry = GOMPD_ENTRY_UNKNOWN;
    struct gompd_call call;
    ompd_rc_t rc = gompd_decode_call(space->target, return_address, &call);
    ATTEMPT(rc);
    *indirect = rc == ompd_rc_ok && call.through_pointer;
    if (rc != ompd_rc_ok || call.through_pointer || !call.callee)
        return ompd_rc_ok;
    enum gompd_code code;
    TRY(gompd_code_at(space, call.callee, &code));
    if (code != GOMPD_CODE_PROGRAM)
        return gompd_entry_at(space, call.callee, entry);
    /* A stub that is not bound yet has no symbol of its own. */
    gompd_symbol_t symbol;
    TRY(name_at(space, call.callee, &symbol));
    *indirect = symbol.name[0] && symbol.start == call.callee && !strchr(symbol.name, '@');
    return ompd_rc_ok;
}

ompd_rc_t gompd_outlined_function(struct gompd_space *space, ompd_addr_t pc, ompd_addr_t *function)
{
    gompd_symbol_t symbol;
    TRY(name_at(space, pc, &symbol));
    const char *mark = strstr(symbol.name, OUTLINED_MARK);
    /* A cold part is elsewhere than the function's entry. */
    *function = mark && !strstr(mark, ".cold") ? symbol.start : 0;
    return ompd_rc_ok;
}

ompd_rc_t gompd_is_syscall_function(struct gompd_space *space, ompd_addr_t pc, bool *is)
{
    gompd_symbol_t symbol;
    TRY(name_at(space, pc, &symbol));
    *is = strcmp(symbol.name, "syscall") == 0 || gompd_starts_with(symbol.name, "syscall@");
    return ompd_rc_ok;
}

static ompd_rc_t is_runtime_task(struct gompd_space *space, ompd_addr_t function, bool *is)
{
    enum gompd_code code;
    TRY(gompd_code_at(space, function, &code));
    gompd_symbol_t symbol = {0};
    if (gompd_facts(space->target)->is_static)
        TRY(name_at(space, function, &symbol));
    *is = code != GOMPD_CODE_PROGRAM || strcmp(symbol.name, "empty_task") == 0;
    return ompd_rc_ok;
}

ompd_rc_t gompd_name_empty_task(struct gompd_space *space, ompd_addr_t *function)
{
    enum { GCC_WITH_EMPTY_TASKS = 13 };
    bool is_runtimes = false;
    if (*function && gompd_facts(space->target)->gcc_at_least >= GCC_WITH_EMPTY_TASKS)
        TRY(is_runtime_task(space, *function, &is_runtimes));
    if (!is_runtimes)
        return ompd_rc_ok;
    /* The runtime's other tasks, such as omp_target_memcpy_async's, all call something. */
    struct gompd_scan scan;
    TRY(gompd_scan(space->target, *function, &scan));
    if (!scan.complete || gompd_find_use(&scan, GOMPD_USE_BRANCH, 0, 0))
        return ompd_rc_ok;
    return gompd_find_symbol(space->target, GOMPD_IN_LIBGOMP, "GOMP_taskwait_depend_nowait",
                             function);
}
