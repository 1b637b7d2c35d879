#include "target.h"

#include <string.h>

enum { MAX_PATH = 1024 };

/* LLVM's and Intel's runtimes export many of libgomp's names, but not this one. */
static const char marker[] = "GOMP_PLUGIN_fatal";

struct gompd_lookup {
    enum gompd_module module;
    const char *name;
    ompd_addr_t address; /* 0: there is none */
};

ompd_rc_t gompd_tool_lookup(const struct gompd_target *target, const char *file_name,
                            const char *name, ompd_addr_t *address)
{
    ompd_address_t found = {0};
    ompd_rc_t rc = gompd_tool.standard.symbol_addr_lookup(target->facts.context, NULL, name, &found,
                                                          file_name);
    if (rc == ompd_rc_nomem)
        return rc;
    /* LLVM's plugin reports a missing symbol as one at -1. */
    if (rc != ompd_rc_ok || !found.address || found.address >= gompd_wrap(target, UINT64_MAX))
        return ompd_rc_unavailable;
    *address = found.address;
    return ompd_rc_ok;
}

bool gompd_same_module(const struct gompd_target *target, ompd_addr_t one, ompd_addr_t other)
{
    const struct gompd_modules *modules = &target->symbols.modules;
    return gompd_module_at(modules, one) == gompd_module_at(modules, other);
}

static ompd_rc_t tool_lookup_near(struct gompd_target *target, ompd_addr_t neighbour,
                                  const char *file_name, const char *name, ompd_addr_t *address)
{
    ompd_addr_t found;
    TRY(gompd_tool_lookup(target, file_name, name, &found));
    if (!gompd_same_module(target, found, neighbour))
        return ompd_rc_unavailable;
    *address = found;
    return ompd_rc_ok;
}

ompd_rc_t gompd_libgomp_local(struct gompd_target *target, const char *name, ompd_addr_t *address)
{
    if (target->symbols.must_not_miss && target->symbols.exports_known)
        return ompd_rc_unavailable;
    return tool_lookup_near(target, target->facts.code, target->symbols.file_name, name, address);
}

ompd_rc_t gompd_libgomp_export(struct gompd_target *target, const char *name, ompd_addr_t *address)
{
    if (target->symbols.exports_known)
        return gompd_module_export(target, &target->symbols.libgomp, name, address);
    return gompd_libgomp_local(target, name, address);
}

ompd_rc_t gompd_search_modules(struct gompd_target *target, const char *name, ompd_addr_t *address)
{
    const struct gompd_modules *modules = &target->symbols.modules;
    for (size_t i = 0; i < modules->count; i++) {
        ompd_rc_t rc = gompd_module_export(target, &modules->items[i], name, address);
        if (rc == ompd_rc_ok || rc == ompd_rc_nomem)
            return rc;
    }
    return ompd_rc_unavailable;
}

ompd_rc_t gompd_any_export(struct gompd_target *target, const char *name, ompd_addr_t *address)
{
    ompd_rc_t rc = gompd_search_modules(target, name, address);
    if (rc != ompd_rc_unavailable || target->symbols.must_not_miss)
        return rc;
    return gompd_tool_lookup(target, NULL, name, address);
}

ompd_rc_t gompd_export_near(struct gompd_target *target, ompd_addr_t neighbour, const char *name,
                            ompd_addr_t *address)
{
    struct gompd_loaded *module = gompd_module_at(&target->symbols.modules, neighbour);
    if (module) {
        ompd_rc_t rc = gompd_module_export(target, module, name, address);
        if (rc == ompd_rc_ok || rc == ompd_rc_nomem
            || (rc == ompd_rc_unavailable && target->symbols.must_not_miss))
            return rc;
    }
    return tool_lookup_near(target, neighbour, NULL, name, address);
}

/* ---- Remembered lookups ---- */

static ompd_rc_t look_up(struct gompd_target *target, enum gompd_module module, const char *name,
                         ompd_addr_t *address)
{
    if (module == GOMPD_IN_LIBC)
        return gompd_export_near(target, target->threads.libc, name, address);
    if (module == GOMPD_ANYWHERE)
        return gompd_any_export(target, name, address);
    ompd_rc_t rc = gompd_libgomp_export(target, name, address);
    if (rc == ompd_rc_unavailable && target->symbols.exports_known)
        return gompd_libgomp_local(target, name, address);
    return rc;
}

