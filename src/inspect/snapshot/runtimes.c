/* Which loaded files are OpenMP runtimes.
   SPDX-License-Identifier: MIT */
#include "session.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_MODULES = 1 << 16 };

static bool get_module(const struct session *session, uint64_t index, inspect_module_t *module)
{
    *module = (inspect_module_t){0};
    return index < MAX_MODULES
           && session->host.get_module(session->host.context, index, module) == ompd_rc_ok;
}

static uint64_t hash_modules(const struct session *session)
{
    uint64_t hash = 0;
    inspect_module_t module;
    for (uint64_t i = 0; get_module(session, i, &module); i++)
        hash = hash_add(hash_add(hash, module.start), module.end);
    return hash;
}

static int compare_modules(const void *left, const void *right)
{
    ompd_addr_t a = ((const module_t *)left)->start;
    ompd_addr_t b = ((const module_t *)right)->start;
    return (a > b) - (a < b);
}

static bool list_modules(struct session *session)
{
    inspect_module_t found;
    for (uint64_t i = 0; get_module(session, i, &found); i++) {
        if (!found.path)
            continue;
        module_t *module = VECTOR_ADD(session->modules);
        if (!module)
            return false;
        *module = (module_t){.path = strdup(found.path), .start = found.start, .end = found.end};
        if (!module->path)
            return false;
    }
    if (session->modules.count)
        qsort(session->modules.items, session->modules.count, sizeof(module_t), compare_modules);
    return true;
}

/* One module can lie in a gap between another's segments, so the last to start is the one. */
const module_t *module_at(const struct session *session, ompd_addr_t address)
{
    const module_t *found = NULL;
    FOR_EACH (module, session->modules)
        if (address >= module->start && address < module->end)
            found = module;
    return found;
}

static bool defines(const struct session *session, const module_t *module, const char *name)
{
    ompd_addr_t address = 0;
    return session->host.lookup_symbol(session->host.context, name, module->path, &address)
               == ompd_rc_ok
           && address >= module->start && address < module->end;
}

static bool is_named(const module_t *module, const char *prefix)
{
    return strncmp(basename(module->path), prefix, strlen(prefix)) == 0;
}

static void open_libgomp(struct session *session, runtime_t *runtime)
{
    ompd_address_space_context_t *context = (ompd_address_space_context_t *)session;
    runtime->info = (gompd_runtime_info_t){.size = sizeof runtime->info};
    if (gompd_process_initialize_module(context, runtime->path, &runtime->handle) == ompd_rc_ok) {
        gompd_get_runtime_info(runtime->handle, &runtime->info);
        return;
    }
    runtime->handle = NULL;
    const char *sentence;
    if (gompd_explain_incompatible(context, runtime->path, &sentence) == ompd_rc_ok)
        runtime->refusal = (char *)sentence;
}

static bool examine_module(struct session *session, module_t *module)
{
    /* The name counts too, so that a libgomp whose file is missing is refused and not overlooked.
       A static link keeps only what it uses, and always uses gomp_global_icv. */
    bool named_libgomp = is_named(module, "libgomp.") || is_named(module, "libgomp-");
    bool is_other = defines(session, module, "__kmpc_fork_call");
    bool is_libgomp = !is_other
                      && ((named_libgomp && !is_named(module, "libgomp-plugin"))
                          || defines(session, module, "GOMP_PLUGIN_fatal")
                          || defines(session, module, "gomp_global_icv"));
    module->is_runtime = named_libgomp || is_named(module, "libgompd-agent")
                         || is_named(module, "gompd-agent") || is_named(module, "libgompd-crash")
                         || (is_other && strstr(basename(module->path), "omp"));
    if (!is_libgomp && !is_other)
        return true;

    runtime_t *runtime = VECTOR_ADD(session->runtimes);
    if (!runtime)
        return false;
    *runtime = (runtime_t){.path = module->path, .is_libgomp = is_libgomp};
    if (is_libgomp)
        open_libgomp(session, runtime);
    return true;
}

static bool all_are_open(const struct session *session)
{
    FOR_EACH (runtime, session->runtimes)
        if (runtime->is_libgomp && !runtime->handle)
            return false;
    return true;
}

bool runtimes_find(struct session *session, bool reuse)
{
    uint64_t hash = hash_modules(session);
    if (reuse && hash == session->modules_hash && all_are_open(session))
        return true;
    runtimes_free(session);
    if (!list_modules(session))
        return false;
    FOR_EACH (module, session->modules)
        if (!examine_module(session, module))
            return false;
    session->modules_hash = hash;
    return true;
}

void runtimes_free(struct session *session)
{
    FOR_EACH (runtime, session->runtimes) {
        if (runtime->handle)
            ompd_rel_address_space_handle(runtime->handle);
        free(runtime->refusal);
    }
    FOR_EACH (module, session->modules)
        free(module->path);
    free(session->runtimes.items);
    free(session->modules.items);
    memset(&session->runtimes, 0, sizeof session->runtimes);
    memset(&session->modules, 0, sizeof session->modules);
    session->modules_hash = 0;
}

inspect_status_t runtimes_check(struct session *session)
{
    const runtime_t *refused = NULL;
    FOR_EACH (runtime, session->runtimes) {
        if (runtime->handle)
            return inspect_ok;
        if (runtime->is_libgomp)
            refused = runtime;
    }
    if (refused)
        return session_fail(session, inspect_incompatible,
                            refused->refusal ? refused->refusal
                                             : "Its libgomp cannot be read. Check that the file "
                                               "on disk is the one that the program loaded.");
    if (session->runtimes.count)
        return session_fail(session, inspect_other_runtime,
                            "It uses LLVM's or Intel's OpenMP runtime, not GCC's libgomp. Use the "
                            "OMPD library that comes with that runtime.");
    return session_fail(session, inspect_no_runtime,
                        "No OpenMP runtime is loaded in it. Check that this is the right process; "
                        "a static program must keep its symbols.");
}