/* Files may have come and gone since the last hold. */
static ompd_rc_t relist_modules(struct gompd_target *target)
{
    struct gompd_symbols *symbols = &target->symbols;
    if (!symbols->r_debug || symbols->listed_in == target->memory.hold)
        return ompd_rc_ok;
    ompd_rc_t rc = gompd_modules_list(target, symbols->r_debug, &symbols->modules);
    if (rc == ompd_rc_nomem)
        return rc;
    /* Part of the list would put addresses in the wrong files. */
    if (rc != ompd_rc_ok)
        symbols->modules.count = 0;
    symbols->listed_in = target->memory.hold;
    return ompd_rc_ok;
}

static ompd_rc_t add_lookup(struct gompd_target *target, enum gompd_module module, const char *name)
{
    struct gompd_symbols *symbols = &target->symbols;
    struct gompd_lookup lookup = {.module = module};
    TRY(relist_modules(target));
    TRY(gompd_optional(look_up(target, module, name, &lookup.address)));
    TRY(gompd_reserve(&symbols->lookups, &symbols->lookup_capacity, symbols->lookup_count + 1,
                      sizeof lookup));
    TRY(gompd_copy_string(name, &lookup.name));
    symbols->lookups[symbols->lookup_count++] = lookup;
    return ompd_rc_ok;
}

ompd_rc_t gompd_find_symbol(struct gompd_target *target, enum gompd_module module, const char *name,
                            ompd_addr_t *address)
{
    const struct gompd_symbols *symbols = &target->symbols;
    size_t i = 0;
    while (i < symbols->lookup_count
           && (symbols->lookups[i].module != module || strcmp(symbols->lookups[i].name, name) != 0))
        i++;
    if (i == symbols->lookup_count)
        TRY(add_lookup(target, module, name));
    if (!symbols->lookups[i].address)
        return ompd_rc_unavailable;
    *address = symbols->lookups[i].address;
    return ompd_rc_ok;
}

ompd_rc_t gompd_may_import(struct gompd_target *target, ompd_addr_t address, const char *prefix,
                           bool *may)
{
    TRY(relist_modules(target));
    struct gompd_loaded *module = gompd_module_at(&target->symbols.modules, address);
    return module ? gompd_module_mentions(target, module, prefix, may) : ompd_rc_unavailable;
}

ompd_rc_t gompd_program_may_import(struct gompd_target *target, const char *prefix, bool *may)
{
    TRY(relist_modules(target));
    const struct gompd_modules *modules = &target->symbols.modules;
    const struct gompd_loaded *libgomp = gompd_module_at(modules, target->facts.code);
    const struct gompd_loaded *agent =
        target->facts.agent ? gompd_module_at(modules, target->facts.agent) : NULL;
    *may = target->facts.is_static || !modules->count;
    for (size_t i = 0; i < modules->count && !*may; i++) {
        struct gompd_loaded *module = &modules->items[i];
        if (module == libgomp || module == agent)
            continue;
        ompd_rc_t rc = gompd_module_mentions(target, module, prefix, may);
        if (rc == ompd_rc_nomem)
            return rc;
        *may |= rc != ompd_rc_ok;
    }
    return ompd_rc_ok;
}

/* ---- Finding libgomp ---- */

/* The marker in the file that the dynamic linker knows by exactly this name. */
static ompd_rc_t marker_by_path(struct gompd_target *target, const char *path, ompd_addr_t *address)
{
    const struct gompd_modules *modules = &target->symbols.modules;
    for (size_t i = 0; i < modules->count; i++) {
        char name[MAX_PATH];
        if (gompd_read_string(target, modules->items[i].name, name, sizeof name) == ompd_rc_ok
            && strcmp(name, path) == 0)
            return gompd_module_export(target, &modules->items[i], marker, address);
    }
    return ompd_rc_unavailable;
}

static ompd_rc_t find_marker(struct gompd_target *target, const char *module, ompd_addr_t *address)
{
    ompd_rc_t rc = module ? marker_by_path(target, module, address)
                          : gompd_search_modules(target, marker, address);
    if (rc == ompd_rc_ok || rc == ompd_rc_nomem)
        return rc;
    rc = gompd_tool_lookup(target, module, marker, address);
    if (rc != ompd_rc_unavailable)
        return rc;
    /* A static link may drop the marker, but never this. */
    target->facts.is_static = true;
    return gompd_tool_lookup(target, module, "gomp_team_start", address);
}

static ompd_rc_t refuse_without_libgomp(struct gompd_target *target)
{
    ompd_addr_t address;
    ompd_rc_t rc = gompd_any_export(target, "__kmpc_fork_call", &address);
    if (rc == ompd_rc_ok)
        return gompd_refuse(target,
                            "The program uses LLVM's or Intel's OpenMP runtime, not GCC's "
                            "libgomp; use the libompd that comes with that runtime.",
                            NULL);
    TRY(gompd_optional(rc));
    rc = gompd_any_export(target, "GOMP_parallel_start", &address);
    if (rc == ompd_rc_ok)
        return gompd_refuse_old_release(target);
    TRY(gompd_optional(rc));
    return gompd_refuse(target,
                        "The program has no OpenMP runtime: libgomp is not loaded, or was linked "
                        "statically and stripped; build with gcc -fopenmp and keep the symbols.",
                        NULL);
}

/* Learns whether the file that holds the marker is libgomp and nothing else. */
static ompd_rc_t examine_file(struct gompd_target *target)
{
    struct gompd_symbols *symbols = &target->symbols;
    const struct gompd_loaded *file = gompd_module_at(&symbols->modules, target->facts.code);
    if (!file)
        return ompd_rc_ok;
    symbols->libgomp = *file;
    ompd_addr_t exported;
    ompd_rc_t rc = gompd_module_export(target, &symbols->libgomp, marker, &exported);
    if (rc == ompd_rc_nomem)
        return rc;
    if (rc != ompd_rc_ok) {
        target->facts.is_static |= rc == ompd_rc_unavailable;
        return ompd_rc_ok;
    }
    /* A file that merely contains libgomp does not define its symbol versions. */
    symbols->exports_known = symbols->libgomp.versions && symbols->libgomp.version_count
                             && file != symbols->modules.items;
    target->facts.is_static |= !symbols->exports_known;
    target->facts.loaded_with_program =
        symbols->exports_known
        && gompd_module_precedes_linker(target, symbols->r_debug, &symbols->modules, file);
    return ompd_rc_ok;
}

static ompd_rc_t find_agent(struct gompd_target *target)
{
    static const char descriptor[] = "gompd_agent";
    ompd_addr_t *agent = &target->facts.agent;
    TRY(gompd_optional(gompd_any_export(target, descriptor, agent)));
    /* A tool that knows gompd's extensions is not that plugin. */
    target->symbols.must_not_miss =
        *agent && target->symbols.modules.count && !gompd_tool.extension.size;
    return ompd_rc_ok;
}

ompd_rc_t gompd_symbols_open(struct gompd_target *target, const char *module)
{
    struct gompd_symbols *symbols = &target->symbols;
    if (module)
        TRY(gompd_copy_string(module, &symbols->file_name));
    TRY(gompd_optional(gompd_tool_lookup(target, NULL, "_r_debug", &symbols->r_debug)));
    TRY(relist_modules(target));
    TRY(find_agent(target));
    ompd_rc_t rc = find_marker(target, module, &target->facts.code);
    if (rc == ompd_rc_unavailable)
        return refuse_without_libgomp(target);
    TRY(rc);
    return examine_file(target);
}

void gompd_symbols_close(struct gompd_symbols *symbols)
{
    for (size_t i = 0; i < symbols->lookup_count; i++)
        gompd_free(symbols->lookups[i].name);
    gompd_free(symbols->lookups);
    gompd_free(symbols->modules.items);
    gompd_free(symbols->file_name);
}
